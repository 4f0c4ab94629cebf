import {
  type Host,
  isThreadkeepError,
  messageOf,
  type ModelInfo,
  type Snapshot,
  type SummarizeParams,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { fitSummary } from '@threadkeep/transcript';
import { untilAborted, withDeadline } from '@threadkeep/util';
import type { Plan } from './plan.js';
import type { Settings } from './settings.js';

export const MODEL_FREE_PROVIDER = 'extractive';

/** A summary that may be committed. */
export interface Summary {
  summary: string;
  provider: string;
  degraded: boolean;
}

/** What to summarise, and how. */
export interface Order {
  session: Snapshot;
  plan: Plan;
  instructions?: string;
  signal?: AbortSignal;
  /** The only provider to ask. */
  provider?: string;
  /** Go straight to the model-free provider, because the others failed. */
  degraded?: boolean;
}

/** The session's fallbacks serve for summaries too; a model chosen for summaries stands alone. */
async function summaryModels(host: Host, settings: Settings, { agentId, row }: Snapshot): Promise<ModelInfo[]> {
  const models = host.find('models');
  if (models && settings.model) return [await models.resolve(settings.model)];
  try {
    return (await models?.chain(agentId, row)) ?? [];
  } catch (error) {
    if (isThreadkeepError(error, 'NO_MODEL')) return [];
    throw error;
  }
}

const isAbort = (error: unknown): boolean =>
  error instanceof Error &&
  (['AbortError', 'TimeoutError'].includes(error.name) || isThreadkeepError(error, 'TIMEOUT'));

/** Asks each provider in turn. It never resolves with an empty summary, nor with one over the budget. */
export function summarize(host: Host, settings: Settings, order: Order): Promise<Summary> {
  const { session, plan, degraded = false } = order;
  return withDeadline(
    { ms: settings.timeoutSeconds * 1000, what: 'Summarising', signal: order.signal },
    async (signal) => {
      const models = degraded ? [] : await summaryModels(host, settings, session);
      const params: SummarizeParams = {
        messages: plan.leaving,
        previousSummary: plan.previousSummary,
        customInstructions: [settings.customInstructions, order.instructions].filter(Boolean).join('\n\n') || undefined,
        signal,
        sessionKey: session.key,
        tokenBudget: plan.summaryTokens,
        countTokens: host.use('tokenizer').countText,
        models: host.find('models'),
      };
      const { builtIn, finish, ...shaped } = await host.planSummary({
        builtIn: 'default',
        params,
        kept: plan.kept,
        finish: (text) => fitSummary(text.trim(), plan.summaryTokens, params.countTokens),
      });
      const chosen =
        settings.provider && settings.provider !== builtIn && !degraded
          ? [{ id: settings.provider, model: models[0] }]
          : [];
      const fallbacks =
        models.length > 0
          ? models.map((model) => ({ id: builtIn, model }))
          : [{ id: MODEL_FREE_PROVIDER, model: undefined }];

      const failures: string[] = [];
      for (const { id, model } of order.provider
        ? [{ id: order.provider, model: models[0] }]
        : [...chosen, ...fallbacks]) {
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
          failures.push(`Compaction provider "${id}" failed: ${messageOf(error).replace(/\.?$/, '.')}`);
        }
      }
      throw new ThreadkeepError('COMPACTION_FAILED', failures.join(' '));
    },
  );
}
