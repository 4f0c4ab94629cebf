import type { WebClient } from '@slack/web-api';
import { LRUCache } from 'lru-cache';
import type { SlackMessage } from './message.js';
import { fail } from './web.js';

const PAGE = 200;
const MAX_PAGES = 5;
/** Another gateway may answer in a thread meanwhile. */
const OUTSIDE_TTL_MS = 60_000;

/** Knows which threads the bot has replied in. Slack holds the record, so a restart forgets none. */
export class Threads {
  readonly #hasReplied = new LRUCache<string, boolean>({ max: 10_000 });

  constructor(private readonly web: WebClient) {}

  /** Undefined if the thread must be read to tell. */
  hasReplied(channel: string, thread: string): boolean | undefined {
    return this.#hasReplied.get(`${channel}:${thread}`);
  }

  noteReply(channel: string, thread: string): void {
    this.#hasReplied.set(`${channel}:${thread}`, true, { ttl: 0 });
  }

  /** The thread's messages, the first one first. Afterwards `hasReplied` has an answer. */
  async read(channel: string, thread: string, bot: string): Promise<SlackMessage[]> {
    const messages = new Map<string, SlackMessage>();
    let cursor: string | undefined;
    for (let pages = 0; pages < MAX_PAGES && (pages === 0 || cursor); pages++) {
      const page = await this.web.conversations.replies({ channel, ts: thread, limit: PAGE, cursor }).catch(fail);
      // Each page repeats the first message.
      for (const message of (page.messages ?? []) as SlackMessage[]) messages.set(message.ts, message);
      cursor = page.response_metadata?.next_cursor;
    }
    const [first, ...replies] = [...messages.values()];
    if (first?.reply_users?.includes(bot) || replies.some(({ user }) => user === bot)) this.noteReply(channel, thread);
    else if (!this.hasReplied(channel, thread))
      this.#hasReplied.set(`${channel}:${thread}`, false, { ttl: OUTSIDE_TTL_MS });
    return [...messages.values()];
  }
}
