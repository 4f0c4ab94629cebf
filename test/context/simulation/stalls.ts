import { vi } from 'vitest';

/** Lengths that no other timer has, and that never pass by themselves. */
export const DEADLINE_SECONDS = { summary: 7001, flush: 7002 };

const latestDeadline = new Map();

/** Notes the product's deadlines as they are set, so that a hang can time out with no real wait. */
export function watchDeadlines() {
  const real = setTimeout;
  vi.stubGlobal('setTimeout', (expire, ms, ...rest) => {
    if (ms > 7_000_000) latestDeadline.set(ms / 1000, expire);
    return real(expire, ms, ...rest);
  });
}

/** Holds housekeeping up while the conversation goes on, but never once something waits for it. */
export class Stalls {
  #held = [];
  #draining = 0;
  #hurry;

  get pending() {
    return this.#held.length > 0;
  }

  /** Follows the signal by which a turn says that it is waiting for a compaction. */
  follow(hurry) {
    this.#hurry = hurry;
    if (hurry.aborted) this.release();
    hurry.addEventListener('abort', () => this.release());
  }

  async wait() {
    if (this.#draining === 0 && !this.#hurry?.aborted) await new Promise((resolve) => this.#held.push(resolve));
  }

  /** Never answers. When the wait is over, the deadline of `work` passes. */
  async hang(work) {
    const expire = latestDeadline.get(DEADLINE_SECONDS[work]);
    await this.wait();
    expire();
    await new Promise(() => {});
  }

  release() {
    for (const resolve of this.#held.splice(0)) resolve();
  }

  /** Holds nothing up until `work` is done. */
  async drain(work) {
    this.#draining++;
    this.release();
    return work.finally(() => this.#draining--);
  }
}
