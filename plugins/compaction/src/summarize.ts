import {
  type Host,
  isRetryable,
  isThreadkeepError,
  messageOf,
  type ModelInfo,
  type Models,
  type Snapshot,
  type SummarizeParams,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { type CompactionPlan, fitSummary } from '@threadkeep/transcript';
import { metered, sessionModels, untilAborted, withDeadline } from '@threadkeep/util';
import type { Settings } from './settings.js';

export const MODEL_FREE_PROVIDER = 'extractive';

/** A summary that may be committed. */
export interface Summary {
  summary: string;
  provider: string;
  degraded: boolean;
}

/** What to summarise, and how. */
export interface SummaryRequest {
  session: Snapshot;
  plan: CompactionPlan;
  /** The caller's own model. */
  models?: Models;
  instructions?: string;
  signal?: AbortSignal;
  /** The only provider to ask. */
  provider?: string;
  /** Go straight to the model-free provider, because the others failed. */
  degraded?: boolean;
}

/** The session's fallbacks serve for summaries too; a model chosen for summaries stands alone. */
async function summaryModels(models: Models | undefined, settings: Settings, session: Snapshot): Promise<ModelInfo[]> {
  if (models && settings.model) return [await models.resolve(settings.model)];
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

/** The providers to ask, in order: the chosen one, then the built-in one with each model, or else the model-free one. */
function candidates(
  { provider: configured }: Settings,
  { provider: only, degraded }: SummaryRequest,
  builtIn: string,
  models: readonly ModelInfo[],
): { id: string; model?: ModelInfo }[] {
  if (only) return [{ id: only, model: models[0] }];
  const fallbacks = models.length > 0 ? models.map((model) => ({ id: builtIn, model })) : [{ id: MODEL_FREE_PROVIDER }];
  if (!configured || configured === builtIn || degraded) return fallbacks;
  return [{ id: configured, model: models[0] }, ...fallbacks];
}

/** Asks each provider in turn. It never resolves with an empty summary, nor with one over the budget. */
export function summarize(host: Host, settings: Settings, request: SummaryRequest): Promise<Summary> {
  const { session, plan, degraded = false } = request;
  return withDeadline(
    { ms: settings.timeoutSeconds * 1000, what: 'Summarising', signal: request.signal },
    async (signal) => {
      const service = settings.model ? host.find('models') : (request.models ?? host.find('models'));
      const models = degraded ? [] : await summaryModels(service, settings, session);
      const params: SummarizeParams = {
        messages: plan.leaving,
        previousSummary: plan.previousSummary,
        customInstructions:
          [settings.customInstructions, request.instructions].filter(Boolean).join('\n\n') || undefined,
        signal,
        sessionKey: session.key,
        tokenBudget: plan.summaryTokens,
        countTokens: host.use('tokenizer').countText,
        models: service && metered(service, host, session.key, 'summary'),
      };
      const { builtIn, finish, ...shaped } = await host.call('planSummary', {
        builtIn: 'default',
        params,
        kept: plan.kept,
        finish: (text) => fitSummary(text.trim(), plan.summaryTokens, params.countTokens),
      });
      const failures: string[] = [];
      let retryable = false;
      for (const { id, model } of candidates(settings, request, builtIn, models)) {
        if (failures.length > 0) host.log.warn({ sessionKey: session.key }, `${failures.at(-1)} Trying "${id}".`);
        try {
          const provider = host.registered('compactionProviders').get(id);
          if (!provider) throw new Error('no plugin registers it.');
          const text: unknown = await untilAborted(provider.summarize({ ...shaped.params, model }), signal);
          const summary = typeof text === 'string' && /[\p{L}\p{N}]/u.test(text) && (await finish(text));
          if (!summary) throw new Error('it returned no text.');
          return { summary, provider: id, degraded };
        } catch (error) {
          if (signal.aborted || isAbort(error)) throw error;
          retryable ||= isRetryable(error);
          failures.push(`Compaction provider "${id}" failed: ${messageOf(error).replace(/\.?$/, '.')}`);
        }
      }
      throw new ThreadkeepError('COMPACTION_FAILED', failures.join(' '), { retryable });
    },
  );
}
