import { type Host, isThreadkeepError, type ModelRequest, messageOf, type Turn } from '@threadkeep/sdk';
import type { Gauge } from './gauge.js';
import type { Jobs } from './jobs.js';
import { announceEnd, announceStart, describeFailure } from './notices.js';
import { planCompaction, targetFor } from './plan.js';
import type { Settings } from './settings.js';

/** What the triggers of compaction work with. */
export interface Parts {
  host: Host;
  settings: Settings;
  gauge: Gauge;
  jobs: Jobs;
}

const FIRST_PAUSE_MS = 30_000;
const LONGEST_PAUSE_MS = 15 * 60_000;

/** Returns a check that starts a background compaction when the context, under a turn's last request, is above the threshold. */
export function compactAboveThreshold({
  host,
  settings,
  gauge,
  jobs,
}: Parts): (turn: Turn, request: ModelRequest) => void {
  /** Sessions whose last attempt failed. They pause, for longer each time, and their user is told once. */
  const failing = new Map<string, { pauseMs: number; retryAt: number }>();

  return (turn, request) => {
    const { session, route } = turn;
    if (jobs.current(session)) return;
    const reading = gauge.since(session, request);
    if (reading.size.tokens <= reading.budget.threshold) return void failing.delete(session.key);
    const earlier = failing.get(session.key);
    if (earlier && host.clock.now() < earlier.retryAt) return;
    const plan = planCompaction(session.branch, targetFor(reading, reading.size.tokens), host.use('tokenizer'));
    if (!plan) return;

    if (!earlier) announceStart(settings, turn);
    const { done } = jobs.start({
      reason: 'threshold',
      route,
      session: session.snapshot(),
      plan,
      tokensBefore: reading.size.tokens,
      overhead: reading.overhead,
      onCommit: (result, held) => announceEnd(settings, turn, result, held),
    });
    host.background('Compaction', () =>
      done.then(
        () => failing.delete(session.key),
        async (error: unknown) => {
          if (isThreadkeepError(error, 'CANCELLED')) return;
          const pauseMs = Math.min(earlier ? earlier.pauseMs * 2 : FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
          failing.set(session.key, { pauseMs, retryAt: host.clock.now() + pauseMs });
          host.log.warn({ sessionKey: session.key }, `Compaction failed. ${messageOf(error)}`);
          if (earlier || turn.message.system || isThreadkeepError(error, 'COMPACTION_VETOED')) return;
          await turn.notify(describeFailure(host.redact(messageOf(error)), turn));
        },
      ),
    );
  };
}
