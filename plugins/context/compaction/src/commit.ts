import { randomUUID } from 'node:crypto';
import type {
  Branch,
  CompactionReason,
  CompactionResult,
  EntryDraft,
  EntryOf,
  Route,
  Session,
  Tokenizer,
} from '@threadkeep/sdk';
import { asDrafts, compactableItems, countMessages, outgoingMessages, trimEntry } from '@threadkeep/transcript';
import type { PlacedSummary } from './placement.js';

/** Why a compaction is due, and the size of the context at that moment. */
export interface Occasion {
  reason: CompactionReason;
  tokensBefore: number;
  /** The tokens of the system prompt and tools. */
  overhead: number;
}

/** What was withheld while the provider was at work must stay so, and a mask would take its place. */
function maskEntries(
  { masks = {}, dependsOn }: PlacedSummary,
  branch: Branch,
): { drafts: EntryDraft[]; masked?: number } {
  const withheld = new Set(compactableItems(branch).flatMap(({ entry, isWithheld }) => (isWithheld ? entry.id : [])));
  const trims = Object.entries(masks).filter(([id]) => !withheld.has(id));
  if (trims.length === 0) return { drafts: [] };
  return { drafts: [{ ...trimEntry(Object.fromEntries(trims)), dependsOn }], masked: trims.length };
}

/** The entry that would compact `branch`, those that follow it with its masks, and its result. */
export function conclude(
  placed: PlacedSummary,
  { reason, tokensBefore, overhead }: Occasion,
  branch: Branch,
  tokenizer: Tokenizer,
): { entry: EntryOf<'compaction'>; masks: EntryDraft[]; result: CompactionResult } {
  const id = randomUUID();
  const { summary, provider, summarizedBy, degraded, rejected, dependsOn, firstKeptEntryId = id } = placed;
  const unlinked = { id, parentId: null, timestamp: '' };
  const entry = { type: 'compaction', ...unlinked, summary, firstKeptEntryId, tokensBefore, dependsOn } as const;
  const { drafts: masks, masked } = maskEntries(placed, branch);
  const after = [...branch, entry, ...masks.map((draft) => ({ ...draft, ...unlinked }))];
  const tokensAfter = overhead + countMessages(outgoingMessages(after), tokenizer);
  const written = { summary, provider, summarizedBy, degraded, rejected, masked };
  return { entry, masks, result: { reason, ...written, firstKeptEntryId, tokensBefore, tokensAfter } };
}

/** Appends the compaction at the current leaf, so that no message which arrived meanwhile leaves the branch. */
export async function commitCompaction(
  placed: PlacedSummary,
  occasion: Occasion,
  session: Session,
  tokenizer: Tokenizer,
): Promise<CompactionResult> {
  const { entry, masks, result } = conclude(placed, occasion, session.branch, tokenizer);
  const { summary, firstKeptEntryId, tokensBefore, ...details } = result;
  await session.commit({
    append: [
      {
        type: 'compaction',
        id: entry.id,
        summary,
        firstKeptEntryId,
        tokensBefore,
        details: { ...details, carried: placed.carried },
        fromHook: true,
        dependsOn: entry.dependsOn,
      },
      ...masks,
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
