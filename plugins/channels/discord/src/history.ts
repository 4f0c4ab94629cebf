import { hearsInPrivate, type KnownChat } from '@threadkeep/channel';
import {
  type APIChannel,
  type APIGuildChannel,
  type APIMessage,
  type APIThreadChannel,
  ChannelType,
  type RESTGetAPIGuildThreadsResult,
  Routes,
} from 'discord-api-types/v10';
import type { Reader } from './inbound.js';
import { rulesIn } from './settings.js';
import { compareIds, isAfter, isSnowflake } from './snowflake.js';

const PAGE = { messages: 100, guilds: 200 };
export const MAX_MISSED = 1000;
/** Discord blocks a bot that opens many direct chats at once. */
const MAX_OPENED_CHATS = 50;
/** Their messages are in threads. */
const FORUMS = [ChannelType.GuildForum, ChannelType.GuildMedia];

/** A chat whose history is to be read. */
export interface Source {
  channelId: string;
  isDirect: boolean;
  /** If a listing has said so. */
  lastMessageId?: string;
}

/** A chat's messages after an id, oldest first. Of more than `MAX_MISSED`, the newest. */
export async function messagesAfter({ lookup }: Reader, channelId: string, after: string): Promise<APIMessage[]> {
  const page = async (query: Record<string, string>): Promise<APIMessage[]> => {
    const route = Routes.channelMessages(channelId);
    const messages = await lookup((rest) => rest.get<APIMessage[]>(route, { limit: `${PAGE.messages}`, ...query }));
    return (messages ?? []).filter(({ id }) => isAfter(id, after)).sort((a, b) => compareIds(a.id, b.id));
  };
  const few = await page({ after });
  if (few.length < PAGE.messages) return few;

  const messages: APIMessage[] = [];
  while (messages.length < MAX_MISSED) {
    const older = await page(messages[0] ? { before: messages[0].id } : {});
    messages.unshift(...older);
    if (older.length < PAGE.messages) break;
  }
  return messages;
}

async function guildIds({ settings: { guilds, groupPolicy }, lookup }: Reader): Promise<string[]> {
  const listed = Object.keys(guilds);
  if (groupPolicy === 'disabled') return [];
  const isAnyHeard = listed.includes('*') || (listed.length === 0 && groupPolicy === 'open');
  if (!isAnyHeard) return listed;
  for (const ids: string[] = []; ; ) {
    const query = { limit: `${PAGE.guilds}`, after: ids.at(-1) ?? '0' };
    const page = (await lookup((rest) => rest.get<{ id: string }[]>(Routes.userGuilds(), query))) ?? [];
    ids.push(...page.map(({ id }) => id));
    if (page.length < PAGE.guilds) return ids;
  }
}

/** A server's channels and active threads that hold messages. */
async function* sourcesIn({ directory, lookup }: Reader, guildId: string): AsyncIterable<Source> {
  const channels = (await lookup((rest) => rest.get<APIGuildChannel[]>(Routes.guildChannels(guildId)))) ?? [];
  const active = await lookup((rest) => rest.get<RESTGetAPIGuildThreadsResult>(Routes.guildActiveThreads(guildId)));
  for (const channel of channels) directory.remember({ ...channel, guild_id: guildId } as APIChannel);
  const places = [...channels, ...(active?.threads ?? [])] as APIThreadChannel[];
  for (const { id, type, last_message_id: lastMessageId } of places)
    if (lastMessageId && !FORUMS.includes(type)) yield { channelId: id, isDirect: false, lastMessageId };
}

/** Every chat in which a message may have been missed. One may come twice. */
export async function* sourcesFor(reader: Reader, known: readonly KnownChat[]): AsyncIterable<Source> {
  const { settings, lookup } = reader;
  for (const { channelId, userId } of known)
    if (!userId || hearsInPrivate(settings, userId)) yield { channelId, isDirect: userId !== undefined };
  for (const guildId of await guildIds(reader)) yield* sourcesIn(reader, guildId);

  const unseen = (settings.allowFrom ?? []).filter(
    (id) => isSnowflake(id) && hearsInPrivate(settings, id) && !known.some(({ userId }) => userId === id),
  );
  for (const userId of unseen.slice(0, MAX_OPENED_CHATS)) {
    const chat = await lookup((rest) => rest.post<APIChannel>(Routes.userChannels(), { recipient_id: userId }));
    if (chat) yield { channelId: chat.id, isDirect: true };
  }
}

/** Whether anyone is heard in a server's channel or thread. */
export async function isHeardIn({ settings, directory }: Reader, channelId: string): Promise<boolean> {
  const place = await directory.locate(channelId);
  return place !== undefined && rulesIn(settings, place) !== undefined;
}

/** When the bot was added to a channel's server, in epoch milliseconds. The history also has what came before. */
export async function joinedServerAt({ botId, directory }: Reader, channelId: string): Promise<number> {
  const place = await directory.locate(channelId);
  const member = place && (await directory.member(place.guildId, botId));
  return member?.joined_at ? Date.parse(member.joined_at) : 0;
}
