import {
  type CachedConversation,
  type CompactionResult,
  type Host,
  isRetryable,
  isThreadkeepError,
  messageOf,
  type ModelInfo,
  modelName,
  type Models,
  type Route,
  type Snapshot,
  type SummarizeParams,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { type CompactionPlan, fitSummary, latestCompaction } from '@threadkeep/transcript';
import { metered, sessionModels, untilAborted } from '@threadkeep/util';
import type { Settings } from './settings.js';

export const MODEL_FREE_PROVIDER = 'extractive';

/** A summary that may be committed. */
export interface Summary {
  summary: string;
  provider: string;
  degraded: boolean;
  rejected?: CompactionResult['rejected'];
}

/** What to summarise, and how. */
export interface SummaryRequest {
  route?: Route;
  session: Snapshot;
  plan: CompactionPlan;
  /** The caller's own model. */
  models?: Models;
  instructions?: string;
  signal?: AbortSignal;
  /** The only provider to ask. */
  provider?: string;
  conversation?: CachedConversation;
  toolNames?: readonly string[];
  /** Go straight to the model-free provider, because the others failed. */
  after?: { failure: unknown };
  /** How the last try in this cycle failed. */
  earlierFailure?: unknown;
}

/** The session's fallbacks serve for summaries too; a model chosen for summaries stands alone. */
async function summaryModels(models: Models | undefined, settings: Settings, session: Snapshot): Promise<ModelInfo[]> {
  if (models && settings.model) return [await models.resolve(settings.model, session.row)];
  try {
    return models ? await sessionModels(models, session) : [];
  } catch (error) {
    if (isThreadkeepError(error, 'NO_MODEL')) return [];
    throw error;
  }
}

const isAbort = (error: unknown): boolean =>
  error instanceof Error &&
  (['AbortError', 'TimeoutError'].includes(error.name) || isThreadkeepError(error, 'TIMEOUT'));

interface Candidate {
  id: string;
  model?: ModelInfo;
}

/** The providers to ask, in order: the chosen one, then the built-in one with each model, or else the model-free one. */
function candidates(
  { provider: configured }: Settings,
  { provider: only }: SummaryRequest,
  builtIn: string,
  models: readonly ModelInfo[],
): Candidate[] {
  if (only) return [{ id: only, model: models[0] }];
  const fallbacks = models.length > 0 ? models.map((model) => ({ id: builtIn, model })) : [{ id: MODEL_FREE_PROVIDER }];
  if (!configured || configured === builtIn) return fallbacks;
  return [{ id: configured, model: models[0] }, ...fallbacks];
}

/** No provider gave a summary. */
export class AllFailed extends ThreadkeepError {
  constructor(readonly attempts: readonly (Candidate & { error: unknown })[]) {
    super('COMPACTION_FAILED', attempts.map(describeAttempt).join(' '), {
      retryable: attempts.some(({ error }) => isRetryable(error)),
    });
  }
}

const describeAttempt = ({ id, error }: Candidate & { error: unknown }): string =>
  `Compaction provider "${id}" failed: ${messageOf(error).replace(/\.?$/, '.')}`;

/** How many compactions in a row this model has written nothing usable for. */
export function timesRejected({ branch }: Snapshot, model: string): number {
  const { rejected } = (latestCompaction(branch)?.details ?? {}) as Partial<Summary>;
  return rejected?.model === model ? rejected.times : 0;
}

/** Asks each provider in turn. It never resolves with an empty summary, nor with one over the budget. */
export async function askProviders(
  host: Host,
  settings: Settings,
  request: SummaryRequest,
  signal: AbortSignal,
): Promise<Summary> {
  const { session, plan, conversation } = request;
  const service = (settings.model ? undefined : request.models) ?? request.route?.models ?? host.find('models');
  const models = request.provider === MODEL_FREE_PROVIDER ? [] : await summaryModels(service, settings, session);
  const given: SummarizeParams = {
    messages: plan.leaving,
    previousSummary: plan.previousSummary,
    customInstructions: [settings.customInstructions, request.instructions].filter(Boolean).join('\n\n') || undefined,
    signal,
    sessionKey: session.key,
    tokenBudget: plan.summaryTokens,
    countTokens: host.use('tokenizer').countText,
    models: service && metered(service, host, session.key, 'summary'),
    thinkingLevel: settings.thinkingLevel,
  };
  const { builtIn, finish, params } = await host.call('planSummary', {
    builtIn: 'default',
    params: given,
    kept: plan.kept,
    toolNames: request.toolNames,
    finish: (text) => fitSummary(text.trim(), plan.summaryTokens, given.countTokens),
  });
  // A tap may have taken out what a summary must not hold, and the cached conversation still has it.
  const isUnchanged = params.messages === given.messages && params.previousSummary === given.previousSummary;
  const paramsFor = (model: ModelInfo | undefined): SummarizeParams => {
    if (!model) return params;
    const isCached = isUnchanged && conversation && modelName(conversation.request.model) === modelName(model);
    const failedBefore = timesRejected(session, modelName(model)) > 0;
    // The model may since have turned out to have a smaller window.
    const cached = isCached ? { ...conversation, request: { ...conversation.request, model } } : undefined;
    return { ...params, model, conversation: cached, failedBefore };
  };

  const attempts: (Candidate & { error: unknown })[] = [];
  for (const { id, model } of candidates(settings, request, builtIn, models)) {
    const failed = attempts.at(-1);
    if (failed) host.log.warn({ sessionKey: session.key }, `${describeAttempt(failed)} Trying "${id}".`);
    try {
      const provider = host.registered('compactionProviders').get(id);
      if (!provider) throw new Error('no plugin registers it.');
      const text: unknown = await untilAborted(provider.summarize(paramsFor(model)), signal);
      const summary = typeof text === 'string' && /[\p{L}\p{N}]/u.test(text) && (await finish(text));
      if (!summary) throw new Error('it returned no text.');
      return { summary, provider: id, degraded: false };
    } catch (error) {
      if (signal.aborted || isAbort(error)) throw error;
      attempts.push({ id, model, error });
    }
  }
  throw new AllFailed(attempts);
}

export const hasModelFreeProvider = (host: Host): boolean =>
  host.registered('compactionProviders').has(MODEL_FREE_PROVIDER);
