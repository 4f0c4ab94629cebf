import { untilAborted } from '@threadkeep/util';

/** A request to llama.cpp. */
export interface SlotUse {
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
