import { type Change, type Entry, parseKey, type Storage, type TranscriptInfo } from '@threadkeep/sdk';

const BATCH_CHARS = 500_000;

export interface ConversationCopy {
  storage: Storage;
  key: string;
  sessionId: string;
  entries: AsyncIterable<Entry>;
  /** What an earlier run has left of it in `storage`. Without that, it is started. */
  stored?: Pick<TranscriptInfo, 'transcriptId' | 'endedAt'>;
  /** The header and file to start it with. */
  imported: NonNullable<NonNullable<Change['rotate']>['imported']>;
  /** Whether it continues the conversation before it, as a successor does after a compaction. */
  hasParent: boolean;
  start(change: Pick<Change, 'rotate'>): Promise<unknown>;
  append(entries: Entry[]): Promise<unknown>;
}

/**
 * - `copied`: the destination now has exactly the source's entries.
 * - `ahead`: it had all of them, and has gone on or ended.
 * - `conflict`: it has something else, and was not changed.
 */
export type Outcome = 'copied' | 'ahead' | 'conflict';

/** Only ever appends, to nothing or to the start of the same conversation, so it can be cut short anywhere and run again. */
export async function copyConversation(copy: ConversationCopy): Promise<Outcome> {
  const { storage, key, sessionId, stored, imported } = copy;
  const entries = copy.entries[Symbol.asyncIterator]();
  if (stored) {
    for await (const entry of storage.scan({ key, transcriptId: stored.transcriptId })) {
      const next = await entries.next();
      if (next.done) return 'ahead';
      if (next.value.id === entry.id) continue;
      await entries.return?.();
      return 'conflict';
    }
    if (stored.endedAt !== undefined) return (await entries.next()).done ? 'ahead' : 'conflict';
  } else {
    const previous = copy.hasParent ? 'parent' : 'archive';
    await copy.start({ rotate: { sessionId, previous, topicId: parseKey(key).topicId, imported } });
  }

  let batch: Entry[] = [];
  let chars = 0;
  for await (const entry of { [Symbol.asyncIterator]: () => entries }) {
    batch.push(entry);
    chars += JSON.stringify(entry).length;
    if (chars < BATCH_CHARS) continue;
    await copy.append(batch);
    [batch, chars] = [[], 0];
  }
  if (batch.length > 0) await copy.append(batch);
  return 'copied';
}
