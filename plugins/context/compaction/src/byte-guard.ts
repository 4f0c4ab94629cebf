import { type Branch, messageOf, type Tap } from '@threadkeep/sdk';
import { type CompactionPlan, latestCompaction, planCompaction } from '@threadkeep/transcript';
import { isWithin } from '@threadkeep/util';
import { rotateToSuccessor } from './commit.js';
import { type Due, LONGEST_WAIT_MS } from './compaction.js';
import { targetFor } from './gauge.js';
import { announceEnd } from './notices.js';
import type { Parts } from './parts.js';

const RETRY_AFTER_MS = 5 * 60_000;

const bytesOf = (entries: Branch): number =>
  entries.reduce((sum, entry) => sum + Buffer.byteLength(JSON.stringify(entry)), 0);

function keptBy({ firstKeptEntryId }: CompactionPlan, branch: Branch): Branch {
  const start = branch.findIndex(({ id }) => id === firstKeptEntryId);
  return start < 0 ? [] : branch.slice(start);
}

/** Before a turn, moves a transcript that has outgrown `maxActiveTranscriptBytes` to a compacted successor. */
export function guardBytes({ host, settings, gauge, compactions }: Parts): Tap<'beforeTurn'> {
  const limit = settings.maxActiveTranscriptBytes;
  const failedAt = new Map<string, number>();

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
      const reading = await gauge.ofSession(session, route);
      const target = targetFor(reading, 0);
      const keepTokens = Math.min(target.keepTokens, (reading.messageTokens * limit) / live / 4);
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
      const { overhead, size } = reading;
      const listener = { notify: (text: string) => turn.notify(text), isUnattended: turn.message.system !== undefined };
      const due: Due = {
        reason: 'bytes',
        tokensBefore: size.tokens,
        overhead,
        onCommit: (result, held) => announceEnd(settings, listener, result, held),
      };
      const compaction =
        compactions.current(session) ?? compactions.start({ route, session: session.snapshot(), plan, due }).compaction;
      compaction.makeDue(due, session.snapshot());
      // A slower summary lands after the turn.
      await compaction.finishHeld(session, signal, LONGEST_WAIT_MS);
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
