/**
 * How a stream ended. `capped`, `interrupted` and `stopped` all leave a part of an answer: by the output cap, by
 * the server for another reason, and by our own limit.
 */
export type Ending = 'whole' | 'capped' | 'interrupted' | 'stopped' | 'overflow' | 'refused' | 'failed' | 'unfinished';

/** The reasons that providers give. The SDKs do not know some of them, or take them for something else. */
const RAW_REASONS: readonly (readonly [RegExp, Ending])[] = [
  [/^model_context_window_exceeded$/, 'overflow'],
  [/^(model_length|max_tokens)$/i, 'capped'],
  [/filter|safety|sensitive|guardrail|refusal|prohibited|recitation|moderat/i, 'refused'],
  [/error$|^(unexpected|malformed)_/i, 'failed'],
  [/^pause_turn$/, 'interrupted'],
  [/^(stop|eos|end|complete|finish|normal|tool_(call|use)|function_call)/i, 'whole'],
];

/** Undefined for a reason that is not known. */
export const endingNamed = (reason: string): Ending | undefined =>
  RAW_REASONS.find(([pattern]) => pattern.test(reason))?.[1];
