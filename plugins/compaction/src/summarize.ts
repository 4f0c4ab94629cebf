import { type Host, isRetryable, isThreadkeepError, messageOf, modelName } from '@threadkeep/sdk';
import { RejectedSummary, withDeadline } from '@threadkeep/util';
import {
  AllFailed,
  askProviders,
  hasModelFreeProvider,
  MODEL_FREE_PROVIDER,
  type Summary,
  type SummaryRequest,
  timesRejected,
} from './providers.js';
import type { Settings } from './settings.js';

/** The first model that answered, but with nothing usable. */
function unusableAnswer(failure: unknown): { model: string; error: unknown } | undefined {
  const attempts = failure instanceof AllFailed ? failure.attempts : [];
  const attempt = attempts.find(({ model, error }) => model && isThreadkeepError(error, 'SUMMARY_FAILED'));
  return attempt?.model && { model: modelName(attempt.model), error: attempt.error };
}

const draftIn = (error: unknown): string | undefined => (error instanceof RejectedSummary ? error.draft : undefined);

function hasFailedBefore(model: string, { session, earlierFailure }: SummaryRequest): boolean {
  const earlier = unusableAnswer(earlierFailure);
  return timesRejected(session, model) > 0 || (earlier?.model === model && earlier.error instanceof RejectedSummary);
}

/** The model-free summary in place of one that failed. It takes in what a weak model did manage to write. */
async function degrade(
  host: Host,
  settings: Settings,
  request: SummaryRequest,
  failure: unknown,
  signal: AbortSignal,
): Promise<Summary> {
  const { session, plan } = request;
  const unusable = unusableAnswer(failure);
  const draft = draftIn(unusable?.error);
  const notes = draft && `## Notes\n${draft}`;
  const previousSummary = [plan.previousSummary, notes].filter(Boolean).join('\n\n') || undefined;
  const modelFree = { ...request, plan: { ...plan, previousSummary }, provider: MODEL_FREE_PROVIDER };
  const rejected = unusable && { model: unusable.model, times: timesRejected(session, unusable.model) + 1 };
  return { ...(await askProviders(host, settings, modelFree, signal)), degraded: true, rejected };
}

/** Whether the model has shown that it cannot do better, so that a later try would only waste more calls. */
function isBeyondModel(failure: unknown, request: SummaryRequest): boolean {
  const unusable = unusableAnswer(failure);
  if (!unusable || isRetryable(failure)) return false;
  return hasFailedBefore(unusable.model, request) || draftIn(unusable.error) !== undefined;
}

/** Writes the summary for a plan, within the time limit. */
export function summarize(host: Host, settings: Settings, request: SummaryRequest): Promise<Summary> {
  const deadline = { ms: settings.timeoutSeconds * 1000, what: 'Summarising', signal: request.signal };
  return withDeadline(deadline, async (signal) => {
    if (request.after) return degrade(host, settings, request, request.after.failure, signal);
    try {
      return await askProviders(host, settings, request, signal);
    } catch (failure) {
      if (request.provider || !hasModelFreeProvider(host) || !isBeyondModel(failure, request)) throw failure;
      const summary = await degrade(host, settings, request, failure, signal);
      if (summary.rejected?.times === 1)
        host.log.warn({ sessionKey: request.session.key }, `${messageOf(failure)} Using the model-free summary.`);
      return summary;
    }
  });
}
