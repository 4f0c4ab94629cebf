import { type Listening, type PositionStore, refusalOf } from '@threadkeep/channel';
import { isRetryable, messageOf } from '@threadkeep/sdk';
import { Lanes, retry } from '@threadkeep/util';
import { eventOf, groupOf } from './events.js';
import type { Conversation, History } from './history.js';
import { isBefore, type MessageEvent, microsOf, tsOf } from './message.js';
import { isByPerson, type Surroundings } from './reading.js';
import { rulesFor } from './settings.js';

/** The floor stays this far behind, since events of different conversations can overtake each other. */
const FLOOR_LAG_MICROS = 60_000_000;
const BACKOFF = { firstMs: 1000, longestMs: 60_000 };

interface FeedOptions extends Pick<Listening, 'receive'> {
  around: Surroundings;
  history: History;
  positions: PositionStore;
  warn(this: void, what: string, problem: string): void;
}

/** A time in which events may have been missed. It is open until every conversation's history has been read. */
interface Gap {
  /** The conversations that are still to be read in the background, by id. */
  due: Map<string, Conversation>;
  read: Set<string>;
  /** Aborts when the connection ends. The next one opens a gap of its own. */
  signal: AbortSignal;
}

/** A thread has a session of its own, and so a position of its own. */
const chatOf = (channel: string, thread?: string): string => (thread ? `${channel}:${thread}` : channel);

/**
 * Passes on messages from the socket and from the history, and notes how far it has read. Both give a message the
 * same id, so the inbox answers it once.
 *
 * A position says that all before it was dealt with. So it does not move in a conversation whose history is still
 * to be read, and a message that fails has the history read again.
 */
export class Feed {
  readonly #conversations = new Lanes();
  #gap?: Gap;
  #connection?: AbortSignal;
  #pending = 0;
  /** The `ts` of the newest message that was dealt with, or of the time up to which all histories were read. */
  #newest = '0';

  constructor(private readonly options: FeedOptions) {}

  /** Reads, in the background, what was written before this connection. */
  catchUp(signal: AbortSignal): void {
    const gap = { due: new Map<string, Conversation>(), read: new Set<string>(), signal };
    this.#connection = signal;
    this.#gap = gap;
    // It fails only once its connection has ended.
    if (!signal.aborted) this.#readGap(gap).catch(() => {});
  }

  /** Resolves when the event may be acknowledged. */
  async push(event: MessageEvent): Promise<void> {
    const { channel, channel_type: type, user } = event;
    const conversation = { channel, type, user };
    const isBacklog = this.#gap !== undefined;
    this.#pending++;
    try {
      // Look-ups must not reorder a conversation. From `receive` on, the kit keeps the order and bounds what waits.
      const { taken } = await this.#conversations.run(channel, async () => {
        // What was missed goes first. If it cannot be read now, the person who is waiting is answered all the same.
        if (this.#gap && isByPerson(event, this.options.around.bot))
          await this.#readMissed(this.#gap, conversation).catch(() => {});
        return this.#pass(event, { isBacklog });
      });
      await taken;
    } catch (error) {
      this.options.warn('an event is left for Slack to send again', messageOf(error));
      if (!this.#gap && this.#connection) this.catchUp(this.#connection);
      this.#gap?.read.delete(channel);
      this.#gap?.due.set(channel, conversation);
      throw error;
    } finally {
      this.#pending--;
      this.#raiseFloor();
    }
  }

  async #readGap(gap: Gap): Promise<void> {
    const { history, warn } = this.options;
    const isCurrent = (): boolean => this.#gap === gap && !gap.signal.aborted;
    const began = Date.now();
    let hasWarned = false;
    const shouldRetry = (error: unknown): boolean => {
      if (!hasWarned && isCurrent()) warn('catching up is delayed', messageOf(error));
      hasWarned = true;
      return isCurrent();
    };
    const patiently = <Result>(work: () => Promise<Result>): Promise<Result> =>
      retry(work, { ...BACKOFF, shouldRetry, signal: gap.signal });

    const listed = await patiently(() => history.conversations());
    for (const conversation of [...this.#remembered(), ...listed]) gap.due.set(conversation.channel, conversation);
    while (gap.due.size > 0) {
      const reads: Promise<void>[] = [];
      for (const [channel, conversation] of gap.due) {
        if (!isCurrent()) return;
        gap.due.delete(channel);
        // One history is fetched at a time, but a conversation that waits for room in the inbox holds up no other.
        await new Promise<void>((next) => {
          const read = patiently(() =>
            this.#conversations.run(channel, () => this.#readMissed(gap, conversation, next)),
          );
          read.then(next, () => next());
          reads.push(read);
        });
      }
      await Promise.all(reads);
    }
    if (!isCurrent()) return;
    this.#gap = undefined;
    // Or a later start, with a wider allow list, would read the conversations that were passed over.
    this.#reach(tsOf(`${began}000`));
    this.#raiseFloor();
    await this.options.positions.flush();
  }

  /** Call it in the conversation's lane. */
  async #readMissed(gap: Gap, conversation: Conversation, onFetched?: () => void): Promise<void> {
    const { around, history, positions, warn } = this.options;
    const { channel, user } = conversation;
    if (gap.read.has(channel)) return;
    const type = conversation.type ?? (await around.directory.typeOf(channel));
    if (!type || !this.#isHeard(channel, type, user)) return;
    const now = Date.now();
    const readUpTo = (thread?: string): string => tsOf(positions.readUpTo(around.bot, chatOf(channel, thread), now));
    const threads = this.#remembered().flatMap((known) => (known.channel === channel && known.thread) || []);
    const missed = await history.missed(channel, readUpTo, threads);
    onFetched?.();
    for (const message of missed) {
      gap.signal.throwIfAborted();
      // The history has a message as it now reads. That is no event of an edit.
      const event = { ...message, edited: undefined, type: 'message', channel, channel_type: type };
      try {
        const { taken } = await this.#pass(event, { isNextInOrder: true, isBacklog: true });
        await taken;
      } catch (error) {
        if (gap.signal.aborted || isRetryable(error)) throw error;
        // It would fail again each time, and hold up all catching up.
        warn(`the message ${message.ts} in ${channel} could not be read`, messageOf(error));
      }
    }
    gap.read.add(channel);
  }

  /** Resolves when the kit has the message, and `taken` when it is durable. */
  async #pass(event: MessageEvent, { isNextInOrder = false, isBacklog = false }): Promise<{ taken?: Promise<void> }> {
    const { around, positions, receive } = this.options;
    const { channel, ts } = event;
    const message = await eventOf(event, around);
    if (!message) return {};
    const { group, senderId, threadId } = message;
    const note = (sessionKey: string | void): void => {
      this.#reach(ts);
      // A conversation in which nobody is heard has a position too, or a wider allow list would run what was refused.
      const isHeard = this.#isHeard(channel, group ? (group.type === 'group' ? 'mpim' : 'channel') : 'im', senderId);
      const isBehind = isHeard && !isNextInOrder && this.#gap !== undefined && !this.#gap.read.has(channel);
      const channelId = chatOf(channel, threadId);
      const chat = sessionKey ? { channelId, userId: group ? undefined : senderId, sessionKey } : undefined;
      positions.advance(around.bot, channelId, { after: isBehind ? '0' : microsOf(ts), chat });
    };
    return { taken: receive({ ...message, isBacklog }).then(note) };
  }

  #reach(ts: string): void {
    if (isBefore(this.#newest, ts)) this.#newest = ts;
  }

  #raiseFloor(): void {
    const { around, positions } = this.options;
    const floor = Number(microsOf(this.#newest)) - FLOOR_LAG_MICROS;
    if (this.#gap || this.#pending > 0 || this.#connection?.aborted || floor <= 0) return;
    positions.checkpoint(around.bot, undefined, String(floor));
  }

  /** Whether anyone is heard in a conversation. */
  #isHeard(channel: string, type: string, user = ''): boolean {
    const { settings } = this.options.around;
    const from = { channel: 'slack', senderId: user, group: groupOf(channel, type) };
    const rules = rulesFor(settings, from);
    // The list of senders is for each message to pass.
    const forAnyone = rules && { ...rules, allowFrom: ['*'] };
    return refusalOf(settings, from, forAnyone, '') === undefined;
  }

  /** The chats that have a session, the most recently active first. The app may lack the scopes to list them. */
  #remembered(): (Conversation & { thread?: string })[] {
    const { around, positions } = this.options;
    return positions.knownChats(around.bot).map(({ channelId, userId: user }) => {
      const [channel = '', thread] = channelId.split(':');
      return { channel, thread, user, type: user && 'im' };
    });
  }
}
