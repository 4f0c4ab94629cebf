import { setMaxListeners } from 'node:events';
import { ThreadkeepError } from '@threadkeep/sdk';

/** The turns and housekeeping under way, so that they can be cancelled or waited for. */
export class Activity {
  readonly #work = new Map<Promise<unknown>, AbortController>();
  readonly #turns = new Map<string, Set<AbortController>>();
  readonly #halt = new AbortController();
  /** Aborts when the kernel closes without finishing its work. */
  readonly halted: AbortSignal = this.#halt.signal;

  constructor() {
    // Every turn that waits for its session listens to it.
    setMaxListeners(0, this.halted);
  }

  track<Result>(start: (controller: AbortController) => Promise<Result>): Promise<Result> {
    const controller = new AbortController();
    if (this.halted.aborted) cancel(controller);
    const work = start(controller).finally(() => this.#work.delete(work));
    this.#work.set(work, controller);
    return work;
  }

  /** Counts a turn against its session until the returned function is called. */
  enter(key: string, controller: AbortController): () => void {
    const turns = this.#turns.get(key) ?? new Set();
    this.#turns.set(key, turns.add(controller));
    return () => {
      turns.delete(controller);
      if (turns.size === 0) this.#turns.delete(key);
    };
  }

  depth(key: string): number {
    return this.#turns.get(key)?.size ?? 0;
  }

  /** Cancels a session's turns, and says how many. */
  interrupt(key: string): number {
    const live = [...(this.#turns.get(key) ?? [])].filter((controller) => !controller.signal.aborted);
    live.forEach(cancel);
    return live.length;
  }

  /** Cancels what is under way and whatever starts later. */
  cancelAll(): void {
    this.#halt.abort(new ThreadkeepError('CLOSED', 'The kernel is closing.'));
    this.#work.forEach(cancel);
  }

  /** Resolves when the work that is under way now has ended. */
  settled(): Promise<unknown> {
    return Promise.allSettled(this.#work.keys());
  }

  async idle(): Promise<void> {
    while (this.#work.size > 0) await this.settled();
  }
}

function cancel(controller: AbortController): void {
  controller.abort(new ThreadkeepError('CANCELLED', 'Cancelled.'));
}
