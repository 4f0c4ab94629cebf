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
