import {
  type CompactionResult,
  type Host,
  messageOf,
  type Models,
  type Route,
  type Session,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { untilAborted } from '@threadkeep/util';
import { commitCompaction, type PlannedCompaction, rotateToSuccessor, stillApplies } from './commit.js';
import type { Settings } from './settings.js';
import { summarize, type Summary } from './summarize.js';

/** A compaction to carry out. */
export interface CompactionRequest extends PlannedCompaction {
  route: Route;
  models?: Models;
  instructions?: string;
  signal?: AbortSignal;
  degraded?: boolean;
  /** Told once, when the summary is committed. */
  onCommit?(result: CompactionResult, session: Session): unknown;
}

/** One compaction under way. Its summary is written outside the lane, and is only a candidate until committed in it. */
export class Compaction {
  readonly #hurry = new AbortController();
  readonly #cancel = new AbortController();
  readonly #candidate: Promise<Summary>;
  #result?: CompactionResult;

  constructor(
    private readonly host: Host,
    private readonly settings: Settings,
    readonly request: CompactionRequest,
    shutdown: AbortSignal,
  ) {
    const { reason, route, session, degraded, models } = request;
    const signal = AbortSignal.any([shutdown, this.#cancel.signal, ...(request.signal ? [request.signal] : [])]);
    const pending = {
      reason,
      route,
      session,
      models,
      leaving: request.plan.leaving,
      signal,
      hurry: this.#hurry.signal,
    };
    this.#candidate = (async () => {
      // The turn that started this finishes first.
      await new Promise(setImmediate);
      signal.throwIfAborted();
      const refusal = degraded ? undefined : await untilAborted(host.call('beforeCompact', pending), signal);
      if (refusal?.veto) throw new ThreadkeepError('COMPACTION_VETOED', `Compaction was refused: ${refusal.veto}`);
      return summarize(host, settings, { ...request, signal });
    })();
  }

  cancel(): void {
    this.#cancel.abort(new ThreadkeepError('CANCELLED', 'The session changed, so its compaction was dropped.'));
  }

  /** Waits for the summary, then for the lane. Undefined if the session has moved on meanwhile. */
  async finish(): Promise<CompactionResult | undefined> {
    const summary = await this.#candidate;
    return this.host.hold(this.request.session.key, (session) => this.#commit(summary, session));
  }

  /** For a turn that holds the lane and cannot go on: it waits for the summary and commits it itself. */
  async finishHeld(session: Session, signal: AbortSignal): Promise<CompactionResult | undefined> {
    this.#hurry.abort();
    return this.#commit(await untilAborted(this.#candidate, signal), session);
  }

  async #commit(summary: Summary, session: Session): Promise<CompactionResult | undefined> {
    if (this.#result || !stillApplies(this.request, session)) return this.#result;
    // It may have been replaced while it waited for the lane, and would make its replacement stale.
    this.#cancel.signal.throwIfAborted();
    const result = await commitCompaction(this.request, summary, session, this.host.use('tokenizer'));
    this.#result = result;
    if (this.settings.truncateAfterCompaction) {
      // The compaction stands without this, and the next one tries again.
      await rotateToSuccessor(session, this.request.route).catch((error: unknown) =>
        this.host.log.warn(`Could not start a successor transcript: ${messageOf(error)}`),
      );
    }
    this.host.emit({ type: 'compacted', sessionKey: session.key, result });
    await this.request.onCommit?.(result, session);
    return result;
  }
}

/** The compactions under way: at most one for each session. */
export class Compactions {
  readonly #running = new Map<string, Compaction>();

  constructor(
    private readonly host: Host,
    private readonly settings: Settings,
  ) {}

  /** The session's compaction, unless a reset or another compaction has overtaken it. */
  current(session: Session): Compaction | undefined {
    const compaction = this.#running.get(session.key);
    if (!compaction || stillApplies(compaction.request, session)) return compaction;
    compaction.cancel();
    return undefined;
  }

  cancel(key: string): void {
    this.#running.get(key)?.cancel();
  }

  /** Starts a compaction in place of the session's current one. `done` needs no handler. */
  start(request: CompactionRequest): { compaction: Compaction; done: Promise<CompactionResult | undefined> } {
    const { key } = request.session;
    this.cancel(key);
    let started!: ReturnType<Compactions['start']>;
    this.host.background('Compaction', async (shutdown) => {
      const compaction = new Compaction(this.host, this.settings, request, shutdown);
      this.#running.set(key, compaction);
      started = { compaction, done: compaction.finish() };
      await started.done.catch((error: unknown) =>
        this.host.emit({ type: 'compactionFailed', sessionKey: key, reason: messageOf(error) }),
      );
      if (this.#running.get(key) === compaction) this.#running.delete(key);
    });
    return started;
  }
}
