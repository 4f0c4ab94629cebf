import { type Branch, CUSTOM_ENTRIES, type Entry, type EntryDraft } from '@threadkeep/sdk';
import { latestCompaction } from './context.js';

/** Whether an entry holds a message in the user's role, and so starts an exchange. */
export const isUserEntry = (entry: Entry): boolean => entry.type === 'message' && entry.message.role === 'user';

/** The id of the entry before this one on its branch. */
export const parentOf = (entry: Entry): string | null =>
  entry.type === 'leaf' && entry.targetId !== undefined ? entry.targetId : entry.parentId;

/** The path from the root to the entry `leafId`, out of all of a transcript's entries. */
export async function branchTo(entries: AsyncIterable<Entry>, leafId: string | null): Promise<Entry[]> {
  const byId = new Map<string | null, Entry>();
  for await (const entry of entries) {
    byId.set(entry.id, entry);
    if (entry.id === leafId) break;
  }
  const path = new Set<Entry>();
  for (let entry = byId.get(leafId); entry && !path.has(entry); entry = byId.get(parentOf(entry))) path.add(entry);
  return [...path].reverse();
}

/** A branch's entries, to be linked again in a new transcript. Only the latest compaction still means anything. */
export function asDrafts(branch: Branch): EntryDraft[] {
  const latest = latestCompaction(branch);
  return branch
    .filter((entry) => entry.type !== 'compaction' || entry === latest || entry.id === latest?.firstKeptEntryId)
    .filter((entry) => entry.type !== 'leaf')
    .map((entry) => ({ ...entry, parentId: undefined }));
}

/** The last line of a transcript is its leaf, so moving the leaf back to `entryId` takes an entry. */
export function rewindEntry(entryId: string | null): EntryDraft {
  return { type: 'custom', customType: CUSTOM_ENTRIES.rewind, parentId: entryId };
}

/** Whether an entry is one that moved the leaf. */
export function isRewind(entry: Entry): boolean {
  return entry.type === 'custom' && entry.customType === CUSTOM_ENTRIES.rewind;
}
