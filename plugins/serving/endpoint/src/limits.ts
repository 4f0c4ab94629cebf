import type { Clock } from '@threadkeep/sdk';
import type { Settings } from '../settings.js';
import { ApiError } from './errors.js';

const MAX_HELD_BYTES = 256 * 2 ** 20;
const MINUTE = 60_000;

/** A call's place under the limits. */
export interface Admission {
  reserve(this: void, bytes: number): void;
  release(): void;
}

const tooMany = (message: string, waitMs = 1000): ApiError => new ApiError(429, 'rate_limit_exceeded', message, waitMs);

/** Refuses calls past the endpoint's limits, and queues none. */
export class Limits {
  #running = 0;
  #bytes = 0;
  /** A token bucket that holds a minute's calls. */
  #allowance = Infinity;
  #filledAt = 0;

  constructor(
    private readonly settings: Settings['gateway']['endpoint'],
    private readonly clock: Clock,
  ) {}

  admit(): Admission {
    const { maxConcurrent } = this.settings;
    if (this.#running >= maxConcurrent)
      throw tooMany(`The limit of ${maxConcurrent} calls at once is reached (gateway.endpoint.maxConcurrent).`);
    this.#spendAllowance();
    this.#running++;
    let reserved = 0;
    return {
      reserve: (bytes) => {
        if (this.#bytes + bytes > MAX_HELD_BYTES)
          throw tooMany(`The bodies of the calls under way fill their ${MAX_HELD_BYTES / 2 ** 20} MiB.`);
        this.#bytes += bytes;
        reserved += bytes;
      },
      release: () => {
        this.#running--;
        this.#bytes -= reserved;
      },
    };
  }

  #spendAllowance(): void {
    const { callsPerMinute } = this.settings;
    const now = this.clock.now();
    const earned = (Math.max(0, now - this.#filledAt) * callsPerMinute) / MINUTE;
    this.#allowance = Math.min(callsPerMinute, this.#allowance + earned);
    this.#filledAt = now;
    if (this.#allowance < 1) {
      const message = `The limit of ${callsPerMinute} calls a minute is reached (gateway.endpoint.callsPerMinute).`;
      throw tooMany(message, ((1 - this.#allowance) * MINUTE) / callsPerMinute);
    }
    this.#allowance--;
  }
}
