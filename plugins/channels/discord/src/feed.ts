import {
  hearsInPrivate,
  type KnownChat,
  type Listening,
  positionKey,
  type PositionStore,
  type ReadProgress,
} from '@threadkeep/channel';
import { isThreadkeepError, messageOf } from '@threadkeep/sdk';
import { compareIds, Lanes } from '@threadkeep/util';
import {
  type APIChannel,
  type APIGuildChannel,
  type APIMessage,
  type APIThreadChannel,
  ChannelType,
  GatewayDispatchEvents,
  type GatewayDispatchPayload,
  type RESTGetAPIGuildThreadsResult,
  Routes,
} from 'discord-api-types/v10';
import { LRUCache } from 'lru-cache';
import { eventOf, isFromPerson, type Message, type Reader } from './inbound.js';
import { rulesIn } from './settings.js';
import { isAfter, isSnowflake, lastIdBefore, timeOf } from './snowflake.js';

const PAGE = { messages: 100, guilds: 200 };
const MAX_MISSED = 1000;
/** Discord blocks a bot that opens many direct chats at once. */
const MAX_OPENED_CHATS = 50;
/** Their messages are in threads. */
const FORUMS = [ChannelType.GuildForum, ChannelType.GuildMedia];

/** A chat whose history is to be read. */
interface Source {
  channelId: string;
  isDirect: boolean;
  /** If a listing has said so. */
  lastMessageId?: string;
}

/** A chat's messages after an id, oldest first. Of more than `MAX_MISSED`, the newest. */
async function messagesAfter({ lookup }: Reader, channelId: string, after: string): Promise<APIMessage[]> {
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
async function* sourcesFor(reader: Reader, known: readonly KnownChat[]): AsyncIterable<Source> {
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

/** The floor stays this far behind, since events of different chats can overtake each other. */
const FLOOR_LAG_MS = 60_000;
/** Events that wait in memory. Past this, the connection is given up and they are fetched again. */
const MAX_PENDING = 10_000;
const PARALLEL_READS = 4;

type StoredSession = NonNullable<ReadProgress['session']>;

export interface FeedOptions extends Reader, Listening {
  store: PositionStore;
  /** The progress that was stored when listening began. */
  atStart: ReadProgress;
  /** Whether the model has a conversation there. A command, or talk that was only overheard, begins none. */
  hasBegun(this: void, sessionKey: string): Promise<boolean>;
  now(this: void): number;
  warn(this: void, problem: string): void;
  /** Must abort `signal`, so that no position passes the message that failed. */
  fail(this: void, error: unknown): void;
}

/** A time in which events may have been missed, as the chats whose history has been asked for. It is open until all are read. */
type Gap = Set<string>;

/**
 * Passes on each message once, from the gateway or the history, and notes the progress.
 *
 * A position says that all before it was dealt with. So a chat's messages go one at a time, with those that were
 * missed first, and the session's sequence and the floor move only when all earlier events, in every chat, are done.
 */
export class Feed {
  readonly #chats = new Lanes();
  /** Events can come twice or out of order, and also be in the history. */
  readonly #seen = new LRUCache<string, true>({ max: 2 * MAX_PENDING });
  #done: Promise<unknown> = Promise.resolve();
  #gaps: Promise<unknown> = Promise.resolve();
  #pending = 0;
  #sessionId?: string;
  #gap?: Gap;

  constructor(private readonly options: FeedOptions) {}

  push(event: GatewayDispatchPayload, session: StoredSession): void {
    const { directory, fail } = this.options;
    if (this.#pending >= MAX_PENDING) return fail(new Error(`${MAX_PENDING} events are waiting to be saved.`));
    // Also a session that is resumed after a restart, so that nothing rests on how much of it Discord has kept.
    if (session.id !== this.#sessionId) {
      this.#sessionId = session.id;
      this.#gaps = Promise.all([this.#gaps, this.#readGap().catch(fail)]).then(() => {});
    }
    directory.notice(event);
    if (event.t !== GatewayDispatchEvents.MessageCreate) return this.#checkpointAfter(undefined, session);

    const message = event.d;
    const source = { channelId: message.channel_id, isDirect: !message.guild_id };
    const isStranger = source.isDirect && !hearsInPrivate(this.options.settings, message.author.id);
    if (this.#gap && !isStranger) void this.#catchUp(this.#gap, source);
    const isBacklog = this.#gap !== undefined;
    const taken = this.#inTurn(source, () => this.#take(message, source, isBacklog));
    this.#checkpointAfter(taken, session, timeOf(message.id));
  }

  /** Resolves when no work is under way. */
  async settled(): Promise<void> {
    await this.#gaps;
    await this.#done;
  }

  /** `time` is for the floor, which must not pass an open gap. The sequence may, since every start opens one. */
  #checkpointAfter(work: Promise<void> | undefined, session: StoredSession | undefined, time?: number): void {
    const { store, botId, signal } = this.options;
    this.#pending++;
    this.#done = Promise.all([this.#done, work]).then(() => {
      this.#pending--;
      const floor = time && !this.#gap ? lastIdBefore(time - FLOOR_LAG_MS) : undefined;
      if (!signal.aborted) store.checkpoint(botId, session, floor);
    });
  }

  #inTurn({ channelId }: Source, work: () => Promise<void>): Promise<void> {
    return this.#chats.run(channelId, () => work().catch(this.options.fail));
  }

  async #readGap(): Promise<void> {
    const { directory, store, botId, now } = this.options;
    const began = now();
    const gap: Gap = new Set();
    this.#gap = gap;
    directory.forgetAll();
    const sources = sourcesFor(this.options, store.knownChats(botId));
    const readAll = async (): Promise<void> => {
      for await (const source of sources) await this.#catchUp(gap, source);
    };
    await Promise.all(Array.from({ length: PARALLEL_READS }, readAll));
    if (this.#gap !== gap) return;
    this.#gap = undefined;
    this.#checkpointAfter(undefined, undefined, began);
  }

  async #catchUp(gap: Gap, source: Source): Promise<void> {
    const { channelId, isDirect, lastMessageId } = source;
    if (gap.has(channelId)) return;
    gap.add(channelId);
    await this.#inTurn(source, async () => {
      const { store, botId, settings, directory, now, warn } = this.options;
      const after = store.readUpTo(botId, channelId, now());
      if (lastMessageId && !isAfter(lastMessageId, after)) return;
      const place = isDirect ? undefined : await directory.locate(channelId);
      if (!isDirect && !(place && rulesIn(settings, place))) return;
      const missed = await messagesAfter(this.options, channelId, after);
      if (missed.length >= MAX_MISSED) warn(`Only the last ${MAX_MISSED} missed messages of ${channelId} are read.`);
      // The history also has what came before the bot was added to the server.
      const member = place && missed.length > 0 ? await directory.member(place.guildId, botId) : undefined;
      const joinedAt = member?.joined_at ? Date.parse(member.joined_at) : 0;
      for (const message of missed) if (timeOf(message.id) >= joinedAt) await this.#take(message, source, true);
    });
  }

  async #take(message: Message, { channelId, isDirect }: Source, isBacklog: boolean): Promise<void> {
    const { store, botId, atStart, directory, receive, signal, warn } = this.options;
    signal.throwIfAborted();
    const { id, author } = message;
    const key = positionKey(channelId);
    const isRepeat = this.#seen.has(id) || !isAfter(id, atStart.positions[key]?.after ?? '0');
    if (isRepeat || !isFromPerson(message)) return;
    const place = isDirect ? undefined : await directory.locate(channelId);
    if (!isDirect && !place) return;

    const known = store.progressOf(botId).positions[key]?.chat;
    const hasSession = known !== undefined && (!place?.threadId || (await this.options.hasBegun(known.sessionKey)));
    const event = await eventOf(this.options, message, place, hasSession).catch((error: unknown) => {
      if (signal.aborted || isThreadkeepError(error)) throw error;
      // It would fail again each time, and hold up its chat for ever.
      warn(`The message ${id} could not be read: ${messageOf(error)}`);
    });
    const sessionKey = event && (await receive({ ...event, sentAt: timeOf(id), isBacklog }));
    this.#seen.set(id, true);
    // A refused message moves the position too, or a wider allow list would run it.
    const chat = sessionKey ? { channelId, userId: isDirect ? author.id : undefined, sessionKey } : undefined;
    store.advance(botId, channelId, { after: id, chat });
  }
}
