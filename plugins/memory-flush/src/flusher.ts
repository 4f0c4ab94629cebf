import { type Host, messageOf, type RowPatch, type Snapshot } from '@threadkeep/sdk';
import { buildContext } from '@threadkeep/transcript';
import { withDeadline } from '@threadkeep/util';
import type { Settings } from './settings.js';
import { type Subject, takeNotes } from './silent-turn.js';

const cycleOf = ({ row }: Snapshot): string => `${row?.sessionId}/${row?.compactionCount ?? 0}`;

/** Runs flushes in the background, at most once for each compaction cycle of a session. */
export class Flusher {
  /** Each key's latest flush. It covers the time before the row says that the cycle has had one. */
  readonly #latest = new Map<string, { cycle: string; done: Promise<void> }>();

  constructor(
    private readonly host: Host,
    private readonly settings: Settings,
  ) {}

  /** Whether this cycle's flush has been started or skipped. */
  isDone(session: Snapshot): boolean {
    const { key, row } = session;
    return (
      this.#latest.get(key)?.cycle === cycleOf(session) ||
      row?.memoryFlushCompactionCount === (row?.compactionCount ?? 0)
    );
  }

  /** Resolves when the key has no flush under way. Never rejects. */
  settled(key: string): Promise<void> | undefined {
    return this.#latest.get(key)?.done;
  }

  /** Starts the cycle's flush. Returns what to record in the row, or undefined if none started. */
  start(subject: Subject): RowPatch | undefined {
    const { host, settings } = this;
    const { session } = subject;
    const { key: sessionKey } = session;
    if (this.isDone(session)) return undefined;
    const skipped = this.#whySkip(subject);
    const earlier = this.settled(sessionKey);
    let finish!: () => void;
    this.#latest.set(sessionKey, { cycle: cycleOf(session), done: new Promise((resolve) => (finish = resolve)) });

    host.background('The memory flush', async (shutdown) => {
      // The turn that started this finishes first, and one key's flushes never write at once.
      await Promise.all([earlier, new Promise(setImmediate)]);
      try {
        const deadline = { ms: settings.timeoutSeconds * 1000, what: 'It', signal: shutdown };
        if (skipped) host.log.info({ sessionKey }, `The memory flush was skipped: ${skipped}.`);
        else await withDeadline(deadline, (signal) => takeNotes(host, settings, subject, signal));
        host.emit({ type: 'flushed', sessionKey, status: skipped ? 'skipped' : 'done', reason: skipped });
      } catch (error) {
        host.emit({ type: 'flushed', sessionKey, status: 'failed', reason: messageOf(error) });
        throw error;
      } finally {
        finish();
      }
    });
    return skipped
      ? undefined
      : { memoryFlushAt: host.clock.now(), memoryFlushCompactionCount: session.row?.compactionCount ?? 0 };
  }

  #whySkip({ route, session }: Subject): string | undefined {
    if (!this.host.use('runner').embedded) return 'the runner is not embedded';
    if (this.host.find('workspace')?.access(route) !== 'rw') return 'there is no workspace to write to';
    return buildContext(session.branch).some(({ role }) => role === 'user') ? undefined : 'there is nothing new';
  }
}
