import type { Host, KeyedRow, SessionRow, Storage } from '@threadkeep/sdk';
import { allRows } from '@threadkeep/storage-kit';
import { hashOf } from '@threadkeep/util';
import type { Agreed } from './agreed.js';

export const versionOf = ({ sessionId, updatedAt }: SessionRow): string => hashOf(sessionId, Number(updatedAt) || 0);

/** Keys are recorded as hashes, so that an erasure leaves no name here. */
export const isUnchanged = (agreed: Agreed, { key, row }: KeyedRow): boolean =>
  agreed.get(hashOf(key)) === versionOf(row);

/** Whether a storage's session has this conversation, now or among its earlier ones. */
export async function hasConversation(storage: Storage, { key, row }: KeyedRow): Promise<boolean> {
  for (const { sessionId, transcriptId, endedAt } of await storage.transcripts(key)) {
    if (sessionId !== row.sessionId) continue;
    return endedAt === undefined || (await storage.readTail({ key, transcriptId }, 1)).length > 0;
  }
  return false;
}

async function hasArchive(host: Host, { key, row }: KeyedRow): Promise<boolean> {
  for await (const { sessionId } of host.use('upkeep').dump(key)) if (sessionId === row.sessionId) return true;
  return false;
}

/**
 * Removes from the destination the sessions that the source has lost since the last migration. Each is archived
 * if the source has its archive, and erased otherwise. One that has gone on in the destination is left, and named.
 */
export async function copyDeletions(
  from: Host,
  to: Host,
  agreed: Agreed,
  signal: AbortSignal,
): Promise<{ removed: number; problems: string[] }> {
  const source = from.use('storage');
  const problems: string[] = [];
  let removed = 0;
  for (const keyed of await allRows(to.use('storage'))) {
    signal.throwIfAborted();
    const { key } = keyed;
    if (!agreed.has(hashOf(key))) continue;
    if (!isUnchanged(agreed, keyed)) {
      if (!(await source.get(key))) problems.push(`${key} was deleted, but stays: it has gone on in the destination.`);
      continue;
    }
    if (await hasConversation(source, keyed)) continue;
    const erase = !(await hasArchive(from, keyed));
    if (erase) await to.use('queue').erase(key);
    await to.hold(key, (session) => session.remove({ erase }));
    agreed.delete(hashOf(key));
    removed++;
  }
  return { removed, problems };
}
