const SLICE_MS = 2;
/** A longer gap between two slices means that something else ran in it. */
const IDLE_GAP_MS = 0.15;
const GIVE_WAY_MS = 6;

// One queue for all long loops, so that they take turns and do not mistake each other for a waiting session.
const waiting: (() => void)[] = [];
let lastSliceEnd = 0;

function resumeNext(): void {
  waiting.shift()?.();
  if (waiting.length > 0) setImmediate(schedule);
}

/** A turn is a hundred small steps. With a slice between every two it would crawl, so it gets a stretch to itself. */
function schedule(): void {
  if (performance.now() - lastSliceEnd > IDLE_GAP_MS) setTimeout(resumeNext, GIVE_WAY_MS);
  else resumeNext();
}

/** A function to await inside a long loop. It lets other sessions' turns run every few milliseconds. */
export function pacer(): () => Promise<void> | undefined {
  let due = performance.now() + SLICE_MS;
  return () => {
    if (performance.now() < due) return undefined;
    return new Promise<void>((resume) => {
      if (waiting.push(resume) === 1) setImmediate(schedule);
      lastSliceEnd = performance.now();
    }).then(() => void (due = performance.now() + SLICE_MS));
  };
}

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
