// Who writes a summary: one ordered list of summarisers, each asked until one gives a usable answer.
import { sessionModels } from '@threadkeep/conventions';
import {
  type CompactionProvider,
  type CompactionResult,
  type Host,
  isRetryable,
  isThreadkeepError,
  messageOf,
  type ModelInfo,
  modelName,
  type Models,
  type Snapshot,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { RejectedSummary, summarizeWithModel } from '@threadkeep/summarize';
import { latestCompaction } from '@threadkeep/transcript';
import { untilAborted, withDeadline } from '@threadkeep/util';
import { carryOver } from './carry-over.js';
import { plannedSelection, readDecision, type Selection, selectionFor, unchangedSummary } from './decision.js';
import { stackToLog } from './provider-errors.js';
import { MessageCopies } from './provider-view.js';
import type { Settings } from './settings.js';
import { SummaryInput, type SummaryRequest, type SummaryTask } from './summary-input.js';

const LONGEST_REPLY_CHARS = 300;
/** A model that declines, or that goes on chatting. */
const REPLY =
  /\bI(?:['’]m| am) (?:sorry|unable|not able)|\bI (?:can['’]?t|cannot|won['’]t)\b|\b(?:can|may) I (?:help|assist)\b/i;

/** The summariser of `default` mode: one call, unless the history is larger than the model's window. */
export const plainProvider: CompactionProvider = {
  id: 'default',
  label: 'One plain summary by the model',
  summarize: (params) =>
    summarizeWithModel(params, async (stage) => {
      const text = await stage.ask();
      if (text.length > LONGEST_REPLY_CHARS || !REPLY.test(text)) return text;
      throw new ThreadkeepError('SUMMARY_FAILED', 'The model replied instead of summarising.');
    }),
};

/** The id of the provider that has a role. Of several, the last one registered has it. */
export const providerWithRole = (host: Host, role: CompactionProvider['role']): string | undefined =>
  [...host.registered('compactionProviders').values()].findLast((provider) => provider.role === role)?.id;

/** A provider with one model, and how it has done for this session. */
interface Summarizer {
  provider: string;
  model?: ModelInfo;
  health: {
    /** For how many compactions in a row its model wrote nothing usable. It is stored with each compaction. */
    timesRejected: number;
    /** How it failed in the last attempt at this compaction. */
    earlierError?: unknown;
    /** How it failed in this attempt. */
    error?: unknown;
  };
}

/** What a summariser answered, checked. */
interface Answer extends Pick<CompactionResult, 'provider' | 'summarizedBy' | 'degraded' | 'rejected'> {
  selection: Selection;
  /** Absent if the provider left it to the built-in one. */
  summary?: string;
  /** What the provider wrote or stored may come from the messages that stay. */
  hasReadKept?: boolean;
}

/** A compaction that may be committed. */
export type Summary = Answer & { summary: string };

/** What earlier attempts at a compaction mean for this one. */
export interface Retry {
  /** How the last attempt failed. */
  lastFailure?: unknown;
  /** The others have just failed and a turn is waiting, so only the last resort is asked. */
  onlyLastResort?: boolean;
}

const describeFailure = ({ provider, health }: Summarizer): string =>
  `Compaction provider "${provider}" failed: ${messageOf(health.error).replace(/\.?$/, '.')}`;

/** The error, fit to be remembered for hours. Its cause or an SDK's fields may hold a whole request with its files. */
export function withoutRequest(error: unknown): Error {
  const kept = isThreadkeepError(error) ? error : new Error(messageOf(error));
  delete kept.cause;
  // Until the stack is turned into text, it keeps the objects of all its callers alive.
  kept.stack = String(kept.stack);
  return kept;
}

/** No summariser gave a summary. */
class AllFailed extends ThreadkeepError {
  constructor(readonly summarizers: readonly Summarizer[]) {
    super('COMPACTION_FAILED', summarizers.map(describeFailure).join(' '), {
      retryable: summarizers.some(({ health }) => isRetryable(health.error)),
    });
  }
}

const failedIn = (failure: unknown): readonly Summarizer[] => (failure instanceof AllFailed ? failure.summarizers : []);

/** The first one whose model answered, but with nothing usable. */
const firstUnusable = (failure: unknown): Summarizer | undefined =>
  failedIn(failure).find(({ model, health }) => model && isThreadkeepError(health.error, 'SUMMARY_FAILED'));

const draftIn = (error: unknown): string | undefined => (error instanceof RejectedSummary ? error.draft : undefined);

const isAbort = (error: unknown): boolean =>
  error instanceof Error &&
  (['AbortError', 'TimeoutError'].includes(error.name) || isThreadkeepError(error, 'TIMEOUT'));

/** Whether a model has shown that it cannot do better, so that a later attempt would only waste more calls. */
function isHopeless(failure: AllFailed): boolean {
  const health = firstUnusable(failure)?.health;
  if (!health || failure.retryable) return false;
  return (
    health.timesRejected > 0 || health.earlierError instanceof RejectedSummary || draftIn(health.error) !== undefined
  );
}

/** The chosen provider, then the built-in one with each model. With no model, the last resort is the built-in one. */
function listSummarizers(task: SummaryTask, builtIn: string, lastFailure: unknown): Summarizer[] {
  const { host, settings, request, readers: models } = task;
  const { rejected } = (latestCompaction(request.session.branch)?.details ?? {}) as Partial<CompactionResult>;
  const summarizer = (provider: string, model?: ModelInfo): Summarizer => {
    const name = model && modelName(model);
    const earlier = failedIn(lastFailure).find(
      (each) => each.provider === provider && (each.model && modelName(each.model)) === name,
    );
    const timesRejected = rejected && rejected.model === name ? rejected.times : 0;
    return { provider, model, health: { timesRejected, earlierError: earlier?.health.error } };
  };
  if (request.provider) return [summarizer(request.provider, models[0])];
  const chosen = settings.provider && settings.provider !== builtIn ? [summarizer(settings.provider, models[0])] : [];
  if (models.length === 0) return [...chosen, summarizer(providerWithRole(host, 'lastResort') ?? builtIn)];
  return [...chosen, ...models.map((model) => summarizer(builtIn, model))];
}

/** It never resolves with an empty summary, nor with an answer that is over the budget. */
async function ask(task: SummaryTask, input: SummaryInput, summarizer: Summarizer): Promise<Answer> {
  const provider = task.host.registered('compactionProviders').get(summarizer.provider);
  if (!provider) throw new Error('no plugin registers it.');
  const copies = new MessageCopies();
  const params = input.paramsFor(summarizer, summarizer.health.timesRejected > 0, copies);
  const returned: unknown = await untilAborted(provider.summarize(params), task.signal);
  const author = { provider: provider.id, degraded: false };
  if (typeof returned === 'string')
    return { ...author, selection: input.selection, summary: await input.finish(returned) };

  const decision = readDecision(returned, copies);
  const selection = selectionFor(provider.id, decision, input, task.host.use('tokenizer'));
  const { summary: text, state, pin } = decision;
  const answer = { ...author, selection, hasReadKept: text !== undefined || state !== undefined || pin !== undefined };
  // The appendix must speak of what really leaves, and leave room for the pins, so the input is made anew.
  if (text !== undefined) return { ...answer, summary: await (await SummaryInput.of(task, selection)).finish(text) };
  return selection.plan.leaving.length > 0
    ? answer
    : { ...answer, summary: unchangedSummary(selection, params.countTokens) };
}

async function askInOrder(task: SummaryTask, selection: Selection, retry: Retry = {}): Promise<Answer> {
  const { host, request, signal } = task;
  const lastResort = request.provider ? undefined : providerWithRole(host, 'lastResort');
  if (lastResort && retry.onlyLastResort) return degrade(task, selection, lastResort, retry.lastFailure);

  const input = await SummaryInput.of(task, selection);
  const summarizers = listSummarizers(task, input.plan.builtIn, retry.lastFailure);
  const warn = (text: string): void => host.log.warn({ sessionKey: request.session.key }, text);
  for (const [index, summarizer] of summarizers.entries()) {
    try {
      return await ask(task, input, summarizer);
    } catch (error) {
      if (signal.aborted || isAbort(error)) throw error;
      summarizer.health.error = withoutRequest(error);
      const next = summarizers[index + 1];
      const stack = stackToLog(host, error);
      if (next) warn(`${describeFailure(summarizer)} Trying "${next.provider}".${stack}`);
      else if (stack) warn(describeFailure(summarizer) + stack);
    }
  }
  const failure = new AllFailed(summarizers);
  if (!lastResort || !isHopeless(failure)) throw failure;
  const answer = await degrade(task, selection, lastResort, failure);
  if (answer.rejected?.times === 1) warn(`${failure.message} Using the model-free summary.`);
  return answer;
}

/** The last resort's summary, in place of one that failed. It takes in what a weak model did manage to write. */
async function degrade(task: SummaryTask, selection: Selection, provider: string, failure: unknown): Promise<Answer> {
  const { model, health } = firstUnusable(failure) ?? {};
  const draft = draftIn(health?.error);
  const previousSummary = [selection.plan.previousSummary, draft && `## Notes\n${draft}`].filter(Boolean).join('\n\n');
  const plan = { ...selection.plan, previousSummary: previousSummary || undefined };
  const answer = await askInOrder(
    { ...task, readers: [], request: { ...task.request, provider } },
    { ...selection, plan },
  );
  return {
    ...answer,
    degraded: true,
    rejected: model && health && { model: modelName(model), times: health.timesRejected + 1 },
  };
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

/** Has a provider decide the compaction and write its summary, within the time limit. */
export function summarize(host: Host, settings: Settings, request: SummaryRequest & Retry): Promise<Summary> {
  const { session, provider, onlyLastResort } = request;
  const deadline = { ms: settings.timeoutSeconds * 1000, what: 'Summarising', signal: request.signal };
  return withDeadline(deadline, async (signal) => {
    const service = (settings.model ? undefined : request.models) ?? request.route?.models ?? host.find('models');
    const needsNoModel = onlyLastResort || (provider && provider === providerWithRole(host, 'lastResort'));
    const readers = needsNoModel ? [] : await summaryModels(service, settings, session);
    const builtIn = providerWithRole(host, 'builtIn') ?? plainProvider.id;
    const task = { host, settings, request, signal, builtIn, service, readers };
    const planned = plannedSelection(session.branch, request.plan, host.use('tokenizer').countText);
    const { selection, ...written } = await decideAndWrite(task, planned, request);
    const carried = await carryOver(host, request, selection, written.summary);
    return { ...written, selection: { ...selection, carried } };
  });
}

async function decideAndWrite(task: SummaryTask, planned: Selection, retry: Retry): Promise<Summary> {
  const { settings, request } = task;
  const answer = await askInOrder(task, planned, retry);
  if (answer.summary !== undefined) return { ...answer, summary: answer.summary };

  // The provider chose what leaves, and left the summary to the built-in one.
  const unchosen = { provider: undefined };
  const rest = { ...task, settings: { ...settings, ...unchosen }, request: { ...request, ...unchosen } };
  const { summary, provider: summarizedBy, degraded, rejected } = await askInOrder(rest, answer.selection, retry);
  if (summary === undefined) throw new ThreadkeepError('COMPACTION_FAILED', `"${summarizedBy}" wrote no summary.`);
  return { ...answer, summary, summarizedBy, degraded, rejected };
}
