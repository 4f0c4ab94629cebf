import { LONGEST_TIMER_MS } from '@threadkeep/util';

export const DELAYED = 'Your message is saved, but the answer is delayed by an outage. It will come as soon as it can.';

/** Calls `tell` whenever a message that has been failing for long enough is found failing still. */
export class DelayNotice {
  #timer?: NodeJS.Timeout;
  #isDue = false;
  #isFailing = false;
  #isDone = false;

  constructor(
    private readonly afterMs: number,
    private readonly tell: () => void,
  ) {}

  failing(): void {
    this.#isFailing = true;
    if (this.#isDone) return;
    if (this.#isDue) return this.tell();
    this.#timer ??= setTimeout(
      () => {
        this.#isDue = true;
        if (this.#isFailing) this.tell();
      },
      Math.min(this.afterMs, LONGEST_TIMER_MS),
    );
  }

  /** Another try is under way. If it succeeds, there is nothing to tell. */
  trying(): void {
    this.#isFailing = false;
  }

  end(): void {
    this.#isDone = true;
    clearTimeout(this.#timer);
  }
}
