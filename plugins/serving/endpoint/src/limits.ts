import { type Clock, HttpError } from '@threadkeep/sdk';
import type { Settings } from './settings.js';

const MINUTE = 60_000;

const tooMany = (message: string, waitMs = 1000): HttpError =>
  new HttpError(429, 'rate_limit_exceeded', message, { retryAfterMs: waitMs });

/** Refuses calls past the limits, and queues none. */
export class Limits {
  #running = 0;
  /** A token bucket that holds a minute's calls. */
  #allowance = Infinity;
  #filledAt = 0;

  constructor(
    private readonly settings: Pick<Settings, 'maxConcurrent' | 'callsPerMinute'>,
    private readonly clock: Clock,
    /** Where the config has the settings. */
    private readonly path: string,
  ) {}

  /** Gives a call a place until `ended` aborts. */
  admit(ended: AbortSignal): void {
    ended.throwIfAborted();
    const { maxConcurrent } = this.settings;
    if (this.#running >= maxConcurrent)
      throw tooMany(`The limit of ${maxConcurrent} calls at once is reached (${this.path}.maxConcurrent).`);
    this.#spendAllowance();
    this.#running++;
    ended.addEventListener('abort', () => this.#running--, { once: true });
  }

  #spendAllowance(): void {
    const { callsPerMinute } = this.settings;
    const now = this.clock.now();
    const earned = (Math.max(0, now - this.#filledAt) * callsPerMinute) / MINUTE;
    this.#allowance = Math.min(callsPerMinute, this.#allowance + earned);
    this.#filledAt = now;
    if (this.#allowance < 1) {
      const message = `The limit of ${callsPerMinute} calls a minute is reached (${this.path}.callsPerMinute).`;
      throw tooMany(message, ((1 - this.#allowance) * MINUTE) / callsPerMinute);
    }
    this.#allowance--;
  }
}
