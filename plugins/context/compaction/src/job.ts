import {
  type CompactionResult,
  type Host,
  type Route,
  type Session,
  type Snapshot,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { type CompactionPlan, countMessages, outgoingMessages, summaryMessage } from '@threadkeep/transcript';
import { untilAborted, within } from '@threadkeep/util';
import { withoutClaim } from './claims.js';
import { commitSummary, place, preparedEntry, stillApplies, type Trigger } from './commit.js';
import { stillMasked } from './provider-view.js';
import type { Settings } from './settings.js';
import { type Retry, summarize, type Summary } from './summarizers.js';
import type { SummaryRequest } from './summary-input.js';

/** How long a turn waits for summaries. With the time to write a stand-in, that stays under five seconds. */
export const LONGEST_WAIT_MS = 3500;

export interface JobRequest extends Omit<SummaryRequest, 'reason'>, Retry {
  route: Route;
  /** Absent for a summary that is written ahead of the threshold. */
  trigger?: Trigger;
}

/** One compaction under way. Its summary is written outside the lane, and is only a candidate until committed in it. */
export class CompactionJob {
  /** Whether a turn has stopped waiting for it. No other turn then waits. */
  isOverdue = false;
  /** Its outcome, once it is written and has had the lane. Undefined if it is not due yet, or the session has moved on. */
  readonly done: Promise<CompactionResult | undefined>;
  readonly #hurry = new AbortController();
  readonly #cancel = new AbortController();
  readonly #candidate: Promise<Summary>;
  #trigger?: Trigger;
  #summary?: Summary;
  #announced?: Promise<unknown>;
  #isStored = false;
  #result?: CompactionResult;

  constructor(
    private readonly host: Host,
    private readonly settings: Settings,
    readonly request: JobRequest,
    shutdown: AbortSignal,
  ) {
    this.#trigger = request.trigger;
    const signal = AbortSignal.any([shutdown, this.#cancel.signal, ...(request.signal ? [request.signal] : [])]);
    this.#candidate = this.#write(signal);
    this.done = this.#candidate.then((summary) =>
      host.hold(request.session.key, (held) => this.#commit(summary, held)),
    );
  }

  get isDue(): boolean {
    return this.#trigger !== undefined;
  }

  /** Whether the summary is ready to be committed. */
  get isWritten(): boolean {
    return this.#summary !== undefined;
  }

  /** Whether a provider or a `planView` tap asked for it, below the threshold. */
  get isRequested(): boolean {
    return this.#trigger?.reason === 'provider';
  }

  /** Whether it has yet to be committed, and no reset, rewind or other compaction has overtaken it. */
  appliesTo(session: Snapshot): boolean {
    return !this.#result && stillApplies(this.request, session, this.#summary);
  }

  /** Has a summary that was started early committed as soon as it is written. */
  makeDue(trigger: Trigger, session: Snapshot): void {
    if (this.#trigger) return;
    this.#trigger = trigger;
    this.#announced = this.#announce(session, this.request.plan);
  }

  cancel(): void {
    this.#cancel.abort(new ThreadkeepError('CANCELLED', 'The session changed, so its compaction was dropped.'));
  }

  /** For a turn that holds the lane: it waits up to `waitMs` and commits the summary itself. False if that was too short. */
  async finishHeld(session: Session, signal: AbortSignal, waitMs: number): Promise<boolean> {
    this.#hurry.abort();
    const patienceMs = this.isOverdue && waitMs < Infinity ? 0 : waitMs;
    const summary = await within(patienceMs, untilAborted(this.#candidate, signal));
    if (summary) await this.#commit(summary, session);
    else this.isOverdue = true;
    return summary !== undefined;
  }

  async #write(signal: AbortSignal): Promise<Summary> {
    const { host, settings, request } = this;
    const { trigger, route, session, plan, models, onlyLastResort } = request;
    // The turn that started this finishes first.
    await new Promise(setImmediate);
    signal.throwIfAborted();
    // If even an empty summary would free nothing, no model is paid to write one.
    if (!this.isRequested) this.#requireGain('', plan);
    const reason = trigger?.reason ?? 'threshold';
    const pending = { reason, route, session, models, leaving: plan.leaving, signal, hurry: this.#hurry.signal };
    const refusal = onlyLastResort ? undefined : await untilAborted(host.call('beforeCompact', pending), signal);
    if (refusal?.veto) throw new ThreadkeepError('COMPACTION_VETOED', `Compaction was refused: ${refusal.veto}`);
    if (trigger && !this.isRequested) await untilAborted(this.#announce(session, plan), signal);
    const summary = await summarize(host, settings, { ...request, reason, signal });
    host.emit({ type: 'summaryWritten', sessionKey: session.key });
    this.#requireGain(summary.summary, summary.selection.plan);
    this.#summary = summary;
    return summary;
  }

  /** Fails with `NOTHING_TO_GAIN` unless the summary is smaller than what it replaces. */
  #requireGain(summary: string, plan: CompactionPlan): void {
    const { session, trigger } = this.request;
    // A compaction for `maxActiveTranscriptBytes` shrinks the file, so it is made even if the context is small.
    if (trigger?.reason === 'bytes') return;
    const tokenizer = this.host.use('tokenizer');
    const replaced = countMessages(outgoingMessages(session.branch), tokenizer) - plan.keptTokens;
    if (tokenizer.countMessage(summaryMessage(summary)) >= replaced)
      throw new ThreadkeepError('NOTHING_TO_GAIN', 'A summary would not make the context smaller.');
  }

  #announce(session: Snapshot, plan: CompactionPlan): Promise<unknown> {
    const { route, models } = this.request;
    const leaving = stillMasked(plan.leaving, this.request.session.branch);
    return this.host.call('compactionDue', { route, session, leaving, models });
  }

  async #commit(summary: Summary, session: Session): Promise<CompactionResult | undefined> {
    if (this.#isStored || !this.appliesTo(session)) return this.#result;
    // It may have been replaced while it waited for the lane, and would make its replacement stale.
    this.#cancel.signal.throwIfAborted();
    const { plan } = summary.selection;
    // A requested compaction may only mask, so `compactionDue` waits until messages are known to leave.
    if (this.isRequested && plan.leaving.length > 0) this.#announced ??= this.#announce(session.snapshot(), plan);
    await this.#announced;
    const placed = place(summary, this.request, session);
    const { host, settings, request } = this;
    if (this.#trigger)
      this.#result = await commitSummary(host, settings, placed, this.#trigger, { session, route: request.route });
    else await session.commit({ append: [preparedEntry(placed)], patch: withoutClaim(session) });
    this.#isStored = true;
    return this.#result;
  }
}
