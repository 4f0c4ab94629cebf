import type { ParsedFailure } from '@threadkeep/formats';

/** With less room than this for the answer, compacting is better than answering. */
const leastRoom = (window: number): number => Math.min(1024, Math.ceil(window / 8));

/**
 * A model's longest answer, lowered so that the request fits: APIs refuse a prompt and a cap that
 * together pass the window. It takes half of what is left, since the server counts differently,
 * or up to four fifths if it needs that to reach `wanted`.
 */
export function fittingCap(longest: number, window: number, promptTokens: number, wanted: number): number {
  const left = window - promptTokens;
  return Math.floor(Math.min(longest, Math.max(leastRoom(window), left / 2, Math.min(wanted, left * 0.8))));
}

/** A cap that would have fitted, if only the cap made the request overflow. */
export function loweredCap(
  cap: number,
  { limit, prompt }: Partial<ParsedFailure>,
  counted: number | undefined,
): number | undefined {
  const size = prompt ?? (counted && counted * 1.2);
  if (!limit || !size) return undefined;
  // Some servers refuse a request that fills the window exactly.
  const room = Math.floor(limit - size) - 1;
  return room >= leastRoom(limit) && room < cap ? room : undefined;
}

/** Where an answer of at most `tokens` is stopped, should the server not stop it. Twice the usual size of a token. */
export function longestAnswerChars(tokens: number): number {
  return Math.max(100_000, 8 * tokens);
}
