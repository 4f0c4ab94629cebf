import type { ModelRequest } from '@threadkeep/sdk';

/** An error that gives a window below the one in use. */
export interface Refusal {
  request: ModelRequest;
  limit: number;
  /** The most that the request may have needed, its answer included. */
  neededTokens: number;
}

/**
 * Decides when to believe a smaller window that an error states. Every session of the model shrinks
 * to it, and one error can come from a single bad backend or quote what a user wrote.
 */
export class StatedLimits {
  readonly #resent = new WeakSet<ModelRequest>();
  /** By model, the largest prompt that was answered. */
  readonly #largestAnswered = new Map<string, number>();
  /** By model, a limit that an answered prompt contradicts, and that only one request has met. */
  readonly #disputed = new Map<string, number>();

  noteAnswer(model: string, promptTokens: number): void {
    this.#largestAnswered.set(model, Math.max(promptTokens, this.#largestAnswered.get(model) ?? 0));
    if (promptTokens > (this.#disputed.get(model) ?? Infinity)) this.#disputed.delete(model);
  }

  judge(model: string, { request, limit, neededTokens }: Refusal): 'resend' | 'believe' | 'ignore' {
    if (!this.#resent.has(request)) {
      this.#resent.add(request);
      return 'resend';
    }
    // The limit does not explain why this request was refused.
    if (neededTokens <= limit) return 'ignore';
    // Either the server has changed or the error is wrong. A second request tells which.
    if ((this.#largestAnswered.get(model) ?? 0) > limit && this.#disputed.get(model) !== limit) {
      this.#disputed.set(model, limit);
      return 'ignore';
    }
    this.#disputed.delete(model);
    this.#largestAnswered.delete(model);
    return 'believe';
  }
}
