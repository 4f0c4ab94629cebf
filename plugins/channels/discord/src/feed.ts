import {
  hearsInPrivate,
  type Listening,
  positionKey,
  type PositionStore,
  type ReadProgress,
} from '@threadkeep/channel';
import { isThreadkeepError, messageOf } from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import { GatewayDispatchEvents, type GatewayDispatchPayload } from 'discord-api-types/v10';
import { LRUCache } from 'lru-cache';
import { isHeardIn, joinedServerAt, MAX_MISSED, messagesAfter, type Source, sourcesFor } from './history.js';
import { eventOf, isFromPerson, type Message, type Reader } from './inbound.js';
import { isAfter, lastIdBefore, timeOf } from './snowflake.js';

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
      const { store, botId, now, warn } = this.options;
      const after = store.readUpTo(botId, channelId, now());
      if (lastMessageId && !isAfter(lastMessageId, after)) return;
      if (!isDirect && !(await isHeardIn(this.options, channelId))) return;
      const missed = await messagesAfter(this.options, channelId, after);
      if (missed.length >= MAX_MISSED) warn(`Only the last ${MAX_MISSED} missed messages of ${channelId} are read.`);
      const joinedAt = isDirect || missed.length === 0 ? 0 : await joinedServerAt(this.options, channelId);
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
