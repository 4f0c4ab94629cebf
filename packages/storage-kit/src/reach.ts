import type { Entry } from '@threadkeep/sdk';
import { entryMessage } from '@threadkeep/transcript';

/** How far back a storage reads. Each call returns a fresh predicate, which is given entries from the leaf up and returns true at the last one needed. */
export type Reach = () => (entry: Entry) => boolean;

/** As far as `readContext` needs. */
export const toKeptBoundary: Reach = () => {
  let firstKept: string | undefined;
  return (entry) => {
    if (entry.type === 'compaction') firstKept ??= entry.firstKeptEntryId;
    if (entry.type === 'reset') firstKept ??= entry.firstKeptEntryId ?? entry.id;
    return firstKept !== undefined && entry.id === firstKept;
  };
};

/** As far as `readTail` needs. */
export function toMessageCount(limit: number): Reach {
  return () => {
    let messages = 0;
    return (entry) => entryMessage(entry) !== undefined && ++messages >= limit;
  };
}
