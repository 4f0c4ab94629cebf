import type { WebClient } from '@slack/web-api';
import { type Quote, refusalOf } from '@threadkeep/channel';
import { isRetryable, type Origin } from '@threadkeep/sdk';
import { LRUCache } from 'lru-cache';
import { bodyOf, cardText, filesOf, isBefore, type MessageEvent, type SlackMessage } from './message.js';
import { type Directory, isByPerson, isOwnCommand, mentions, readable, type Surroundings } from './reading.js';
import { rulesFor } from './settings.js';
import { fail } from './web.js';

const PAGE = 200;
const MAX_PAGES = 5;
/** Another gateway may answer in a thread meanwhile. */
const READ_TTL_MS = 60_000;

/** `joined`: the bot was named in a thread, or replied there. `begun`: the model was given one of its messages. */
type Step = 'joined' | 'begun';

/**
 * Knows since when the bot takes part in each thread. Slack holds the record, so a restart forgets none. A message
 * is judged by what came before it, so one that Slack sends again, or that is caught up on, is judged the same.
 */
export class Threads {
  readonly #since = new LRUCache<string, string>({ max: 20_000 });
  readonly #read = new LRUCache<string, true>({ max: 10_000, ttl: READ_TTL_MS });

  constructor(private readonly web: WebClient) {}

  /** Whether a step is known to have come before the message `ts`. */
  wasBefore(step: Step, channel: string, thread: string, ts: string): boolean {
    return isBefore(this.#since.get(`${step}:${channel}:${thread}`) ?? ts, ts);
  }

  note(step: Step, channel: string, thread: string, ts: string): void {
    if (!this.wasBefore(step, channel, thread, ts)) this.#since.set(`${step}:${channel}:${thread}`, ts);
  }

  wasJustRead(channel: string, thread: string): boolean {
    return this.#read.has(`${channel}:${thread}`);
  }

  /** The thread's messages, the first one first. */
  async read(channel: string, thread: string): Promise<SlackMessage[]> {
    const messages = new Map<string, SlackMessage>();
    let cursor: string | undefined;
    for (let pages = 0; pages < MAX_PAGES && (pages === 0 || cursor); pages++) {
      const page = await this.web.conversations.replies({ channel, ts: thread, limit: PAGE, cursor }).catch(fail);
      // Each page repeats the first message.
      for (const message of (page.messages ?? []) as SlackMessage[]) messages.set(message.ts, message);
      cursor = page.response_metadata?.next_cursor;
    }
    this.#read.set(`${channel}:${thread}`, true);
    return [...messages.values()];
  }
}

const EARLIER_REPLIES = 20;
const UNREAD_THREAD: Quote = { kind: 'reply', text: '[The earlier messages of this thread could not be read.]' };

async function replyTo(message: SlackMessage, directory: Directory): Promise<Quote> {
  const { user, username, attachments = [] } = message;
  const files = filesOf(message).map(({ name }) => `[file: ${name ?? 'unnamed'}]`);
  const [from, text] = await Promise.all([
    user && directory.person(user),
    readable([bodyOf(message), ...attachments.map(cardText)].join('\n').trim(), directory),
  ]);
  return { kind: 'reply', from: from ?? username ?? user, text: [text, ...files].join('\n').trim() };
}

/** One thread, and the bot's part in it. */
export class Thread {
  /** @param event A reply in it, from `from`. */
  constructor(
    private readonly ts: string,
    private readonly event: MessageEvent,
    private readonly from: Origin,
    private readonly around: Surroundings,
  ) {}

  /** Whether a reply is for the bot without naming it. */
  isFollowUp({ ts }: SlackMessage): boolean {
    const { bot, settings, threads } = this.around;
    if (settings.thread.requireExplicitMention) return false;
    return this.event.parent_user_id === bot || threads.wasBefore('joined', this.event.channel, this.ts, ts);
  }

  isAddressed(reply: SlackMessage): boolean {
    const { settings } = this.around;
    const needsMention = rulesFor(settings, this.from)?.requireMention ?? settings.requireMention;
    return !needsMention || this.#isNamed(reply) || this.isFollowUp(reply);
  }

  /** A command does not reach the model, so the thread so far is kept for the next message that does. */
  note(reply: SlackMessage): void {
    const { bot, settings, threads } = this.around;
    const { channel } = this.event;
    if (reply.user === bot) return threads.note('joined', channel, this.ts, reply.ts);
    const from = { ...this.from, senderId: reply.user ?? '' };
    if (!isByPerson({ ...reply, edited: undefined }, bot) || refusalOf(settings, from, rulesFor(settings, from), ''))
      return;
    // The answer may take a while, and what is written in the thread meanwhile is for the bot too.
    if (this.#isNamed(reply)) threads.note('joined', channel, this.ts, reply.ts);
    if (this.isAddressed(reply) && !isOwnCommand(reply, this.around)) threads.note('begun', channel, this.ts, reply.ts);
  }

  /** What was said in a thread before the reply, unless the model has been given that. */
  async earlier(): Promise<Quote[]> {
    const { event } = this;
    const { settings, threads, directory } = this.around;
    const { requireExplicitMention = false, initialHistoryLimit = EARLIER_REPLIES } = settings.thread;
    const hasBegun = (): boolean => threads.wasBefore('begun', event.channel, this.ts, event.ts);
    const isKnownAside = !this.isAddressed(event) && threads.wasJustRead(event.channel, this.ts);
    if (isKnownAside || hasBegun()) return [];

    let messages: SlackMessage[];
    try {
      messages = await this.read();
    } catch (error) {
      // It may be a follow-up. Unacknowledged, it comes again.
      if (!this.isAddressed(event) && !requireExplicitMention && isRetryable(error)) throw error;
      return [UNREAD_THREAD];
    }
    if (hasBegun()) return [];
    const [first, ...replies] = messages.filter(({ ts }) => isBefore(ts, event.ts));
    const shown = first ? [first, ...replies.slice(Math.max(0, replies.length - initialHistoryLimit))] : [];
    return Promise.all(shown.map((each) => replyTo(each, directory)));
  }

  /** Reads and notes its messages. A mention with no reply after it may never have reached the bot, and does not count. */
  async read(): Promise<SlackMessage[]> {
    const { bot, threads } = this.around;
    const messages = await threads.read(this.event.channel, this.ts);
    const [first, ...replies] = messages;
    const lastOwn = replies.findLastIndex(({ user }) => user === bot);
    // A long thread is not read to its end.
    const isOwnUnread = lastOwn < 0 && first?.reply_users?.includes(bot);
    for (const reply of isOwnUnread ? replies : replies.slice(0, lastOwn + 1)) this.note(reply);
    if (isOwnUnread) threads.note('joined', this.event.channel, this.ts, replies.at(-1)?.ts ?? this.ts);
    return messages;
  }

  #isNamed(reply: SlackMessage): boolean {
    return !this.from.group || mentions(bodyOf(reply), this.around.bot);
  }
}
