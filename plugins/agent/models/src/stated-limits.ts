import type { ModelRequest } from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';
import { recent } from './store.js';

/** How much more than our estimate a server may have counted. */
const COUNT_MARGIN = 1.5;

/** By content, since each attempt at a request may be a new object. */
const idOf = (model: string, { cache, messages }: ModelRequest): string =>
  hashOf(model, cache?.key, messages.length, messages.at(-1));

/** An error that gives a window below the one in use. */
export interface Refusal {
  request: ModelRequest;
  limit: number;
  /** An estimate for the prompt and the longest answer that the request allows. */
  neededTokens: number;
  canResend: boolean;
}

/**
 * Decides when to believe a smaller window that an error states. The session shrinks
 * to it, and one error can come from a single bad backend or quote what a user wrote.
 */
export class StatedLimits {
  /** The requests that are being sent a second time. */
  readonly #resent = recent<true>();
  /** By model, the largest prompt that was answered. */
  readonly #largestAnswered = recent<number>();
  /** By model, a doubtful limit that only one request has met. */
  readonly #disputed = recent<number>();

  noteAnswer(model: string, request: ModelRequest, promptTokens: number): void {
    if (this.#resent.size > 0) this.#resent.delete(idOf(model, request));
    this.#largestAnswered.set(model, Math.max(promptTokens, this.#largestAnswered.get(model) ?? 0));
    if (promptTokens > (this.#disputed.get(model) ?? Infinity)) this.#disputed.delete(model);
  }

  judge(model: string, { request, limit, neededTokens, canResend }: Refusal): 'resend' | 'believe' | 'ignore' {
    const id = idOf(model, request);
    if (canResend && !this.#resent.delete(id)) {
      this.#resent.set(id, true);
      return 'resend';
    }
    // The limit does not explain why this request was refused.
    if (neededTokens * COUNT_MARGIN <= limit) return 'ignore';
    // The server may have changed or may count more than we do, or the error is wrong. A second request tells which.
    const isDoubtful = neededTokens <= limit || (this.#largestAnswered.get(model) ?? 0) > limit;
    if (isDoubtful && this.#disputed.get(model) !== limit) {
      this.#disputed.set(model, limit);
      return 'ignore';
    }
    this.#disputed.delete(model);
    this.#largestAnswered.delete(model);
    return 'believe';
  }
}
