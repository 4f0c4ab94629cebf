import { randomUUID } from 'node:crypto';
import { type OutgoingMessage, type Platform, sendError } from '@threadkeep/channel';
import type { Origin } from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';
import { type APIChannel, type APIMessage, MessageFlags, RESTJSONErrorCodes, Routes } from 'discord-api-types/v10';
import { LRUCache } from 'lru-cache';
import { contentFor } from './markup.js';
import { isRefusal, type Rest } from './rest.js';
import type { Raw } from './settings.js';

const NONCE_CHARS = 25;
const ADDRESS = /^(?:(?<kind>user:|channel:)?(?<id>\d{1,20})|<(?<tag>@!?|#)(?<taggedId>\d{1,20})>)$/;

/** Every message and every edit has these, so that a text pings nobody and makes Discord fetch no link. */
const bodyOf = (message: OutgoingMessage): object => ({
  content: contentFor(message),
  allowed_mentions: { parse: [] },
  flags: MessageFlags.SuppressEmbeds,
});

/** The calls that write to Discord. */
export function outbound(rest: Rest): Required<Pick<Platform, 'send' | 'edit' | 'delete' | 'typing'>> {
  const channelIds = new LRUCache<string, string>({ max: 1000 });

  async function isChannel(id: string): Promise<boolean> {
    try {
      await rest.get(Routes.channel(id));
      return true;
    } catch (error) {
      if (isRefusal(error, RESTJSONErrorCodes.UnknownChannel)) return false;
      throw error;
    }
  }

  /** A job's address is a user or a channel, and a bare id does not say which. */
  async function resolve(address: string): Promise<string> {
    const { kind, tag, taggedId, id = taggedId } = ADDRESS.exec(address)?.groups ?? {};
    if (!id) throw sendError(`${JSON.stringify(address)} is no address. Write user:<id> or channel:<id>.`, 400);
    const prefix = kind ?? tag;
    if (prefix ? ['channel:', '#'].includes(prefix) : await isChannel(id)) return id;
    return (await rest.post<APIChannel>(Routes.userChannels(), { recipient_id: id })).id;
  }

  async function channelOf({ threadId, group, senderId, raw }: Origin): Promise<string> {
    const named = threadId ?? group?.id ?? (raw as Partial<Raw> | undefined)?.channelId;
    const address = named === undefined ? senderId : `channel:${named}`;
    const channelId = channelIds.get(address) ?? (await resolve(address));
    channelIds.set(address, channelId);
    return channelId;
  }

  return {
    async send(to, message) {
      const channelId = await channelOf(to);
      // For a few minutes, Discord answers a repeated nonce with the first message, and posts no second.
      const nonce = hashOf(channelId, message.id ?? randomUUID()).slice(0, NONCE_CHARS);
      const post = async (extra?: object): Promise<string> => {
        const body = { ...bodyOf(message), nonce, enforce_nonce: true, ...extra };
        return (await rest.post<APIMessage>(Routes.channelMessages(channelId), body)).id;
      };
      if (!message.replyTo) return post();
      try {
        return await post({ message_reference: { message_id: message.replyTo, fail_if_not_exists: false } });
      } catch (error) {
        // A reply needs one more permission than a message does, and is not worth losing the answer for.
        if (!isRefusal(error)) throw error;
        return post();
      }
    },
    edit: async (to, id, message) => rest.patch(Routes.channelMessage(await channelOf(to), id), bodyOf(message)),
    delete: async (to, id) => rest.delete(Routes.channelMessage(await channelOf(to), id)),
    typing: async (to) => rest.post(Routes.channelTyping(await channelOf(to))),
  };
}
