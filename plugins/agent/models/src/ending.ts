import type { LanguageModelV3FinishReason } from '@ai-sdk/provider';

/**
 * How a stream ended. `capped`, `interrupted` and `stopped` all leave a part of an answer: by the output cap, by
 * the server for another reason, and by our own limit.
 */
export type Ending = 'whole' | 'capped' | 'interrupted' | 'stopped' | 'overflow' | 'refused' | 'failed' | 'unfinished';

/** Reasons that the SDKs do not know, or take for something else. */
const RAW_REASONS: readonly (readonly [RegExp, Ending])[] = [
  [/^model_context_window_exceeded$/, 'overflow'],
  [/^(model_length|max_tokens)$/i, 'capped'],
  [/filter|safety|sensitive|guardrail|refusal|prohibited|recitation|moderat/i, 'refused'],
  [/error$|^(unexpected|malformed)_/i, 'failed'],
  [/^pause_turn$/, 'interrupted'],
  [/^(stop|eos|end|complete|finish|normal|tool_(call|use)|function_call)/i, 'whole'],
];

export function endingOf(reason: LanguageModelV3FinishReason | undefined): Ending {
  const { unified = 'other', raw = '' } = reason ?? {};
  if (unified === 'content-filter') return 'refused';
  if (unified === 'error') return 'failed';
  const [, known] = RAW_REASONS.find(([pattern]) => pattern.test(raw)) ?? [];
  if (known) return known;
  if (unified === 'length') return 'capped';
  if (unified !== 'other') return 'whole';
  // A reason that nobody knows, such as Gemini's OTHER, is no promise that the answer is whole.
  return raw ? 'interrupted' : 'unfinished';
}
