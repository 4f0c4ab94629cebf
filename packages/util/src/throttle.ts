/**
 * Lets a few callers through in each pass of the event loop, in order. Many sessions can become ready at the
 * same instant, as after one disk sync, and would otherwise stall the loop together. A lone caller never waits.
 */
export class Throttle {
  readonly #waiting: (() => void)[] = [];
  #passed = 0;
  #isScheduled = false;

  constructor(private readonly perPass: number) {}

  pass(): Promise<void> {
    this.#schedule();
    if (this.#passed >= this.perPass || this.#waiting.length > 0)
      return new Promise((resolve) => this.#waiting.push(resolve));
    this.#passed++;
    return Promise.resolve();
  }

  #schedule(): void {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    setImmediate(() => {
      const next = this.#waiting.splice(0, this.perPass);
      this.#isScheduled = false;
      this.#passed = next.length;
      if (next.length > 0) this.#schedule();
      for (const resume of next) resume();
    });
  }
}
