import { LONGEST_TIMER_MS } from '@threadkeep/util';

/** Calls `tell` once, when a message has been failing for long enough and is failing still. */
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
    if (this.#isDue) return this.#send();
    this.#timer ??= setTimeout(
      () => {
        this.#isDue = true;
        if (this.#isFailing) this.#send();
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

  #send(): void {
    this.end();
    this.tell();
  }
}
