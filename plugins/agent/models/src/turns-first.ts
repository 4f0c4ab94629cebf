import { untilAborted } from '@threadkeep/util';

/** How long a turn lets housekeeping go on, in case it is about to end. */
const GRACE_MS = 1000;

/**
 * Lets turns pass housekeeping on a server that works on one request at a time. A background call that holds
 * a turn up is stopped, and sent again afterwards. That loses only its output, since the server keeps the prompt.
 */
export class TurnsFirst {
  readonly #background = new Set<AbortController>();
  readonly #turns = new Set<Promise<unknown>>();

  /** `call` reports when it sees that the server is working on it. */
  async turn<Result>(call: (onServed: () => void) => Promise<Result>): Promise<Result> {
    const grace = setTimeout(() => {
      for (const running of this.#background) running.abort();
    }, GRACE_MS);
    const result = call(() => clearTimeout(grace));
    this.#turns.add(result);
    try {
      return await result;
    } finally {
      clearTimeout(grace);
      this.#turns.delete(result);
    }
  }

  async background<Result>(
    signal: AbortSignal | undefined,
    call: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    for (;;) {
      const passing = new AbortController();
      this.#background.add(passing);
      try {
        return await call(signal ? AbortSignal.any([signal, passing.signal]) : passing.signal);
      } catch (error) {
        if (!passing.signal.aborted || signal?.aborted) throw error;
      } finally {
        this.#background.delete(passing);
      }
      const passed = Promise.allSettled(this.#turns);
      await (signal ? untilAborted(passed, signal) : passed);
    }
  }
}
