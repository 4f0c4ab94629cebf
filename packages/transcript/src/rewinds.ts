import { CUSTOM_ENTRIES, type Entry, type EntryDraft } from '@threadkeep/sdk';

/** The last line of a transcript is its leaf, so moving the leaf back to `entryId` takes an entry. */
export function rewindEntry(entryId: string | null): EntryDraft {
  return { type: 'custom', customType: CUSTOM_ENTRIES.rewind, parentId: entryId };
}

/** Whether an entry is one that moved the leaf. */
export function isRewind(entry: Entry): boolean {
  return entry.type === 'custom' && entry.customType === CUSTOM_ENTRIES.rewind;
}
