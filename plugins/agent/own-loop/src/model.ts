// The caller's model, in the engine's terms.
import { type ParsedFailure, parseFailure, reportIn, traitsOf } from '@threadkeep/formats';
import {
  type CallPlan,
  type Host,
  isModelError,
  messageOf,
  ModelError,
  type ModelInfo,
  type Snapshot,
} from '@threadkeep/sdk';

/** The budget keeps about this much free for an answer in any case. */
const usualAnswerRoom = (contextWindow: number): number => Math.min(8192, contextWindow / 6);

/**
 * The model, with the window that is left for this call's prompt.
 * @param stated The window that the provider has stated in rejecting this call.
 */
export async function modelFor<Native>(
  host: Host,
  { row }: Snapshot,
  { model, maxOutputTokens = 0, isTranslated }: CallPlan<Native>,
  stated = Infinity,
): Promise<ModelInfo> {
  const known = (await host.find('models')?.windowOf?.(model, row)) ?? model.contextWindow;
  const window = Math.min(known, stated);
  const moreForAnswer = Math.min(window / 2, Math.max(0, maxOutputTokens - usualAnswerRoom(window)));
  const named = traitsOf(model);
  const traits = model.traits ?? { ...named, cache: host.find('models')?.cacheOf?.(model) ?? named.cache };
  const contextWindow = Math.floor(Math.min(window - moreForAnswer, traits.maxInputTokens ?? Infinity));
  return { cacheTtlMs: traits.cache.ttlMs, ...model, traits, contextWindow, takesAsGiven: !isTranslated };
}

/** What the caller's model threw. `parsed` is absent if the `models` slot has read it, and learned from it, already. */
export function readFailure<Native>(
  host: Host,
  plan: Pick<CallPlan<Native>, 'model' | 'describeError'>,
  error: unknown,
): { failure: ModelError; parsed?: ParsedFailure } {
  if (isModelError(error)) return { failure: error };
  const report = plan.describeError?.(error) ?? reportIn(error) ?? { body: messageOf(error) };
  const parsed = parseFailure(report, plan.model.provider);
  const { kind, said, status, blames, window: contextWindow } = parsed;
  const failure = new ModelError(kind, host.redact(said).slice(0, 500), {
    cause: error,
    status,
    blames,
    contextWindow,
  });
  return { failure, parsed };
}
