import { ThreadkeepError } from '@threadkeep/sdk';

/** For a wrapped model whose caller names no window. */
export const DEFAULT_CONTEXT_WINDOW = 128_000;

export function checkContextWindow(tokens: number): void {
  if (!Number.isInteger(tokens) || tokens <= 0)
    throw new ThreadkeepError('BAD_ARGUMENTS', 'contextWindow must be a positive whole number of tokens.');
}
