// The order in which requests reach a local server.
import { untilAborted } from '@threadkeep/util';

/** A request to llama.cpp. */
interface SlotUse {
  /** The session's cache key. */
  key?: string;
  /** The share of the server's memory for contexts that the request may fill. */
  share: number;
}

interface Place extends SlotUse {
  isRunning: boolean;
  start(): void;
}

/**
 * Holds back requests that would harm each other in llama.cpp's slots. A slot that is busy lends its
 * cache to no other, so one session's requests go in turn. By default all slots also share one window,
 * and when it is full every running request fails.
 */
export class SlotQueue {
  readonly #places = new Set<Place>();

  async run<Result>(use: SlotUse, signal: AbortSignal | undefined, work: () => Promise<Result>): Promise<Result> {
    const place: Place = { ...use, isRunning: false, start() {} };
    const started = new Promise<void>((resolve) => (place.start = resolve));
    this.#places.add(place);
    this.#startWhatFits();
    try {
      await (signal ? untilAborted(started, signal) : started);
      return await work();
    } finally {
      this.#places.delete(place);
      this.#startWhatFits();
    }
  }

  /** In order of arrival, so that small requests cannot keep a large one waiting for ever. */
  #startWhatFits(): void {
    const running = [...this.#places].filter(({ isRunning }) => isRunning);
    for (const place of this.#places) {
      if (place.isRunning || (place.key && running.some(({ key }) => key === place.key))) continue;
      const filled = running.reduce((sum, { share }) => sum + share, place.share);
      if (running.length > 0 && filled > 1) return;
      place.isRunning = true;
      running.push(place);
      place.start();
    }
  }
}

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
