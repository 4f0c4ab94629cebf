// A summary is written from a snapshot, outside the lane. This file decides whether it still applies, and stores it.
import { randomUUID } from 'node:crypto';
import {
  type Branch,
  type CompactionReason,
  type CompactionResult,
  CUSTOM_ENTRIES,
  type EntryDraft,
  type EntryOf,
  type Host,
  messageOf,
  type Route,
  type Session,
  type Snapshot,
  type Tokenizer,
} from '@threadkeep/sdk';
import {
  type Carried,
  asDrafts,
  compactableItems,
  countMessages,
  latestCompaction,
  outgoingItems,
  outgoingMessages,
  type Trim,
  trimEntry,
  trimsIn,
} from '@threadkeep/transcript';
import { withoutClaim } from './claims.js';
import { rewindsEveryTurn } from './last-requests.js';
import { announceEnd, type Listener } from './notices.js';
import type { Settings } from './settings.js';
import type { Summary } from './summarizers.js';
import type { SummaryRequest } from './summary-input.js';

/** Why a compaction is to be committed, and the size of the context at that moment. */
export interface Trigger {
  reason: CompactionReason;
  tokensBefore: number;
  /** The tokens of the system prompt and tools. */
  overhead: number;
  /** Who may be told, once the summary is committed. */
  listener?: Listener;
}

type Planned = Pick<SummaryRequest, 'session' | 'plan' | 'conversation'>;

/** A summary, and where the messages that it leaves out begin. It is plain JSON, and may be stored ahead of its use. */
export interface PlacedSummary extends Omit<Summary, 'selection' | 'hasReadKept'> {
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

function lastRead({ session, plan, conversation }: Planned, summary?: Summary): string | undefined {
  const { branch } = session;
  const hasReadAll = conversation || !plan.firstKeptEntryId || (summary?.hasReadKept && !rewindsEveryTurn(session));
  if (hasReadAll) return branch.at(-1)?.id;
  const read = [plan.firstKeptEntryId, summary?.selection.plan.firstKeptEntryId, latestCompaction(branch)?.dependsOn];
  return branch.findLast(({ id }) => read.includes(id))?.id;
}

/** Whether `now` still has all that the planned compaction read, and no newer compaction. */
export function stillApplies(planned: Planned, now: Snapshot, summary?: Summary): boolean {
  const { session: then } = planned;
  const lastReadId = lastRead(planned, summary);
  return (
    now.row?.sessionId === then.row?.sessionId &&
    isSameCompaction(latestCompaction(now.branch), latestCompaction(then.branch)) &&
    now.branch.some((entry) => entry.id === lastReadId)
  );
}

/** Whatever arrived since the snapshot is kept. */
export function firstKeptId({ session: then, plan }: Planned, now: Snapshot): string | undefined {
  const leafId = then.branch.at(-1)?.id;
  const firstNewer = now.branch[now.branch.findIndex((entry) => entry.id === leafId) + 1];
  return plan.firstKeptEntryId ?? firstNewer?.id;
}

export function place(summary: Summary, planned: Planned, now: Snapshot): PlacedSummary {
  const { selection, hasReadKept: _, ...written } = summary;
  const { plan, masks, carried } = selection;
  const plannedId = firstKeptId(planned, now);
  const firstKeptEntryId = firstKeptId({ ...planned, plan }, now);
  return {
    ...written,
    firstKeptEntryId,
    plannedFirstKeptId: plannedId === firstKeptEntryId ? undefined : plannedId,
    // When the summary read up to the leaf, the first kept entry is the later of the two, and it needs that one as well.
    dependsOn: plan.firstKeptEntryId ? lastRead(planned, summary) : firstKeptEntryId,
    masks: Object.keys(masks).length > 0 ? masks : undefined,
    carried: Object.values(carried).some(Boolean) ? carried : undefined,
  };
}

const onlyMasks = ({ masks, firstKeptEntryId }: PlacedSummary, branch: Branch): boolean =>
  masks !== undefined && compactableItems(branch)[0]?.entry.id === firstKeptEntryId;

/**
 * Stores a summary that was written ahead of the threshold. It changes no request. Being in the
 * transcript, it survives a restart, reaches other gateways and is erased with the session.
 */
export function preparedEntry(summary: PlacedSummary): EntryDraft {
  const id = randomUUID();
  const data = { ...summary, firstKeptEntryId: summary.firstKeptEntryId ?? id };
  return { type: 'custom', id, customType: CUSTOM_ENTRIES.preparedSummary, dependsOn: summary.dependsOn, data };
}

/** The summary that waits for the next compaction. One from before the latest compaction is out of date. */
export function preparedSummary(branch: Branch): PlacedSummary | undefined {
  const index = branch.findLastIndex(
    (entry) =>
      entry.type === 'compaction' || (entry.type === 'custom' && entry.customType === CUSTOM_ENTRIES.preparedSummary),
  );
  const latest = branch[index];
  const summary = latest?.type === 'custom' ? (latest.data as PlacedSummary | undefined) : undefined;
  if (!summary || !branch.some((entry) => entry.id === summary.firstKeptEntryId)) return undefined;
  // One that only masks would free nothing once a `planView` tap has hidden the same entries.
  const isOvertaken = branch.slice(index).some((entry) => trimsIn(entry).some(([id]) => summary.masks?.[id]));
  return isOvertaken && onlyMasks(summary, branch) ? undefined : summary;
}

/** The entry that would compact `branch`, then the one with its masks if it has any, and its result. */
export function compactionEntries(
  placed: PlacedSummary,
  { reason, tokensBefore, overhead }: Trigger,
  branch: Branch,
  tokenizer: Tokenizer,
): { drafts: EntryDraft[]; result: CompactionResult } {
  const id = randomUUID();
  const { summary, provider, summarizedBy, degraded, rejected, dependsOn, firstKeptEntryId = id } = placed;
  // What was withheld while the provider was at work must stay so, and a mask would take its place.
  const withheld = new Set(outgoingItems(branch).flatMap(({ entry, isWithheld }) => (isWithheld ? entry.id : [])));
  const carried = withheld.has(placed.carried?.request?.id ?? '')
    ? { ...placed.carried, request: undefined }
    : placed.carried;
  const masks = Object.entries(placed.masks ?? {}).filter(([entryId]) => !withheld.has(entryId));
  const trims = masks.length > 0 ? [{ ...trimEntry(Object.fromEntries(masks)), dependsOn }] : [];
  const entry = { type: 'compaction', id, summary, firstKeptEntryId, tokensBefore, fromHook: true, dependsOn } as const;

  const linked = [{ ...entry, details: { carried } }, ...trims].map((draft) => ({
    id: '',
    ...draft,
    parentId: null,
    timestamp: '',
  }));
  const tokensAfter = overhead + countMessages(outgoingMessages([...branch, ...linked]), tokenizer);
  const details = {
    reason,
    provider,
    summarizedBy,
    degraded,
    rejected,
    masked: masks.length || undefined,
    tokensAfter,
  };
  return {
    drafts: [{ ...entry, details: { ...details, carried } }, ...trims],
    result: { ...details, summary, firstKeptEntryId, tokensBefore },
  };
}

/** Moves the session to a file that holds only its context. The full file stays, as the new one's parent. */
export async function rotateToSuccessor(session: Session, { topicId }: Route): Promise<void> {
  await session.commit({ rotate: { previous: 'parent', topicId }, append: asDrafts(session.branch) });
}

/** Appends the compaction at the current leaf, so that no message which arrived meanwhile leaves the branch. */
export async function commitSummary(
  host: Host,
  settings: Settings,
  summary: PlacedSummary,
  trigger: Trigger,
  { session, route }: { session: Session; route: Route },
): Promise<CompactionResult> {
  // A successor for one that only masks would hold every message again.
  const needsSuccessor = settings.truncateAfterCompaction && !route.verbatim && !onlyMasks(summary, session.branch);
  const { drafts, result } = compactionEntries(summary, trigger, session.branch, host.use('tokenizer'));
  const compactionCount = (session.row?.compactionCount ?? 0) + 1;
  const patch = { compactionCount, totalTokens: result.tokensAfter, totalTokensFresh: false, ...withoutClaim(session) };
  await session.commit({ append: drafts, patch });
  if (needsSuccessor) {
    // The compaction stands without this, and the next one tries again.
    await rotateToSuccessor(session, route).catch((error: unknown) =>
      host.log.warn(`Could not start a successor transcript: ${messageOf(error)}`),
    );
  }
  host.emit({ type: 'compacted', sessionKey: session.key, result });
  if (trigger.listener) await announceEnd(settings, trigger.listener, result, session);
  return result;
}
