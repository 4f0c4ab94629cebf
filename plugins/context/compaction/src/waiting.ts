import { type Exchange, isRetryable, isThreadkeepError, messageOf } from '@threadkeep/sdk';
import { type CompactionTarget, planCompaction } from '@threadkeep/transcript';
import { type Compaction, type CompactionRequest, type Due, LONGEST_WAIT_MS } from './compaction.js';
import type { Reading } from './gauge.js';
import { announceEnd, announceStart } from './notices.js';
import type { Parts } from './parts.js';
import { promptSize } from './precheck.js';
import { hasModelFreeProvider } from './providers.js';
import { describeWindow, overflowError } from './shortfall.js';

/**
 * - `earlier`: a summary from before this call has been committed.
 * - `tried`: a new compaction was made, or could not gain anything. The prompt is measured again.
 * - `late`: the summary is still being written.
 * - `nothing`: nothing is left to summarise.
 */
type Outcome = 'earlier' | 'tried' | 'late' | 'nothing';

/** Gets a stored compaction for an exchange that cannot go on without one, within the time that it may wait. */
export class SummaryWait {
  /** The time that each exchange has waited, by its list of remedies. */
  readonly #waitedMs = new WeakMap<Exchange['remedies'], number>();

  constructor(private readonly parts: Parts) {}

  async compact(exchange: Exchange, reading: Reading, target: CompactionTarget): Promise<Outcome> {
    const { host, compactions, settings } = this.parts;
    const { session, route, signal, models } = exchange;
    const { overhead, toolNames } = reading;
    const due: Due = {
      reason: 'overflow',
      tokensBefore: promptSize(reading),
      overhead,
      onCommit: (result, held) => announceEnd(settings, exchange, result, held),
    };
    if (compactions.hasSummary(session)) {
      await compactions.landSummary(exchange, due);
      return 'earlier';
    }

    const plan = planCompaction(session.branch, target, host.use('tokenizer'));
    const request = plan && { route, models, session: session.snapshot(), plan, due, signal, toolNames };
    try {
      return await this.#summarise(exchange, due, request);
    } catch (failure) {
      if (isFruitless(failure) && !signal.aborted) return 'tried';
      if (!request) return 'nothing';
      await this.#degrade(exchange, reading, { ...request, after: { failure } });
      return 'tried';
    }
  }

  async #summarise(exchange: Exchange, due: Due, request: CompactionRequest | undefined): Promise<Outcome> {
    const { compactions, settings } = this.parts;
    const { session } = exchange;
    const running = compactions.current(session);
    if (running) {
      running.makeDue(due, session.snapshot());
      return (await this.#waitFor(running, exchange)) ? 'earlier' : 'late';
    }
    if (!request) return 'nothing';
    // A summariser that failed after turns had stopped waiting for it does not get to start that over.
    const earlier = compactions.lastFailure(session.key);
    if (earlier?.wasOverdue) throw earlier.error;
    announceStart(settings, exchange);
    return (await this.#waitFor(compactions.start(request).compaction, exchange)) ? 'tried' : 'late';
  }

  /** False if the exchange has waited as long as it may. Without the model-free provider it has no choice but to wait. */
  async #waitFor(compaction: Compaction, { session, signal, remedies }: Exchange): Promise<boolean> {
    const waitedMs = this.#waitedMs.get(remedies) ?? 0;
    const waitMs = hasModelFreeProvider(this.parts.host) ? LONGEST_WAIT_MS - waitedMs : Infinity;
    const start = performance.now();
    try {
      return await compaction.finishHeld(session, signal, waitMs);
    } finally {
      this.#waitedMs.set(remedies, waitedMs + performance.now() - start);
    }
  }

  /** Stores the model-free summary in place of one that failed. If it cannot, a retryable failure stays retryable. */
  async #degrade({ session, signal }: Exchange, reading: Reading, request: CompactionRequest): Promise<void> {
    const { host, compactions } = this.parts;
    const failure = request.after?.failure;
    if (!hasModelFreeProvider(host) || signal.aborted || isThreadkeepError(failure, 'COMPACTION_VETOED')) {
      throw overflowError(`The prompt does not fit ${describeWindow(reading)}. ${messageOf(failure)}`, {
        retryable: isRetryable(failure),
      });
    }
    host.log.warn({ sessionKey: session.key }, `${messageOf(failure)} Using the model-free summary.`);
    try {
      await compactions.start(request).compaction.finishHeld(session, signal, Infinity);
    } catch (error) {
      if (!isFruitless(error)) throw error;
    }
  }
}

/** No summariser is at fault, and the next try keeps less or starts anew. */
function isFruitless(error: unknown): boolean {
  return isThreadkeepError(error, 'NOTHING_TO_GAIN') || isThreadkeepError(error, 'CANCELLED');
}
