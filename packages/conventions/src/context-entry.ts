import type { EntryDraft, Turn } from '@threadkeep/sdk';

/** The entry that puts a text in the context, or none if an earlier attempt at the turn has stored it. */
export function contextEntryOnce(
  { id, session }: Turn,
  { customType, content, display }: { customType: string; content: string; display: boolean },
): EntryDraft[] {
  const isStored = session.branch.some(
    (entry) =>
      entry.turnId === id &&
      entry.type === 'custom_message' &&
      entry.customType === customType &&
      entry.content === content,
  );
  return isStored ? [] : [{ type: 'custom_message', customType, content, display }];
}
