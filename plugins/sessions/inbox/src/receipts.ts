import type { FollowOptions, TurnResult } from '@threadkeep/sdk';
import { leftUnfinished } from './claim.js';

interface Waiter {
  options: FollowOptions;
  resolve(result: TurnResult): void;
  reject(this: void, error: unknown): void;
}

/** The callers of `accept` in this process who may still want their result, by the token of each message. */
export class Receipts {
  readonly #callers = new Map<string, Waiter>();

  open(token: string, options: FollowOptions): Promise<TurnResult> {
    const result = new Promise<TurnResult>((resolve, reject) => this.#callers.set(token, { options, resolve, reject }));
    // Most callers never look at it.
    result.catch(() => {});
    return result;
  }

  peek(token: string): Waiter | undefined {
    return this.#callers.get(token);
  }

  /** Removes and returns the caller, if the message was accepted here. */
  take(token: string): Waiter | undefined {
    const caller = this.#callers.get(token);
    this.#callers.delete(token);
    return caller;
  }

  abandonAll(): void {
    for (const { reject } of this.#callers.values()) reject(leftUnfinished());
    this.#callers.clear();
  }
}
