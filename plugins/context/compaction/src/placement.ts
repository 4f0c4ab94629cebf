import type { CachedConversation, EntryOf, Snapshot } from '@threadkeep/sdk';
import { type CompactionPlan, latestCompaction, type Trim } from '@threadkeep/transcript';
import type { Carried } from './carried.js';
import { rewindsEveryTurn } from './last-requests.js';
import type { Summary } from './summarize.js';

/** A planned compaction of one snapshot. */
export interface PlannedCompaction {
  session: Snapshot;
  plan: CompactionPlan;
  /** Its summariser may read the whole conversation, and not only what leaves. */
  conversation?: CachedConversation;
}

/** A summary, and where the messages that it leaves out begin. It is plain JSON, and may be stored ahead of its use. */
export interface PlacedSummary extends Omit<Summary, 'layout' | 'hasReadKept'> {
  /** Absent while no message has followed those that it summarises. */
  firstKeptEntryId?: string;
  /** Where the plan had the cut, if the provider moved it. */
  plannedFirstKeptId?: string;
  /** The last entry that it may speak of. */
  dependsOn?: string;
  masks?: Record<string, Trim>;
  carried?: Carried;
}

/** A rewind copies a compaction under a new id. Two that only masked differ in nothing but their size. */
const isSameCompaction = (one?: EntryOf<'compaction'>, other?: EntryOf<'compaction'>): boolean =>
  one?.firstKeptEntryId === other?.firstKeptEntryId &&
  one?.summary === other?.summary &&
  one?.tokensBefore === other?.tokensBefore;

function lastRead({ session, plan, conversation }: PlannedCompaction, summary?: Summary): string | undefined {
  const { branch } = session;
  const hasReadAll = conversation || !plan.firstKeptEntryId || (summary?.hasReadKept && !rewindsEveryTurn(session));
  if (hasReadAll) return branch.at(-1)?.id;
  const read = [plan.firstKeptEntryId, summary?.layout.plan.firstKeptEntryId, latestCompaction(branch)?.dependsOn];
  return branch.findLast(({ id }) => read.includes(id))?.id;
}

/** Whether `now` still has all that the planned compaction read, and no newer compaction. */
export function stillApplies(planned: PlannedCompaction, now: Snapshot, summary?: Summary): boolean {
  const { session: then } = planned;
  const lastReadId = lastRead(planned, summary);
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
  const { layout, hasReadKept: _, ...written } = summary;
  const { plan, masks, carried } = layout;
  const plannedId = firstKeptId(planned, now);
  const firstKeptEntryId = firstKeptId({ ...planned, plan }, now);
  return {
    ...written,
    firstKeptEntryId,
    plannedFirstKeptId: plannedId === firstKeptEntryId ? undefined : plannedId,
    // When the summary read up to the leaf, the first kept entry is the later of the two, and it needs that one as well.
    dependsOn: plan.firstKeptEntryId ? lastRead(planned, summary) : firstKeptEntryId,
    masks: Object.keys(masks).length > 0 ? masks : undefined,
    carried: carried.pinned || carried.state ? carried : undefined,
  };
}
