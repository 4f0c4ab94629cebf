import { type Host, isRetryable, isThreadkeepError, messageOf, modelName, ThreadkeepError } from '@threadkeep/sdk';
import { RejectedSummary } from '@threadkeep/summarize';
import { withDeadline } from '@threadkeep/util';
import { type Layout, proposedLayout } from './layout.js';
import { AllFailed, type Answer, askProviders, hasModelFreeProvider, MODEL_FREE_PROVIDER } from './providers.js';
import { type SummaryRequest, timesRejected } from './request.js';
import type { Settings } from './settings.js';

/** A compaction that may be committed. */
export interface Summary extends Answer {
  summary: string;
}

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
  layout: Layout,
  failure: unknown,
  signal: AbortSignal,
): Promise<Answer> {
  const { session } = request;
  const { plan } = layout;
  const unusable = unusableAnswer(failure);
  const draft = draftIn(unusable?.error);
  const notes = draft && `## Notes\n${draft}`;
  const previousSummary = [plan.previousSummary, notes].filter(Boolean).join('\n\n') || undefined;
  const modelFree = { ...request, provider: MODEL_FREE_PROVIDER };
  const withDraft = { ...layout, plan: { ...plan, previousSummary } };
  const rejected = unusable && { model: unusable.model, times: timesRejected(session, unusable.model) + 1 };
  return { ...(await askProviders(host, settings, modelFree, withDraft, signal)), degraded: true, rejected };
}

/** Whether the model has shown that it cannot do better, so that a later try would only waste more calls. */
function isBeyondModel(failure: unknown, request: SummaryRequest): boolean {
  const unusable = unusableAnswer(failure);
  if (!unusable || isRetryable(failure)) return false;
  return hasFailedBefore(unusable.model, request) || draftIn(unusable.error) !== undefined;
}

async function askOrDegrade(
  host: Host,
  settings: Settings,
  request: SummaryRequest,
  layout: Layout,
  signal: AbortSignal,
): Promise<Answer> {
  if (request.after) return degrade(host, settings, request, layout, request.after.failure, signal);
  try {
    return await askProviders(host, settings, request, layout, signal);
  } catch (failure) {
    if (request.provider || !hasModelFreeProvider(host) || !isBeyondModel(failure, request)) throw failure;
    const answer = await degrade(host, settings, request, layout, failure, signal);
    if (answer.rejected?.times === 1)
      host.log.warn({ sessionKey: request.session.key }, `${messageOf(failure)} Using the model-free summary.`);
    return answer;
  }
}

/** Has a provider decide the compaction and write its summary, within the time limit. */
export function summarize(host: Host, settings: Settings, request: SummaryRequest): Promise<Summary> {
  const deadline = { ms: settings.timeoutSeconds * 1000, what: 'Summarising', signal: request.signal };
  return withDeadline(deadline, async (signal) => {
    const proposed = proposedLayout(request.session.branch, request.plan, host.use('tokenizer').countText);
    const answer = await askOrDegrade(host, settings, request, proposed, signal);
    if (answer.summary !== undefined) return { ...answer, summary: answer.summary };

    const builtIn = { provider: undefined };
    const { summary, provider, degraded, rejected } = await askOrDegrade(
      host,
      { ...settings, ...builtIn },
      { ...request, ...builtIn },
      answer.layout,
      signal,
    );
    if (summary === undefined) throw new ThreadkeepError('COMPACTION_FAILED', `"${provider}" wrote no summary.`);
    return { ...answer, summary, summarizedBy: provider, degraded, rejected };
  });
}
