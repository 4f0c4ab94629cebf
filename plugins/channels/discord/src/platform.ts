import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { hostname } from 'node:os';
import {
  type Connecting,
  type Listening,
  type OutgoingMessage,
  type Platform,
  type PositionStore,
  sendError,
} from '@threadkeep/channel';
import { isThreadkeepError, messageOf, type Origin, ThreadkeepError } from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';
import {
  type APIApplication,
  type APIChannel,
  type APIMessage,
  type APIUser,
  ApplicationFlags,
  GatewayIntentBits,
  MessageFlags,
  RESTJSONErrorCodes,
  Routes,
} from 'discord-api-types/v10';
import { LRUCache } from 'lru-cache';
import { Directory } from './directory.js';
import { Feed } from './feed.js';
import { MISSING_INTENT, stayConnected } from './gateway.js';
import { contentFor } from './markup.js';
import { isRefusal, lookupWith, Rest } from './rest.js';
import type { Raw, Settings } from './settings.js';
import { lastIdBefore } from './snowflake.js';

const NONCE_CHARS = 25;
const ADDRESS = /^(?:(?<kind>user:|channel:)?(?<id>\d{1,20})|<(?<tag>@!?|#)(?<taggedId>\d{1,20})>)$/;

/** Every message and every edit has these, so that a text pings nobody and makes Discord fetch no link. */
const bodyOf = (message: OutgoingMessage): object => ({
  content: contentFor(message),
  allowed_mentions: { parse: [] },
  flags: MessageFlags.SuppressEmbeds,
});

/** The calls that write to Discord. */
function outbound(rest: Rest): Required<Pick<Platform, 'send' | 'edit' | 'delete' | 'typing'>> {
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

const FILE_ORIGINS = ['https://cdn.discordapp.com', 'https://media.discordapp.net'];
const MAY_READ_CONTENT = ApplicationFlags.GatewayMessageContent | ApplicationFlags.GatewayMessageContentLimited;

function tokenOf({ settings, accountId, api }: Connecting<Settings>): string {
  const isDefault = accountId === undefined;
  const given = settings.token ?? (isDefault ? api.env.DISCORD_BOT_TOKEN : undefined);
  const token = given?.trim().replace(/^Bot\s+/i, '');
  if (!token) {
    const where = isDefault ? 'token or DISCORD_BOT_TOKEN' : `accounts.${accountId}.token`;
    throw new ThreadkeepError('CONFIG_INVALID', `There is no token. Set channels.discord.${where}.`);
  }
  if (/[^!-~]/.test(token))
    throw new ThreadkeepError(
      'CONFIG_INVALID',
      'The token holds a space or a character that no token has. Copy it again.',
    );
  return token;
}

/** One bot. Loading this file loads Discord's clients. */
export function openPlatform(connecting: Connecting<Settings>): Platform {
  const { apiRoot, intents } = connecting.settings;
  const token = tokenOf(connecting);
  const rest = new Rest(apiRoot, token);
  return {
    ...outbound(rest),
    listen: (listening) => listen(connecting, rest, listening).catch(stopAtWrongToken),
    async check() {
      const { flags } = await rest.get<APIApplication>(Routes.currentApplication());
      if (intents?.messageContent !== false && !(flags & MAY_READ_CONTENT)) throw new Error(MISSING_INTENT);
    },
    // The address is signed, and needs no token.
    locate: (url) => ({ url }),
    fileOrigins: [...FILE_ORIGINS, apiRoot],
    secrets: [token],
  };
}

function intentsFor({ intents }: Settings): GatewayIntentBits {
  const content = intents?.messageContent === false ? 0 : GatewayIntentBits.MessageContent;
  return GatewayIntentBits.Guilds | GatewayIntentBits.GuildMessages | GatewayIntentBits.DirectMessages | content;
}

/** Passes on the bot's messages, and those that it missed, until `signal` aborts. */
async function listen(connecting: Connecting<Settings>, rest: Rest, listening: Listening): Promise<void> {
  const { api, log, settings, accountId } = connecting;
  const { receive, signal: stop } = listening;
  const { id: botId } = await rest.get<APIUser>(Routes.user());
  if (stop.aborted) return;
  const store = connecting.positions as PositionStore;
  const atStart = await store.open(botId, lastIdBefore(rest.now()));
  // Gateways that share a storage would otherwise take one session from each other.
  const holder = hashOf(hostname(), api.stateDir, settings.apiRoot);

  const failure = new AbortController();
  const signal = AbortSignal.any([stop, failure.signal]);
  // Each chat may be waiting to try a lookup again.
  setMaxListeners(0, signal);
  const fail = (error: unknown): void => failure.abort(new Error(messageOf(error)));
  const warn = (problem: string): void => log.warn(`Discord${accountId ? ` (${accountId})` : ''}: ${problem}`);
  const lookup = lookupWith(rest, log, signal);
  const reader = { botId, settings, lookup, directory: new Directory(lookup) };
  const hasBegun = async (key: string): Promise<boolean> => {
    const isWaiting = (await api.use('inbox').waiting(key)).some(({ system }) => !system);
    return isWaiting || (await api.read(key)).branch.some(({ type }) => type === 'message' || type === 'compaction');
  };
  const now = (): number => rest.now();
  const feed = new Feed({ ...reader, hasBegun, receive, signal, store, atStart, now, warn, fail });
  try {
    await stayConnected({
      rest,
      token: rest.token,
      intents: intentsFor(settings),
      session: atStart.session?.holder === holder ? atStart.session : undefined,
      onDispatch: (event, session) => feed.push(event, { ...session, holder }),
      signal,
      warn,
    });
    failure.signal.throwIfAborted();
  } finally {
    failure.abort();
    // A stop does not wait long, and a lookup may be hanging. So what is done is written first.
    await store.flush();
    await feed.settled();
    await store.flush();
  }
}

/** A reply waits for a new token, but listening stops: only a new config can help, so it is said once. */
function stopAtWrongToken(error: unknown): never {
  throw isThreadkeepError(error, 'WRONG_TOKEN') ? new ThreadkeepError(error.code, error.message) : error;
}
