import { type Stats, statSync } from 'node:fs';

export const MISSING = 'missing';

/** Tells one state of a file from another without reading it. */
export function stampOf(stats: Stats | undefined): string {
  return stats ? `${stats.ino}:${stats.mtimeMs}:${stats.size}` : MISSING;
}

/** The same without the inode, so that it still holds for a copy that keeps file times. */
export function revisionOf(stats: Stats | undefined): string {
  return stats ? `${Math.floor(stats.mtimeMs * 10)}:${stats.size}` : MISSING;
}

export function revisionAt(path: string): string {
  return revisionOf(statSync(path, { throwIfNoEntry: false }));
}

/** Whether a revision is `first`, or both newer and longer. */
export function isSameOrLater(revision: string, first: string): boolean {
  const [time = NaN, size = NaN] = revision.split(':').map(Number);
  const [firstTime = NaN, firstSize = NaN] = first.split(':').map(Number);
  return revision === first || (time >= firstTime && size > firstSize);
}

/** Synchronous because a trip through the thread pool costs many times the call itself. */
export function stampAt(path: string): string {
  return stampOf(statSync(path, { throwIfNoEntry: false }));
}
