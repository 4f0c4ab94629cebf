import { setImmediate } from 'node:timers/promises';
import { type Host, messageOf, type Snapshot } from '@threadkeep/sdk';
import { buildContext } from '@threadkeep/transcript';
import { traced, underCompaction, withDeadline } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import type { Settings } from './settings.js';
import { SilentTurn, type Subject } from './silent-turn.js';
import { cycleOf, UnfinishedFlushes } from './unfinished.js';

const REMEMBERED = { max: 10_000, ttl: 24 * 60 * 60_000 };

/** Runs flushes in the background, once for each compaction cycle of a session. One counts as done only when it has ended. */
export class Flusher {
  /** Each key's latest flush. It covers the time before the row says that the cycle has had one. */
  readonly #latest = new LRUCache<string, { cycle: string; started: Promise<void>; done: Promise<void> }>(REMEMBERED);
  /** The cycles whose flush this process has started and not yet recorded. */
  readonly #running = new Map<string, { key: string; cancellation: AbortController }>();
  readonly #unfinished: UnfinishedFlushes;

  constructor(
    private readonly host: Host,
    private readonly settings: Settings,
  ) {
    this.#unfinished = new UnfinishedFlushes(host, settings.timeoutSeconds * 1000);
  }

  /** Whether this cycle's flush has been started or skipped. */
  isDone(session: Snapshot): boolean {
    const { key, row } = session;
    const cycle = cycleOf(session);
    if (this.#running.has(cycle) || this.#latest.get(key)?.cycle === cycle) return true;
    return row?.memoryFlushCompactionCount === (row?.compactionCount ?? 0);
  }

  /** Resolves when the key has no flush under way. Never rejects. */
  settled(key: string): Promise<void> | undefined {
    return this.#latest.get(key)?.done;
  }

  /** Starts the cycle's flush, unless it has had one. Resolves once it is on record and under way. Never rejects. */
  async start({ route, session, leaving, models }: Subject): Promise<void> {
    if (this.isDone(session)) return this.#latest.get(session.key)?.started;
    // No later request of such a session would be shown the notes.
    if (route.verbatim) return;
    // One restricted turn must not use up the flush of a session that others write in too.
    if (route.toolsAllow && !this.host.allowsTool('write', route)) return;
    const conversation = this.host.find('compactor')?.cachedConversation?.(session);
    const subject = { route, session, leaving, models, conversation };
    const cycle = cycleOf(session);
    const isBehindAnother = [...this.#running.values()].some(({ key }) => key === session.key);
    const earlier = isBehindAnother ? this.settled(session.key) : undefined;
    let finish!: () => void;
    let onStart!: () => void;
    const started = new Promise<void>((resolve) => (onStart = resolve));
    this.#latest.set(session.key, { cycle, started, done: new Promise((resolve) => (finish = resolve)) });

    const cancellation = new AbortController();
    this.#running.set(cycle, { key: session.key, cancellation });
    this.host.background('The memory flush', async (shutdown) => {
      try {
        const cancelled = cancellation.signal;
        const hasRun = await this.#flush(subject, earlier, AbortSignal.any([shutdown, cancelled]), onStart).finally(
          () => {
            onStart();
            finish();
          },
        );
        if (hasRun) await this.#record(session);
        if (hasRun || cancelled.aborted) await this.#unfinished.end(cycle);
      } finally {
        this.#running.delete(cycle);
      }
    });
    await started;
  }

  /** Ends the key's flushes in this process. They are not run again. */
  cancel(key: string): void {
    for (const flush of this.#running.values()) if (flush.key === key) flush.cancellation.abort();
  }

  /** Ends the key's flushes, and leaves no record of them. */
  async erase(key: string): Promise<void> {
    this.cancel(key);
    await this.settled(key);
    this.#latest.delete(key);
    await this.#unfinished.erase(key);
  }

  /** Starts again the flushes that a crash or a shutdown cut short. */
  async resume(): Promise<void> {
    for await (const subject of this.#unfinished.abandoned()) void this.start(subject);
  }

  /** Whether the flush ran to an end here. One that failed counts: another try would cost as much and most likely fail too. */
  async #flush(
    subject: Subject,
    earlier: Promise<void> | undefined,
    stop: AbortSignal,
    onStart: () => void,
  ): Promise<boolean> {
    const { host, settings } = this;
    const sessionKey = subject.session.key;
    const skipped = this.#whySkip(subject);
    if (skipped) {
      host.log.info({ sessionKey }, `The memory flush was skipped: ${skipped}.`);
      host.emit({ type: 'flushed', sessionKey, status: 'skipped', reason: skipped });
      return false;
    }
    // The notes matter more than the record that they are due.
    if (!(await this.#unfinished.begin(subject).catch(() => true))) return false;
    // The turn that started this finishes first, and one key's flushes never write at once.
    if (earlier) onStart();
    await Promise.all([earlier, setImmediate()]);
    try {
      const deadline = { ms: settings.timeoutSeconds * 1000, what: 'It', signal: stop };
      const takeNotes = (): Promise<unknown> =>
        withDeadline(deadline, (signal) => new SilentTurn(host, settings, subject, signal, onStart).takeNotes());
      const conversationId = subject.session.row?.sessionId;
      await underCompaction(conversationId)(() => traced(() => ({ name: 'memory_flush', conversationId }), takeNotes));
      host.emit({ type: 'flushed', sessionKey, status: 'done' });
    } catch (error) {
      if (stop.aborted) return false;
      host.log.warn({ sessionKey }, `The memory flush failed: ${messageOf(error)}`);
      host.emit({ type: 'flushed', sessionKey, status: 'failed', reason: messageOf(error) });
    }
    return true;
  }

  /** Marks the cycle in the row or, if a reset has ended that conversation, has the next one shown the notes. */
  #record({ key, row: then }: Snapshot): Promise<void> {
    const cycle = then?.compactionCount ?? 0;
    return this.host.hold(key, async ({ row, commit }) => {
      if (!row) return;
      // A compaction may have moved the conversation to a successor, which has another id.
      const wasCompacted = (row.compactionCount ?? 0) > cycle;
      if (row.sessionId !== then?.sessionId && !wasCompacted) await commit({ patch: { memoryNotesPending: true } });
      else if ((row.memoryFlushCompactionCount ?? 0) <= cycle)
        await commit({ patch: { memoryFlushAt: this.host.clock.now(), memoryFlushCompactionCount: cycle } });
    });
  }

  #whySkip({ route, session }: Subject): string | undefined {
    if (!this.host.find('runner')?.embedded) return 'the runner is not embedded';
    if (this.host.find('workspace')?.access(route) !== 'rw') return 'there is no workspace to write to';
    if (!this.host.allowsTool('write', route)) return 'the write tool is not allowed';
    return buildContext(session.branch).some(({ role }) => role === 'user') ? undefined : 'there is nothing new';
  }
}
