import { type Host, isThreadkeepError, messageOf, type Tap } from '@threadkeep/sdk';
import { planCompaction } from '@threadkeep/transcript';
import { isWithin } from '@threadkeep/util';
import type { Compactions } from './compactions.js';
import { type Gauge, targetFor } from './gauge.js';
import { announceEnd, announceStart, describeFailure } from './notices.js';
import type { Settings } from './settings.js';

/** What the triggers of compaction work with. */
export interface Parts {
  host: Host;
  settings: Settings;
  gauge: Gauge;
  compactions: Compactions;
}

const FIRST_PAUSE_MS = 30_000;
const LONGEST_PAUSE_MS = 15 * 60_000;

/** Starts a background compaction when an exchange leaves the context above the threshold. */
export function compactAboveThreshold({ host, settings, gauge, compactions }: Parts): Tap<'settle'> {
  /** Sessions whose last attempt failed. They pause, for longer each time, and their user is told once. */
  const failing = new Map<string, { pauseMs: number; failedAt: number }>();

  return (exchange, { status, usage }) => {
    const { session, route, request, models } = exchange;
    if (status !== 'answered' || !request || compactions.current(session)) return;
    const reading = gauge.since(session, request, usage);
    if (reading.size.tokens <= reading.budget.threshold) return void failing.delete(session.key);
    const earlier = failing.get(session.key);
    if (earlier && isWithin(earlier.pauseMs, earlier.failedAt, host.clock)) return;
    const plan = planCompaction(session.branch, targetFor(reading, reading.size.tokens), host.use('tokenizer'));
    if (!plan) return;

    if (!earlier) announceStart(settings, exchange);
    const { done } = compactions.start({
      reason: 'threshold',
      route,
      models,
      session: session.snapshot(),
      plan,
      tokensBefore: reading.size.tokens,
      overhead: reading.overhead,
      onCommit: (result, held) => announceEnd(settings, exchange, result, held),
    });
    host.background('Compaction', () =>
      done.then(
        () => failing.delete(session.key),
        async (error: unknown) => {
          if (isThreadkeepError(error, 'CANCELLED')) return;
          const pauseMs = Math.min(earlier ? earlier.pauseMs * 2 : FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
          failing.set(session.key, { pauseMs, failedAt: host.clock.now() });
          host.log.warn({ sessionKey: session.key }, `Compaction failed. ${messageOf(error)}`);
          if (earlier || exchange.isUnattended || isThreadkeepError(error, 'COMPACTION_VETOED')) return;
          await exchange.notify(describeFailure(host.redact(messageOf(error)), exchange));
        },
      ),
    );
  };
}
