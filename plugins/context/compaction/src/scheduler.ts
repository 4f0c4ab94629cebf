import {
  type Branch,
  type Exchange,
  isThreadkeepError,
  messageOf,
  type ModelRequest,
  type Session,
  type Settlement,
  type Tokenizer,
} from '@threadkeep/sdk';
import {
  carriedBy,
  type CompactionPlan,
  countMessages,
  entryMessage,
  history,
  isUserEntry,
  planCompaction,
  sinceLastRewrite,
} from '@threadkeep/transcript';
import { sumOf } from '@threadkeep/util';
import type { Trigger } from './commit.js';
import type { CompactionParts } from './jobs.js';
import { rewindsEveryTurn } from './last-requests.js';
import { isMidTurn, type Measurement, promptSize, targetFor } from './measure.js';
import { type Action, nextAction, type SchedulerState } from './next-action.js';
import { announceFailure, announceStart } from './notices.js';
import { stateFor } from './pins.js';
import { stackToLog } from './provider-errors.js';
import { MessageCopies, ProviderView } from './provider-view.js';

/** About how long a summary takes. */
const LEAD_MS = 60_000;
/** An early summary must free this much of what a new one would. */
const LEAST_SHARE_FREED = 2 / 3;

/** The tokens that the last minute added, or the last two turns if they began earlier. The largest message is left out, since one paste is no pace. */
function recentGrowth(branch: Branch, now: number, tokenizer: Tokenizer): number {
  const requests = branch.flatMap((entry, index) => (isUserEntry(entry) ? [index] : []));
  const lastOld = branch.findLastIndex((entry) => Date.parse(entry.timestamp) < now - LEAD_MS);
  const recent = branch.slice(Math.min(requests.at(-2) ?? 0, lastOld + 1));
  const sizes = history(recent.filter((entry) => entry.type !== 'compaction')).map(tokenizer.countMessage);
  return sumOf(sizes.sort((a, b) => b - a).slice(1), Number);
}

const fits = (measured: Measurement): boolean => promptSize(measured) <= measured.budget.promptLimit;

const hasAnswer = (branch: Branch): boolean =>
  sinceLastRewrite(branch).some((entry) => entry.type === 'message' && entry.message.role === 'assistant');

/** Before each request and after each answer, reads a session's state and does what `nextAction` says. */
export class CompactionScheduler {
  /** Kept from call to call, since copying the whole context before each request would slow every turn. */
  readonly #copies = new MessageCopies();

  constructor(private readonly parts: CompactionParts) {}

  /** A ready summary is committed first, or the request's new part would be paid for twice. A long tool loop also starts one. */
  async beforeRequest(exchange: Exchange, request: ModelRequest): Promise<void> {
    const { session, standIn, ownModel } = exchange;
    const isInLoop = isMidTurn(session);
    if (ownModel || (isInLoop && !this.parts.settings.midTurnPrecheck.enabled)) return;
    // Before a turn's first request there is only a ready summary to commit.
    if (!isInLoop && this.parts.jobs.progress(session) !== 'ready') return;
    const measured = this.parts.meter.unprepared(standIn ?? session, request);
    // Right after a compaction there is no request to extend.
    const isJustCompacted = session.branch.findLast(entryMessage)?.type === 'compaction';
    // A prompt that does not fit is left to the overflow's remedies, which first try to do without a summary.
    const mayStart = isInLoop && fits(measured) && !standIn && !isJustCompacted;
    await this.#step(exchange, measured, { mayStart, usesStandIn: standIn !== undefined });
  }

  async afterAnswer(exchange: Exchange, { status, usage }: Settlement): Promise<void> {
    const { session, request: sent, ownModel, standIn } = exchange;
    if (status !== 'answered' || !sent) return;
    const request = { ...sent, model: ownModel ?? sent.model };
    const measured = this.parts.meter.since(session, request, usage);
    // What was reported for a stand-in, or by another model, says nothing about the stored context.
    if (standIn || ownModel) measured.size = { tokens: measured.overhead + measured.messageTokens, estimated: true };
    const action = await this.#step(exchange, measured, { mayStart: true });
    if (action.type === 'commit')
      await this.#step(exchange, this.parts.meter.since(session, request), { mayStart: true });
    // A summary that this request could not wait for would be lost with a process that is stopped now.
    const late = standIn && action.type !== 'start' && this.parts.jobs.current(session);
    if (late) await this.parts.claims.claim(exchange, () => late.done);
  }

  async #step(
    exchange: Exchange,
    measured: Measurement,
    moment: { mayStart: boolean; usesStandIn?: boolean },
  ): Promise<Action> {
    const { settings, jobs } = this.parts;
    const { session } = exchange;
    const action = nextAction(this.#stateOf(exchange, measured, moment));
    const running = jobs.current(session);
    const { size, overhead } = measured;
    const trigger: Trigger = { reason: 'threshold', tokensBefore: size.tokens, overhead, listener: exchange };
    if (action.type === 'rest') jobs.forgetFailure(session.key);
    if (action.type === 'start') await this.#start(exchange, measured, action, trigger);
    if (action.type === 'commit') {
      if (!running?.isDue) announceStart(settings, exchange);
      await jobs.commitReady(exchange, trigger);
    }
    if (action.type === 'commitWhenWritten' && running && !running.isDue) {
      announceStart(settings, exchange);
      running.makeDue(trigger, session.snapshot());
    }
    return action;
  }

  #stateOf(
    exchange: Exchange,
    measured: Measurement,
    { mayStart, usesStandIn = false }: { mayStart: boolean; usesStandIn?: boolean },
  ): SchedulerState {
    const { host, jobs, claims } = this.parts;
    const { session, wantsSummary } = exchange;
    const tokenizer = host.use('tokenizer');
    return {
      // A ready summary is the cheapest cure for a prompt that is too large by our own count alone.
      size: fits(measured) ? measured.size.tokens - exchange.spareTokens : promptSize(measured),
      threshold: measured.budget.threshold,
      tail: measured.budget.keepRecentTokens,
      // The context may be smaller than a tail, so unless told otherwise at most half of it is kept.
      requestedTail: typeof wantsSummary === 'object' ? wantsSummary.keepTokens : measured.messageTokens / 2,
      summary: jobs.progress(session),
      isAwaited: usesStandIn || jobs.current(session)?.isRequested === true,
      mayStart,
      isPaused: jobs.isPaused(session.key) || claims.isTakenElsewhere(session),
      hasAnswer: () => hasAnswer(session.branch),
      isOutgrown: () => this.#isOutgrown(session, measured),
      isRequested: () => this.#isRequested(exchange, measured),
      rewindsEveryTurn: () => rewindsEveryTurn(session),
      growth: () => recentGrowth(session.branch, host.clock.now(), tokenizer),
      lastStep: () => countMessages(history(session.branch).slice(-2), tokenizer),
    };
  }

  /** The plan that keeps `share` of the usual tail. Tool results that the model has yet to read always stay. */
  #plan(session: Session, measured: Measurement, share: number): CompactionPlan | undefined {
    const target = targetFor(measured, measured.size.tokens);
    const lastBlockTokens = isMidTurn(session) ? Infinity : 0;
    const sizes = { ...target, keepTokens: target.keepTokens * share, lastBlockTokens };
    return planCompaction(session.branch, sizes, this.parts.host.use('tokenizer'));
  }

  /** Each compaction costs the whole cache, so committing one that frees little is dearer than writing another summary. */
  #isOutgrown(session: Session, measured: Measurement): boolean {
    const kept = this.parts.jobs.keptByEarlySummary(session);
    const fresh = kept && this.#plan(session, measured, 1);
    if (!kept || !fresh) return false;
    const freed = (keptTokens: number): number => measured.messageTokens - keptTokens - measured.budget.summaryTokens;
    const keptTokens = countMessages(kept, this.parts.host.use('tokenizer'));
    return keptTokens > fresh.keptTokens && freed(keptTokens) < freed(fresh.keptTokens) * LEAST_SHARE_FREED;
  }

  /** Whether a `planView` tap or the chosen provider asks for a compaction. They get at most one for each response. */
  #isRequested({ session, wantsSummary }: Exchange, measured: Measurement): boolean {
    const { host, settings, claims } = this.parts;
    const { key, branch } = session;
    if (claims.isTakenElsewhere(session)) return false;
    const provider = host.registered('compactionProviders').get(settings.provider ?? '');
    if (!(wantsSummary || provider?.isDue) || this.parts.jobs.isPaused(key, 'provider') || !hasAnswer(branch))
      return false;
    if (wantsSummary) return true;

    const view = new ProviderView(host, branch, measured.toolNames);
    try {
      const answer = provider?.isDue?.({
        messages: view.items.map(({ message }) => this.#copies.of(message)),
        state: stateFor(carriedBy(branch), provider.id),
        keptBudget: targetFor(measured, measured.size.tokens).maxTokens,
        ...view.counters(this.#copies),
      });
      if (typeof answer !== 'object' || !answer) return Boolean(answer);
      void Promise.resolve(answer).catch(() => {});
      throw new Error('It must return true or false, at once.');
    } catch (error) {
      host.log.warn(
        { sessionKey: key },
        `isDue of compaction provider "${provider?.id}" failed: ${messageOf(error)}${stackToLog(host, error)}`,
      );
      return false;
    }
  }

  async #start(
    exchange: Exchange,
    measured: Measurement,
    { why, tailShare }: Action & { type: 'start' },
    due: Trigger,
  ): Promise<void> {
    const { host, settings, jobs, claims } = this.parts;
    const { session, route, models } = exchange;
    const plan = this.#plan(session, measured, tailShare);
    if (!plan) return;
    // The user hears of the first try in a row. Nothing needed a requested compaction, so its failure is only logged.
    const isAnnounced = why !== 'requested' && !jobs.lastFailure(session.key);
    const triggers = { threshold: due, requested: { ...due, reason: 'provider' as const }, early: undefined };
    const request = {
      route,
      models,
      session: session.snapshot(),
      plan,
      trigger: triggers[why],
      // No other provider stands in for one that asked for the compaction itself.
      provider: why === 'requested' && !exchange.wantsSummary ? settings.provider : undefined,
      toolNames: measured.toolNames,
    };
    async function report(error: unknown): Promise<void> {
      if (isThreadkeepError(error, 'CANCELLED') || isThreadkeepError(error, 'NOTHING_TO_GAIN')) return;
      host.log.warn({ sessionKey: session.key }, `Compaction failed. ${messageOf(error)}`);
      if (isAnnounced && !isThreadkeepError(error, 'COMPACTION_VETOED'))
        await announceFailure(exchange, host.redact(messageOf(error)));
    }
    await claims.claim(exchange, () => {
      if (isAnnounced && why === 'threshold') announceStart(settings, exchange);
      const { done } = jobs.start(request);
      host.background('Compaction', () => done.catch(report));
      return done;
    });
  }
}
