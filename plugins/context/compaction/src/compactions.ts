import {
  type Branch,
  type CompactionReason,
  type CompactionResult,
  type Exchange,
  type Host,
  isThreadkeepError,
  type Message,
  messageOf,
  type Session,
} from '@threadkeep/sdk';
import { type ContextItem, outgoingItems } from '@threadkeep/transcript';
import { isWithin } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import { Compaction, type CompactionRequest, type Due, land } from './compaction.js';
import type { LastRequests } from './last-requests.js';
import { firstKeptId } from './placement.js';
import { preparedSummary } from './prepared.js';
import type { Settings } from './settings.js';

const FIRST_PAUSE_MS = 30_000;
const LONGEST_PAUSE_MS = 15 * 60_000;
const REMEMBERED_FAILURES = 10_000;

/** How a session's last compaction failed. */
export interface Failure {
  error: unknown;
  at: number;
  /** The wait before the next try in the background. It doubles with each failure in a row. */
  pauseMs: number;
  /** A turn had already stopped waiting for it. */
  wasOverdue: boolean;
}

function splitAt(branch: Branch, firstKeptEntryId: string | undefined): { leaving: Message[]; kept: Message[] } {
  const first = branch.findIndex((entry) => entry.id === firstKeptEntryId);
  const keptEntries = new Set(first < 0 ? [] : branch.slice(first));
  const items = outgoingItems(branch);
  const isKept = ({ entry }: ContextItem): boolean => keptEntries.has(entry) && entry.type !== 'compaction';
  return {
    leaving: items.filter((item) => !isKept(item)).map(({ message }) => message),
    kept: items.filter(isKept).map(({ message }) => message),
  };
}

/** The compactions under way, at most one for each session, and those that failed. */
export class Compactions {
  readonly #running = new Map<string, Compaction>();
  readonly #failures = new LRUCache<string, Failure>({ max: REMEMBERED_FAILURES });
  /** Those that a provider asked for are counted apart, so that they never hold up one that is needed. */
  readonly #failedRequests = new LRUCache<string, Failure>({ max: REMEMBERED_FAILURES });

  constructor(
    private readonly host: Host,
    private readonly settings: Settings,
    private readonly lastRequests: LastRequests,
  ) {}

  /** The session's compaction, unless a reset or another compaction has overtaken it. */
  current(session: Session): Compaction | undefined {
    const compaction = this.#running.get(session.key);
    if (!compaction || compaction.appliesTo(session)) return compaction;
    compaction.cancel();
    return undefined;
  }

  cancel(key: string): void {
    this.#running.get(key)?.cancel();
  }

  lastFailure(key: string): Failure | undefined {
    return this.#failures.get(key);
  }

  forgetFailure(key: string): void {
    this.#failures.delete(key);
  }

  isPaused(key: string, reason?: CompactionReason): boolean {
    const failure = this.#failuresFor(reason).get(key);
    return failure !== undefined && isWithin(failure.pauseMs, failure.at, this.host.clock);
  }

  /** Whether a summary can be committed with no wait. One under way is newer than a prepared one, and takes its place. */
  hasSummary(session: Session): boolean {
    return this.current(session)?.isWritten ?? preparedSummary(session.branch) !== undefined;
  }

  /** The messages that a summary which was started early was planned to keep. Undefined if there is none, or it is due. */
  keptByEarlySummary(session: Session): Message[] | undefined {
    const running = this.current(session);
    if (running?.isDue) return undefined;
    if (running) return splitAt(session.branch, firstKeptId(running.request, session)).kept;
    const prepared = preparedSummary(session.branch);
    return prepared && splitAt(session.branch, prepared.plannedFirstKeptId ?? prepared.firstKeptEntryId).kept;
  }

  /** Commits the summary that `hasSummary` found. */
  async landSummary(
    { session, route, models, signal }: Pick<Exchange, 'session' | 'route' | 'models' | 'signal'>,
    due: Due,
  ): Promise<void> {
    const { host, settings } = this;
    const running = this.current(session);
    const prepared = preparedSummary(session.branch);
    if (running || !prepared) {
      running?.makeDue(due, session.snapshot());
      await running?.finishHeld(session, signal, Infinity);
      return;
    }
    const { leaving } = splitAt(session.branch, prepared.firstKeptEntryId);
    await host.call('compactionDue', { route, session: session.snapshot(), leaving, models });
    await land({ host, settings }, prepared, due, { session, route });
  }

  /** Starts a compaction in place of the session's current one. `done` needs no handler. */
  start(request: CompactionRequest): { compaction: Compaction; done: Promise<CompactionResult | undefined> } {
    const { key } = request.session;
    this.cancel(key);
    let started!: ReturnType<Compactions['start']>;
    this.host.background('Compaction', async (shutdown) => {
      const earlierFailure = this.#failures.get(key)?.error;
      const conversation = this.lastRequests.conversation(request.session);
      const compaction = new Compaction(
        this.host,
        this.settings,
        { ...request, earlierFailure, conversation },
        shutdown,
      );
      this.#running.set(key, compaction);
      started = { compaction, done: compaction.finish() };
      await started.done.then(
        () => this.#failuresFor(request.due?.reason).delete(key),
        (error: unknown) => this.#noteFailure(compaction, error),
      );
      if (this.#running.get(key) === compaction) this.#running.delete(key);
    });
    return started;
  }

  #failuresFor(reason: CompactionReason | undefined): LRUCache<string, Failure> {
    return reason === 'provider' ? this.#failedRequests : this.#failures;
  }

  #noteFailure({ request, isOverdue }: Compaction, error: unknown): void {
    const { key } = request.session;
    if (!isThreadkeepError(error, 'NOTHING_TO_GAIN'))
      this.host.emit({ type: 'compactionFailed', sessionKey: key, reason: messageOf(error) });
    if (request.due?.reason === 'manual' || request.signal?.aborted || isThreadkeepError(error, 'CANCELLED')) return;
    const failures = this.#failuresFor(request.due?.reason);
    const earlier = failures.get(key);
    const pauseMs = Math.min(earlier ? earlier.pauseMs * 2 : FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
    failures.set(key, { error, at: this.host.clock.now(), pauseMs, wasOverdue: isOverdue });
  }
}
