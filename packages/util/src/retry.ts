import { setTimeout as sleep } from 'node:timers/promises';
import { type Clock, isThreadkeepError } from '@threadkeep/sdk';
import { LONGEST_TIMER_MS } from './abort.js';

/** Waits that start at `firstMs` and double up to `longestMs`. */
export interface Backoff {
  firstMs: number;
  longestMs: number;
}

/** For a storage that does not answer. */
export const STORAGE_BACKOFF: Backoff = { firstMs: 50, longestMs: 4000 };

/** The wait after `failures` failures in a row. The jitter keeps callers that failed together from returning together. */
export function backoffMs({ firstMs, longestMs }: Backoff, failures: number): number {
  return Math.min(firstMs * 2 ** (failures - 1), longestMs) * (1 - Math.random() / 4);
}

/** The backoff, or the wait that the error names if that is longer. */
export function waitAfter(error: unknown, backoff: Backoff, failures: number): number {
  const askedMs = isThreadkeepError(error) ? error.retryAfterMs : undefined;
  return Math.max(askedMs ?? 0, backoffMs(backoff, failures));
}

/** Resolves after `ms`, or as soon as `signal` aborts. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return sleep(Math.min(ms, LONGEST_TIMER_MS), undefined, { signal }).catch(() => {});
}

export interface RetryOptions extends Backoff {
  /** Called after each failure. Without it, every failure is retried. */
  shouldRetry?(this: void, error: unknown, failures: number): boolean;
  /** Once it aborts, the last failure stands. The first attempt is always made. */
  signal?: AbortSignal;
}

/** Runs `work` until it succeeds, and rejects with its last failure if it gives up. */
export async function retry<Result>(work: () => Promise<Result>, options: RetryOptions): Promise<Result> {
  const { shouldRetry = () => true, signal } = options;
  for (let failures = 1; ; failures++) {
    try {
      return await work();
    } catch (error) {
      if (signal?.aborted || !shouldRetry(error, failures)) throw error;
      await pause(waitAfter(error, options, failures), signal);
      if (signal?.aborted) throw error;
    }
  }
}

/** Whether less than `ms` have passed since a time. One in the future is from a clock that was wrong, and does not count. */
export function isWithin(ms: number, since: number | undefined, clock: Clock): boolean {
  const passed = clock.now() - (since ?? -Infinity);
  return passed >= 0 && passed < ms;
}
