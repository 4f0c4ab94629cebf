/** Thinking levels, from the lowest. */
export const LEVELS = ['off', 'minimal', 'low', 'medium', 'high', 'xhigh'] as const;
export type Level = (typeof LEVELS)[number];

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
