import { randomUUID } from 'node:crypto';
import type {
  Branch,
  CachedConversation,
  CompactionReason,
  CompactionResult,
  EntryOf,
  Route,
  Session,
  Snapshot,
  Tokenizer,
} from '@threadkeep/sdk';
import {
  asDrafts,
  type CompactionPlan,
  countMessages,
  latestCompaction,
  outgoingMessages,
} from '@threadkeep/transcript';
import type { Summary } from './providers.js';

/** A planned compaction of one snapshot. */
export interface PlannedCompaction {
  session: Snapshot;
  plan: CompactionPlan;
  /** Its summariser may read the whole conversation, and not only what leaves. */
  conversation?: CachedConversation;
}

/** Why a compaction is due, and the size of the context at that moment. */
export interface Occasion {
  reason: CompactionReason;
  tokensBefore: number;
  /** The tokens of the system prompt and tools. */
  overhead: number;
}

/** A summary, and where the messages that it leaves out begin. */
export interface PlacedSummary extends Summary {
  /** Absent while no message has followed those that it summarises. */
  firstKeptEntryId?: string;
  /** The last entry that it may speak of. */
  dependsOn?: string;
}

/** A rewind copies a compaction under a new id. */
const isSameCompaction = (one?: EntryOf<'compaction'>, other?: EntryOf<'compaction'>): boolean =>
  one?.firstKeptEntryId === other?.firstKeptEntryId && one?.summary === other?.summary;

function lastRead({ session, plan, conversation }: PlannedCompaction): string | undefined {
  const leafId = session.branch.at(-1)?.id;
  return conversation ? leafId : (plan.firstKeptEntryId ?? leafId);
}

/** Whether `now` still has all that the planned compaction read, and no newer compaction. */
export function stillApplies(planned: PlannedCompaction, now: Snapshot): boolean {
  const { session: then } = planned;
  const lastReadId = lastRead(planned);
  return (
    now.row?.sessionId === then.row?.sessionId &&
    isSameCompaction(latestCompaction(now.branch), latestCompaction(then.branch)) &&
    now.branch.some((entry) => entry.id === lastReadId)
  );
}

/** Whatever arrived since the snapshot is kept. */
export function firstKeptId({ session: then, plan }: PlannedCompaction, now: Snapshot): string | undefined {
  const leafId = then.branch.at(-1)?.id;
  const firstNewer = now.branch[now.branch.findIndex((entry) => entry.id === leafId) + 1];
  return plan.firstKeptEntryId ?? firstNewer?.id;
}

export function place(summary: Summary, planned: PlannedCompaction, now: Snapshot): PlacedSummary {
  const firstKeptEntryId = firstKeptId(planned, now);
  // When the summary read up to the leaf, the first kept entry is the later of the two, and it needs that one as well.
  return {
    ...summary,
    firstKeptEntryId,
    dependsOn: planned.plan.firstKeptEntryId ? lastRead(planned) : firstKeptEntryId,
  };
}

/** The entry that would compact `branch`, and its result. */
export function conclude(
  placed: PlacedSummary,
  { reason, tokensBefore, overhead }: Occasion,
  branch: Branch,
  tokenizer: Tokenizer,
): { entry: EntryOf<'compaction'>; result: CompactionResult } {
  const id = randomUUID();
  const { dependsOn, firstKeptEntryId = id, ...written } = placed;
  const { summary } = written;
  const entry = {
    type: 'compaction',
    id,
    parentId: null,
    timestamp: '',
    summary,
    firstKeptEntryId,
    tokensBefore,
    dependsOn,
  } as const;
  const tokensAfter = overhead + countMessages(outgoingMessages([...branch, entry]), tokenizer);
  return { entry, result: { reason, ...written, firstKeptEntryId, tokensBefore, tokensAfter } };
}

/** Appends the compaction at the current leaf, so that no message which arrived meanwhile leaves the branch. */
export async function commitCompaction(
  placed: PlacedSummary,
  occasion: Occasion,
  session: Session,
  tokenizer: Tokenizer,
): Promise<CompactionResult> {
  const { entry, result } = conclude(placed, occasion, session.branch, tokenizer);
  const { summary, firstKeptEntryId, tokensBefore, ...details } = result;
  await session.commit({
    append: [
      {
        type: 'compaction',
        id: entry.id,
        summary,
        firstKeptEntryId,
        tokensBefore,
        details,
        fromHook: true,
        dependsOn: entry.dependsOn,
      },
    ],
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
