import { randomUUID } from 'node:crypto';
import type { CompactionReason, CompactionResult, Route, Session, Snapshot, Tokenizer } from '@threadkeep/sdk';
import {
  asDrafts,
  type CompactionPlan,
  countMessages,
  latestCompaction,
  outgoingMessages,
} from '@threadkeep/transcript';
import type { Summary } from './summarize.js';

/** A planned compaction of one snapshot. */
export interface PlannedCompaction {
  reason: CompactionReason;
  session: Snapshot;
  plan: CompactionPlan;
  tokensBefore: number;
  /** The tokens of the system prompt and tools. */
  overhead: number;
}

/** Whether `now` is the planned compaction's snapshot plus, at most, newer messages. */
export function stillApplies({ session: then }: PlannedCompaction, now: Snapshot): boolean {
  const leafId = then.branch.at(-1)?.id;
  return (
    now.row?.sessionId === then.row?.sessionId &&
    latestCompaction(now.branch)?.id === latestCompaction(then.branch)?.id &&
    now.branch.some((entry) => entry.id === leafId)
  );
}

/** The compaction entry for `now`, and its result. Whatever arrived since the snapshot is kept. */
export function conclude(
  planned: PlannedCompaction,
  summary: Summary,
  now: Snapshot,
  tokenizer: Tokenizer,
): { id: string; result: CompactionResult } {
  const { reason, plan, tokensBefore, overhead } = planned;
  const id = randomUUID();
  const leafId = planned.session.branch.at(-1)?.id;
  const firstNewer = now.branch[now.branch.findIndex((entry) => entry.id === leafId) + 1];
  const firstKeptEntryId = plan.firstKeptEntryId ?? firstNewer?.id ?? id;
  const entry = {
    type: 'compaction',
    id,
    parentId: null,
    timestamp: '',
    summary: summary.summary,
    firstKeptEntryId,
    tokensBefore,
  } as const;
  const tokensAfter = overhead + countMessages(outgoingMessages([...now.branch, entry]), tokenizer);
  return { id, result: { reason, ...summary, firstKeptEntryId, tokensBefore, tokensAfter } };
}

/** Appends the compaction at the current leaf, so that no message which arrived meanwhile leaves the branch. */
export async function commitCompaction(
  planned: PlannedCompaction,
  written: Summary,
  session: Session,
  tokenizer: Tokenizer,
): Promise<CompactionResult> {
  const { id, result } = conclude(planned, written, session, tokenizer);
  const { summary, firstKeptEntryId, tokensBefore, ...details } = result;
  await session.commit({
    append: [{ type: 'compaction', id, summary, firstKeptEntryId, tokensBefore, details, fromHook: true }],
    patch: {
      compactionCount: (session.row?.compactionCount ?? 0) + 1,
      totalTokens: result.tokensAfter,
      totalTokensFresh: false,
    },
  });
  return result;
}

/** Moves the session to a file that holds only its context. The full file stays, as the new one's parent. */
export async function rotateToSuccessor(session: Session, { topicId }: Route): Promise<void> {
  await session.commit({ rotate: { previous: 'parent', topicId }, append: asDrafts(session.branch) });
}
