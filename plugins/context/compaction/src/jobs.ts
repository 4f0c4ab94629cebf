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
import { asCompaction, isWithin, traced } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import type { SummaryClaims } from './claims.js';
import { commitSummary, firstKeptId, preparedSummary, type Trigger } from './commit.js';
import { CompactionJob, type JobRequest } from './job.js';
import type { LastRequests } from './last-requests.js';
import { ContextMeter } from './measure.js';
import type { Settings } from './settings.js';
import { withoutRequest } from './summarizers.js';

const FIRST_PAUSE_MS = 30_000;
const LONGEST_PAUSE_MS = 15 * 60_000;
const REMEMBERED_FAILURES = { max: 10_000, ttl: 24 * 60 * 60_000 };

/** What the plugin's scheduler, recovery and commands work with. */
export interface CompactionParts {
  host: Host;
  settings: Settings;
  meter: ContextMeter;
  jobs: JobRegistry;
  claims: SummaryClaims;
}

/** How a session's last compaction failed. */
interface FailedJob {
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

/** Starts a compaction at once, in a span that lasts until its summary is stored. */
function inSpan(
  { session, trigger }: JobRequest,
  start: () => Promise<CompactionResult | undefined>,
): Promise<CompactionResult | undefined> {
  const conversationId = session.row?.sessionId;
  return traced(
    () => ({
      name: 'compact',
      conversationId,
      attributes: { 'threadkeep.compaction.reason': trigger?.reason ?? 'early' },
    }),
    () => asCompaction(conversationId, start),
    (result) => ({
      attributes: {
        'threadkeep.compaction.provider': result?.provider,
        'threadkeep.compaction.tokens_before': result?.tokensBefore,
        'threadkeep.compaction.tokens_after': result?.tokensAfter,
      },
    }),
  );
}

/** The compactions under way, at most one for each session, and those that failed. */
export class JobRegistry {
  readonly #running = new Map<string, CompactionJob>();
  readonly #failures = new LRUCache<string, FailedJob>(REMEMBERED_FAILURES);
  /** Requested ones are counted apart, so that they never hold up one that is needed. */
  readonly #failedRequests = new LRUCache<string, FailedJob>(REMEMBERED_FAILURES);

  constructor(
    private readonly host: Host,
    private readonly settings: Settings,
    private readonly lastRequests: LastRequests,
  ) {}

  /** The session's compaction, unless a reset or another compaction has overtaken it. */
  current(session: Session): CompactionJob | undefined {
    const job = this.#running.get(session.key);
    if (!job || job.appliesTo(session)) return job;
    job.cancel();
    return undefined;
  }

  cancel(key: string): void {
    this.#running.get(key)?.cancel();
  }

  lastFailure(key: string): FailedJob | undefined {
    return this.#failures.get(key);
  }

  forgetFailure(key: string): void {
    this.#failures.delete(key);
  }

  isPaused(key: string, reason?: CompactionReason): boolean {
    const failure = this.#failuresFor(reason).get(key);
    return failure !== undefined && isWithin(failure.pauseMs, failure.at, this.host.clock);
  }

  /** How far the session's next summary is. One under way is newer than a prepared one, and takes its place. */
  progress(session: Session): 'none' | 'writing' | 'ready' {
    const running = this.current(session);
    if (running) return running.isWritten ? 'ready' : 'writing';
    return preparedSummary(session.branch) ? 'ready' : 'none';
  }

  /** The messages that a summary which was started early was planned to keep. Undefined if there is none, or it is due. */
  keptByEarlySummary(session: Session): Message[] | undefined {
    const running = this.current(session);
    if (running?.isDue) return undefined;
    if (running) return splitAt(session.branch, firstKeptId(running.request, session)).kept;
    const prepared = preparedSummary(session.branch);
    return prepared && splitAt(session.branch, prepared.plannedFirstKeptId ?? prepared.firstKeptEntryId).kept;
  }

  /** Commits the summary that is ready. */
  async commitReady(
    { session, route, models, signal }: Pick<Exchange, 'session' | 'route' | 'models' | 'signal'>,
    trigger: Trigger,
  ): Promise<void> {
    const { host, settings } = this;
    const running = this.current(session);
    const prepared = preparedSummary(session.branch);
    if (running || !prepared) {
      running?.makeDue(trigger, session.snapshot());
      await running?.finishHeld(session, signal, Infinity);
      return;
    }
    const { leaving } = splitAt(session.branch, prepared.firstKeptEntryId);
    await host.call('compactionDue', { route, session: session.snapshot(), leaving, models });
    await commitSummary(host, settings, prepared, trigger, { session, route });
  }

  /** Starts a compaction in place of the session's current one. Its `done` needs no handler. */
  start(given: JobRequest): CompactionJob {
    const { key } = given.session;
    this.cancel(key);
    const conversation = this.lastRequests.conversation(given.session);
    const request = { lastFailure: this.#failures.get(key)?.error, ...given, conversation };
    let job!: CompactionJob;
    this.host.background('Compaction', async (shutdown) => {
      const done = inSpan(request, () => (job = new CompactionJob(this.host, this.settings, request, shutdown)).done);
      this.#running.set(key, job);
      this.host.emit({ type: 'compacting', sessionKey: key });
      await done.then(
        () => this.#failuresFor(request.trigger?.reason).delete(key),
        (error: unknown) => this.#noteFailure(job, error),
      );
      if (this.#running.get(key) !== job) return;
      this.#running.delete(key);
      this.host.emit({ type: 'compactingEnded', sessionKey: key });
    });
    return job;
  }

  #failuresFor(reason: CompactionReason | undefined): LRUCache<string, FailedJob> {
    return reason === 'provider' ? this.#failedRequests : this.#failures;
  }

  #noteFailure({ request, isOverdue }: CompactionJob, error: unknown): void {
    const { key } = request.session;
    if (!isThreadkeepError(error, 'NOTHING_TO_GAIN'))
      this.host.emit({ type: 'compactionFailed', sessionKey: key, reason: messageOf(error) });
    if (request.trigger?.reason === 'manual' || request.signal?.aborted || isThreadkeepError(error, 'CANCELLED'))
      return;
    const failures = this.#failuresFor(request.trigger?.reason);
    const earlier = failures.get(key);
    const pauseMs = Math.min(earlier ? earlier.pauseMs * 2 : FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
    failures.set(key, { error: withoutRequest(error), at: this.host.clock.now(), pauseMs, wasOverdue: isOverdue });
  }
}
