import { sessionModels } from '@threadkeep/conventions';
import {
  type CompactionResult,
  type Host,
  isRetryable,
  isThreadkeepError,
  messageOf,
  type ModelInfo,
  type Models,
  type Snapshot,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { untilAborted } from '@threadkeep/util';
import { Briefing } from './briefing.js';
import { Copies } from './copies.js';
import { layOut, readDecision } from './decision.js';
import type { Layout } from './layout.js';
import type { SummaryRequest } from './request.js';
import type { Settings } from './settings.js';

export const MODEL_FREE_PROVIDER = 'extractive';

/** What a provider answered, checked. */
export interface Answer extends Pick<CompactionResult, 'provider' | 'summarizedBy' | 'degraded' | 'rejected'> {
  layout: Layout;
  /** Absent if the provider left it to the built-in one. */
  summary?: string;
  /** What the provider wrote or stored may come from the messages that stay. */
  hasReadKept?: boolean;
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

async function finish(briefing: Briefing, text: string): Promise<string> {
  const summary = await briefing.finish(text);
  if (!summary) throw new Error('it returned no text.');
  return summary;
}

/** Asks each provider in turn. It never resolves with an empty summary, nor with an answer that is over the budget. */
export async function askProviders(
  host: Host,
  settings: Settings,
  request: SummaryRequest,
  proposed: Layout,
  signal: AbortSignal,
): Promise<Answer> {
  const { session } = request;
  const service = (settings.model ? undefined : request.models) ?? request.route?.models ?? host.find('models');
  const models = request.provider === MODEL_FREE_PROVIDER ? [] : await summaryModels(service, settings, session);
  const brief = (layout: Layout): Promise<Briefing> =>
    Briefing.of({ host, settings, service, models }, request, layout, signal);
  const briefing = await brief(proposed);

  const ask = async ({ id, model }: Candidate): Promise<Pick<Answer, 'layout' | 'summary' | 'hasReadKept'>> => {
    const provider = host.registered('compactionProviders').get(id);
    if (!provider) throw new Error('no plugin registers it.');
    const copies = new Copies();
    const answer: unknown = await untilAborted(provider.summarize(briefing.paramsFor(id, model, copies)), signal);
    if (typeof answer === 'string') return { layout: proposed, summary: await finish(briefing, answer) };

    const decision = readDecision(answer, copies);
    const layout = layOut(id, decision, briefing);
    const { summary: text, state, pin } = decision;
    const hasReadKept = text !== undefined || state !== undefined || pin !== undefined;
    // The appendix must speak of what really leaves, and leave room for the pins.
    if (text !== undefined) return { layout, hasReadKept, summary: await finish(await brief(layout), text) };
    return {
      layout,
      hasReadKept,
      summary: layout.plan.leaving.length > 0 ? undefined : briefing.unchangedSummary(layout),
    };
  };

  const attempts: (Candidate & { error: unknown })[] = [];
  for (const candidate of candidates(settings, request, briefing.given.builtIn, models)) {
    const failed = attempts.at(-1);
    if (failed) host.log.warn({ sessionKey: session.key }, `${describeAttempt(failed)} Trying "${candidate.id}".`);
    try {
      return { ...(await ask(candidate)), provider: candidate.id, degraded: false };
    } catch (error) {
      if (signal.aborted || isAbort(error)) throw error;
      attempts.push({ ...candidate, error });
    }
  }
  throw new AllFailed(attempts);
}

export const hasModelFreeProvider = (host: Host): boolean =>
  host.registered('compactionProviders').has(MODEL_FREE_PROVIDER);
