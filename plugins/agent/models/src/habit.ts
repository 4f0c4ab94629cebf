import type { ReasoningHabit } from '@threadkeep/transcript';
import type { Plan } from './plan.js';
import type { Quirks } from './quirks.js';
import type { Target } from './target.js';

/** How a model is expected to write its reasoning, by its last answer and its family. */
export function habitOf({ traits }: Target, { thinksUnopened }: Quirks): ReasoningHabit | undefined {
  if (traits.reasoningText === 'separate') return 'separate';
  const isSuspect = traits.reasoningText === 'unopened';
  if (thinksUnopened ?? isSuspect) return 'unopened';
  return thinksUnopened === false && !isSuspect ? 'plain' : undefined;
}

/** For a model behind a chat template that has never answered: whether it is asked to think. */
export function firstAnswerOf(
  { provider }: Target,
  { thinksUnopened }: Quirks,
  { level, wantsNoThinking }: Plan,
): { shouldThink: boolean } | undefined {
  if (thinksUnopened !== undefined || provider.api !== 'openai-completions') return undefined;
  return { shouldThink: !wantsNoThinking && level !== undefined };
}
