// How hard a model may think, and how long its answer may be.
import type { ParsedFailure } from '@threadkeep/formats';
import type { ThinkingLevel as Level } from '@threadkeep/sdk';

export type { Level };

/** Thinking levels, from the lowest. */
export const LEVELS: readonly Level[] = ['off', 'minimal', 'low', 'medium', 'high', 'xhigh'];

/** Tokens of thinking, for the APIs that take a number. */
export const THINKING_BUDGETS: Record<Level, number> = {
  off: 0,
  minimal: 1024,
  low: 2048,
  medium: 8192,
  high: 16_384,
  xhigh: 24_576,
};

/** Undefined, which leaves the model to its default, for a name that is no level. */
export function parseLevel(name: string | undefined): Level | undefined {
  return name === 'max' ? 'xhigh' : LEVELS.find((level) => level === name);
}

/** The level's name in OpenAI's APIs and those that follow them. */
export function effortName(level: Level): string {
  return level === 'off' ? 'none' : level;
}

/** The nearest level that a model takes; the higher of two. A wish to think never becomes `off`. */
export function clampLevel(wanted: Level, taken: readonly Level[]): Level | undefined {
  const distance = (level: Level): number => Math.abs(LEVELS.indexOf(level) - LEVELS.indexOf(wanted));
  const candidates = LEVELS.filter((level) => taken.includes(level) && (level !== 'off' || wanted === 'off'));
  return candidates.reverse().sort((a, b) => distance(a) - distance(b))[0];
}

export const CLAUDE_MAX_TOKENS = 16_384;
const LEAST_ANSWER_TOKENS = 256;

/**
 * The part of a model's usual cap that does not depend on the prompt. Compaction keeps a sixth of a small window
 * free for the answer, even in a prompt at its limit.
 */
export function steadyCap(window: number, usualCap: number = CLAUDE_MAX_TOKENS): number {
  return Math.min(usualCap, Math.max(2 * THINKING_BUDGETS.minimal, Math.floor(window / 6)));
}

/**
 * The thinking budget of Claude before 4.6; undefined if the cap leaves no room to think. A change of budget
 * empties the prompt cache, so it follows from the `steadyCap`, and from this request's cap only where it must.
 */
export function claudeBudget(level: Level, steady: number, cap = steady): number | undefined {
  const usual = Math.min(THINKING_BUDGETS[level], Math.floor(steady / 2));
  const budget = usual + LEAST_ANSWER_TOKENS <= cap ? usual : Math.min(usual, Math.floor(cap / 2));
  return budget >= THINKING_BUDGETS.minimal ? budget : undefined;
}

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
