import { isBlamed } from '@threadkeep/formats';
import {
  type EntryDraft,
  type Exchange,
  type HookResult,
  isModelError,
  isRetryable,
  isThreadkeepError,
  messageOf,
  type ModelError,
  modelName,
  type ModelRequest,
  PromptTooLarge,
  ThreadkeepError,
  type View,
  type ViewPlan,
} from '@threadkeep/sdk';
import {
  type CompactionPlan,
  type CompactionTarget,
  countMessages,
  history,
  outgoingMessages,
  planCompaction,
  trimsIn,
} from '@threadkeep/transcript';
import { compactionEntries, place, type Trigger } from './commit.js';
import { type CompactionJob, type JobRequest, LONGEST_WAIT_MS } from './job.js';
import type { CompactionParts } from './jobs.js';
import { promptSize } from './measure.js';
import { announceLeftOut, announceStart, announceWait } from './notices.js';
import {
  describeDeadEnd,
  describeWindow,
  isTemporary,
  MAX_COMPACTIONS,
  MESSAGE_LEFT_OUT,
  type Overflow,
  overflowError,
  overflowTarget,
  planRoom,
} from './overflow.js';
import { providerWithRole, summarize } from './summarizers.js';

const LONG_WAIT_MS = 15_000;

/**
 * - `earlier`: a summary from before this call has been committed.
 * - `tried`: a new compaction was made, or could not gain anything. The prompt is measured again.
 * - `late`: the summary is still being written.
 * - `nothing`: nothing is left to summarise.
 */
type Outcome = 'earlier' | 'tried' | 'late' | 'nothing';

/** The remedy is named after the last message, so that its count starts again when the turn has made progress. */
const compactionRemedy = ({ session }: Exchange): string =>
  `compaction after ${session.branch.findLast((entry) => entry.type === 'message')?.id}`;

function isMostlyLastMessage({ messages }: ModelRequest): boolean {
  const last = messages.at(-1);
  return last?.role === 'user' && JSON.stringify(last).length > JSON.stringify(messages).length / 2;
}

/** No summariser is at fault, and the next try keeps less or starts anew. */
const isFruitless = (error: unknown): boolean =>
  isThreadkeepError(error, 'NOTHING_TO_GAIN') || isThreadkeepError(error, 'CANCELLED');

/** Makes room for a prompt that does not fit: first through the view, then by a summary or a temporary one. */
export class OverflowRecovery {
  constructor(private readonly parts: CompactionParts) {}

  /** The `planView` tap. It shortens oversized results, and withholds messages that can never fit. */
  async planView(view: View, exchange: Exchange): Promise<ViewPlan | undefined> {
    const overflow = await this.#overflowOf(exchange, view.failure, view.tooLarge);
    if (!overflow) return undefined;
    const progress = isTemporary(overflow) ? 'none' : this.parts.jobs.progress(exchange.session);
    const isComing = progress === 'ready' || (progress === 'writing' && !exchange.standIn);
    const canCompact =
      isComing || this.#plan(exchange.standIn ?? exchange.session, overflowTarget(overflow, 0)) !== undefined;
    const plan = planRoom(view.entries, overflow, canCompact);
    if (plan?.remedy === MESSAGE_LEFT_OUT) announceLeftOut(exchange);
    return plan;
  }

  /** The `recoverContext` tap, for an overflow that the view did not cure. */
  async recover(error: unknown, exchange: Exchange): Promise<HookResult<'recoverContext'> | undefined> {
    const tooLarge = error instanceof PromptTooLarge ? error.request : undefined;
    const overflow = await this.#overflowOf(exchange, isModelError(error) ? error : undefined, tooLarge);
    if (!overflow) return undefined;
    const notice = setTimeout(() => announceWait(exchange), LONG_WAIT_MS);
    try {
      return await this.#compact(exchange, overflow);
    } catch (failure) {
      return { error: isRetryable(failure) ? failure : overflowError(overflow, messageOf(failure)) };
    } finally {
      clearTimeout(notice);
    }
  }

  async #overflowOf(exchange: Exchange, failure?: ModelError, tooLarge?: ModelRequest): Promise<Overflow | undefined> {
    const { session, standIn, remedies } = exchange;
    const refusal = failure?.kind === 'overflow' ? failure : undefined;
    const request = refusal ? exchange.request : tooLarge;
    if (!request) return undefined;
    // A refusal may have taught the models plugin the true window. It does not know a caller's own model.
    const models = refusal && (exchange.models ?? this.parts.host.find('models'));
    const model = await models?.resolve(modelName(request.model), session.row).catch(() => undefined);
    const remedy = compactionRemedy(exchange);
    return {
      measured: this.parts.meter.prepared(standIn ?? session, { ...request, model: model ?? request.model }),
      refusal: refusal?.message,
      isAboutMessage: isBlamed(refusal, 'bytes') && isMostlyLastMessage(request),
      isPassing: exchange.ownModel !== undefined,
      compactions: remedies.filter((name) => name === remedy).length,
      endsInRequest: history(session.branch).findLast(({ role }) => role !== 'compactionSummary')?.role === 'user',
    };
  }

  #plan({ branch }: Pick<Exchange['session'], 'branch'>, target: CompactionTarget): CompactionPlan | undefined {
    return planCompaction(branch, target, this.parts.host.use('tokenizer'));
  }

  /** The tokens that the view has taken off the failed request. */
  #savedByView({ session: { branch } }: Exchange, { measured }: Overflow): number {
    if (branch.slice(-1).flatMap(trimsIn).length === 0) return 0;
    const shown = countMessages(outgoingMessages(branch), this.parts.host.use('tokenizer'));
    return Math.max(0, measured.messageTokens - shown);
  }

  async #compact(exchange: Exchange, overflow: Overflow): Promise<HookResult<'recoverContext'>> {
    if (overflow.compactions >= MAX_COMPACTIONS) throw new Error(describeDeadEnd(overflow));
    const remedy = compactionRemedy(exchange);
    const saved = this.#savedByView(exchange, overflow);
    const target = overflowTarget(overflow, saved);
    const outcome = isTemporary(overflow) ? 'late' : await this.#storeSummary(exchange, overflow, target);
    if (outcome === 'earlier') return { remedy: 'a summary that was started earlier' };
    const standIn = outcome === 'late' ? await this.#writeStandIn(exchange, overflow, target) : undefined;
    if (outcome !== 'tried' && !standIn && saved === 0) throw new Error(describeDeadEnd(overflow));
    return { remedy, standIn };
  }

  /** A model-free compaction that is never stored. One exchange uses it, when it cannot have the real one. */
  async #writeStandIn(
    exchange: Exchange,
    overflow: Overflow,
    target: CompactionTarget,
  ): Promise<EntryDraft[] | undefined> {
    const { host, settings } = this.parts;
    const { route, signal, standIn: session = exchange.session.snapshot() } = exchange;
    const plan = this.#plan(session, target);
    if (!plan) return undefined;
    const provider = providerWithRole(host, 'lastResort');
    if (!provider)
      throw new Error(
        `The prompt does not fit ${describeWindow(overflow.measured)}, and no provider summarises without a model.`,
      );
    const { toolNames } = overflow.measured;
    const request = { session, route, plan, signal, toolNames, provider, reason: 'overflow' } as const;
    const placed = place(await summarize(host, settings, request), request, session);
    const trigger = { reason: 'overflow', tokensBefore: 0, overhead: 0 } as const;
    return compactionEntries(placed, trigger, session.branch, host.use('tokenizer')).drafts;
  }

  /** Gets a stored compaction within the time that the exchange may wait. If the summarisers fail, the last resort writes it. */
  async #storeSummary(exchange: Exchange, { measured }: Overflow, target: CompactionTarget): Promise<Outcome> {
    const { host, jobs } = this.parts;
    const { session, route, signal, models } = exchange;
    const { overhead, toolNames } = measured;
    const trigger: Trigger = { reason: 'overflow', tokensBefore: promptSize(measured), overhead, listener: exchange };
    if (jobs.progress(session) === 'ready') {
      await jobs.commitReady(exchange, trigger);
      return 'earlier';
    }

    const plan = this.#plan(session, target);
    const request = plan && { route, models, session: session.snapshot(), plan, trigger, signal, toolNames };
    try {
      return await this.#waitForSummary(exchange, trigger, request);
    } catch (failure) {
      if (isFruitless(failure) && !signal.aborted) return 'tried';
      if (!request) return 'nothing';
      if (!providerWithRole(host, 'lastResort') || signal.aborted || isThreadkeepError(failure, 'COMPACTION_VETOED')) {
        const reason = `The prompt does not fit ${describeWindow(measured)}. ${messageOf(failure)}`;
        throw new ThreadkeepError('CONTEXT_OVERFLOW', reason, { retryable: isRetryable(failure) });
      }
      host.log.warn({ sessionKey: session.key }, `${messageOf(failure)} Using the model-free summary.`);
      const job = jobs.start({ ...request, lastFailure: failure, onlyLastResort: true });
      await job.finishHeld(session, signal, Infinity).catch((error: unknown) => {
        if (!isFruitless(error)) throw error;
      });
      return 'tried';
    }
  }

  async #waitForSummary(exchange: Exchange, trigger: Trigger, request: JobRequest | undefined): Promise<Outcome> {
    const { host, settings, jobs } = this.parts;
    const { session, signal, remediesMs } = exchange;
    // Without a last resort there can be no temporary summary, so the exchange has no choice but to wait.
    const waitMs = providerWithRole(host, 'lastResort') ? LONGEST_WAIT_MS - remediesMs : Infinity;
    const isInTime = (job: CompactionJob): Promise<boolean> => job.finishHeld(session, signal, waitMs);
    const running = jobs.current(session);
    if (running) {
      running.makeDue(trigger, session.snapshot());
      return (await isInTime(running)) ? 'earlier' : 'late';
    }
    if (!request) return 'nothing';
    // Summarisers that were too slow for a turn and then failed do not get to make this turn wait too.
    const earlier = jobs.lastFailure(session.key);
    if (earlier?.wasOverdue) throw earlier.error;
    announceStart(settings, exchange);
    return (await isInTime(jobs.start(request))) ? 'tried' : 'late';
  }
}
