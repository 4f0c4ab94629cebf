import { isRetryable, messageOf } from '@threadkeep/sdk';
import { Lanes, retry } from '@threadkeep/util';

/** A renewal costs no call to Slack. */
export const RENEWAL_MS = 400;
const LAPSE_MS = 3 * RENEWAL_MS;
const REMOVAL_TRIES = 5;

/** A message, as Slack's reaction methods name it. */
export interface Target {
  channel: string;
  timestamp: string;
}

interface Reactions {
  add(target: Target): Promise<unknown>;
  remove(target: Target): Promise<unknown>;
  warn(problem: string): void;
}

/** Stands in for typing, which a bot cannot show. Like typing it lapses unless it is renewed, however the turn ends. */
export class TypingReaction {
  readonly #shown = new Map<string, { target: Target; timer: NodeJS.Timeout }>();
  /** A removal must not overtake its addition. */
  readonly #messages = new Lanes();
  readonly #closed = new AbortController();

  constructor(private readonly reactions: Reactions) {}

  async show(target: Target): Promise<void> {
    const key = `${target.channel}:${target.timestamp}`;
    const shown = this.#shown.get(key);
    if (shown || this.#closed.signal.aborted) return void shown?.timer.refresh();
    this.#shown.set(key, { target, timer: setTimeout(() => void this.#remove(key), LAPSE_MS).unref() });
    await this.#messages.run(key, () => this.reactions.add(target));
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await Promise.all([...this.#shown.keys()].map((key) => this.#remove(key)));
  }

  async #remove(key: string): Promise<void> {
    const shown = this.#shown.get(key);
    if (!shown) return;
    this.#shown.delete(key);
    clearTimeout(shown.timer);
    const remove = (): Promise<unknown> =>
      retry(() => this.reactions.remove(shown.target), {
        firstMs: 1000,
        longestMs: 15_000,
        signal: this.#closed.signal,
        shouldRetry: (error, failures) => failures < REMOVAL_TRIES && isRetryable(error),
      });
    await this.#messages.run(key, remove).catch((error: unknown) => this.reactions.warn(messageOf(error)));
  }
}
