import type { WebClient } from '@slack/web-api';
import { LRUCache } from 'lru-cache';
import { isBefore, type SlackMessage } from './message.js';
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
