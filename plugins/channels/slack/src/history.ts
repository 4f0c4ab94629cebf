import type { WebClient } from '@slack/web-api';
import { isBefore, type SlackMessage } from './message.js';
import { failureOf, refusalIn } from './web.js';

const PAGE = 200;
const MAX_MISSED = 1000;
/** Of the threads that began before the messages that were read, each costs a call. */
const MAX_OLD_THREADS = 20;
/** Slack's name for each in a listing, and in an event. A listing fails as a whole if one type lacks its scope. */
const TYPES = { im: 'im', mpim: 'mpim', public_channel: 'channel', private_channel: 'group' };
const JOINS = new Set<string | undefined>(['channel_join', 'group_join']);

export interface Conversation {
  channel: string;
  /** As in an event. Absent if it must be looked up. */
  type?: string;
  /** The other side of a direct conversation. */
  user?: string;
}

interface Page {
  channels?: { id: string; user?: string }[];
  messages?: SlackMessage[];
  response_metadata?: { next_cursor?: string };
}

/** Reads what was written while no socket was open. It throws only failures that may pass. */
export class History {
  readonly #warned = new Set<string>();

  constructor(
    private readonly web: WebClient,
    private readonly bot: string,
    private readonly warn: (what: string, problem: string) => void,
  ) {}

  /** The conversations that the bot is in, as far as its scopes show them. */
  async conversations(): Promise<Conversation[]> {
    const found: Conversation[] = [];
    for (const [types, type] of Object.entries(TYPES)) {
      const what = `conversations of the type ${types}`;
      const pages = this.#pages(what, 'users.conversations', { types, exclude_archived: true });
      for await (const { channels = [] } of pages)
        for (const { id, user } of channels) found.push({ channel: id, type, user });
    }
    return found;
  }

  /**
   * A conversation's unread messages and replies since the bot joined it, oldest first.
   * @param readUpTo The `ts` of the last message that was read, in the conversation or in one of its threads.
   * @param knownThreads Those that have a session, the most recently active first.
   */
  async missed(
    channel: string,
    readUpTo: (thread?: string) => string,
    knownThreads: string[],
  ): Promise<SlackMessage[]> {
    // Only a thread's first message shows that it has new replies, so the first page is read however old it is.
    const latest = await this.#messages('conversations.history', { channel }, (messages) =>
      isBefore(readUpTo(), messages.at(-1)?.ts ?? '0'),
    );
    const threads = new Set(
      knownThreads.filter((thread) => !latest.some(({ ts }) => ts === thread)).slice(0, MAX_OLD_THREADS),
    );
    const missed: SlackMessage[] = [];
    for (const message of latest) {
      const { ts, thread_ts: thread = ts, latest_reply: lastReply = '0' } = message;
      const isReply = thread !== ts;
      if (isBefore(readUpTo(thread), isReply ? ts : lastReply)) threads.add(thread);
      if (!isReply && isBefore(readUpTo(), ts)) missed.push(message);
    }
    for (const thread of threads) {
      const oldest = readUpTo(thread);
      const replies = await this.#messages('conversations.replies', { channel, ts: thread, oldest });
      missed.push(...replies.filter(({ ts }) => ts !== thread && isBefore(oldest, ts)));
    }
    const joined = latest.find(({ subtype, user }) => JOINS.has(subtype) && user === this.bot)?.ts ?? '0';
    return missed
      .filter(({ ts }) => isBefore(joined, ts))
      .sort((first, second) => Number(first.ts) - Number(second.ts));
  }

  async #messages(
    method: string,
    params: { channel: string; ts?: string; oldest?: string },
    wantsMore: (messages: SlackMessage[]) => boolean = () => true,
  ): Promise<SlackMessage[]> {
    const messages: SlackMessage[] = [];
    for await (const page of this.#pages(params.channel, method, params)) {
      messages.push(...(page.messages ?? []));
      if (!page.response_metadata?.next_cursor || !wantsMore(messages)) break;
      if (messages.length < MAX_MISSED) continue;
      this.warn(`not all missed messages of ${params.channel} are read`, `There are over ${MAX_MISSED}.`);
      break;
    }
    return messages;
  }

  /** A scope that is missing stays so until the app is installed again, and must not hold up the rest. */
  async *#pages(what: string, method: string, params: object): AsyncGenerator<Page> {
    try {
      yield* this.web.paginate(method, { ...params, limit: PAGE });
    } catch (error) {
      const failure = failureOf(error);
      if (failure.retryable && refusalIn(error) !== 'missing_scope') throw failure;
      if (!this.#warned.has(what)) this.warn(`cannot catch up on ${what}`, failure.message);
      this.#warned.add(what);
    }
  }
}
