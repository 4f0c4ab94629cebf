import { type Branch, messageOf, type Tap } from '@threadkeep/sdk';
import { type CompactionPlan, latestCompaction, planCompaction } from '@threadkeep/transcript';
import { isWithin } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import { rotateToSuccessor, type Trigger } from './commit.js';
import { LONGEST_WAIT_MS } from './job.js';
import type { CompactionParts } from './jobs.js';
import { targetFor } from './measure.js';

const RETRY_AFTER_MS = 5 * 60_000;

const bytesOf = (entries: Branch): number =>
  entries.reduce((sum, entry) => sum + Buffer.byteLength(JSON.stringify(entry)), 0);

function keptBy({ firstKeptEntryId }: CompactionPlan, branch: Branch): Branch {
  const start = branch.findIndex(({ id }) => id === firstKeptEntryId);
  return start < 0 ? [] : branch.slice(start);
}

/** Before a turn, moves a transcript that has outgrown `maxActiveTranscriptBytes` to a compacted successor. */
export function guardBytes({ host, settings, meter, jobs }: CompactionParts): Tap<'beforeTurn'> {
  const limit = settings.maxActiveTranscriptBytes;
  const failedAt = new LRUCache<string, number>({ max: 10_000, ttl: RETRY_AFTER_MS });

  return async (turn) => {
    const { session, route, signal } = turn;
    const { branch, bytes, key } = session;
    if (bytes < limit || isWithin(RETRY_AFTER_MS, failedAt.get(key), host.clock)) return;
    try {
      const previous = latestCompaction(branch);
      const live = bytesOf(branch);
      // A limit that even a fresh successor exceeds must not cause a compaction before every turn.
      const hasGrown =
        !previous || bytesOf(branch.slice(branch.indexOf(previous) + 1)) >= Math.max(limit / 4, bytesOf([previous]));
      const measured = await meter.session(session, route);
      const target = targetFor(measured, 0);
      const keepTokens = Math.min(target.keepTokens, (measured.messageTokens * limit) / live / 4);
      const keeping = (tokens: number): CompactionPlan | undefined =>
        planCompaction(branch, { ...target, keepTokens: tokens, maxTokens: tokens * 2 }, host.use('tokenizer'));
      let plan = hasGrown ? keeping(keepTokens) : undefined;
      // Bytes need not go with tokens: a short tail can hold one huge entry that no model is shown.
      if (plan && bytesOf(keptBy(plan, branch)) > limit / 2) plan = keeping(0) ?? plan;
      if (!plan) {
        // The weight is history that was compacted before, so no summary is needed to shed it.
        if (live < bytes / 2) await rotateToSuccessor(session, route);
        return;
      }
      const { overhead, size } = measured;
      const listener = { notify: (text: string) => turn.notify(text), isUnattended: turn.message.system !== undefined };
      const trigger: Trigger = { reason: 'bytes', tokensBefore: size.tokens, overhead, listener };
      const job = jobs.current(session) ?? jobs.start({ route, session: session.snapshot(), plan, trigger });
      job.makeDue(trigger, session.snapshot());
      // A slower summary lands after the turn.
      await job.finishHeld(session, signal, LONGEST_WAIT_MS);
      failedAt.delete(key);
    } catch (error) {
      // The context still fits, so the turn goes on.
      failedAt.set(key, host.clock.now());
      host.log.warn(
        { sessionKey: key },
        `The transcript is over maxActiveTranscriptBytes, but was not compacted. ${messageOf(error)}`,
      );
    }
  };
}
