import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import {
  type Host,
  type KeyedRow,
  type Lease,
  type SessionRow,
  type Storage,
  ThreadkeepError,
  type TranscriptHeader,
  type TranscriptInfo,
  type TranscriptRef,
} from '@threadkeep/sdk';
import { allRows } from '@threadkeep/storage-kit';
import { hashOf } from '@threadkeep/util';
import { copyConversation } from '../copy-conversation.js';
import type { Agreed } from './copy-records.js';

type Conversation = TranscriptInfo & { header?: TranscriptHeader };

const conflict = (key: string, why: string): ThreadkeepError =>
  new ThreadkeepError('CONFLICT', `${key} was not moved: ${why}.`);

/** Oldest first, without those that a cleanup has removed. */
async function conversationsOf(storage: Storage, key: string): Promise<Conversation[]> {
  const found: Conversation[] = [];
  for (const info of await storage.transcripts(key)) {
    const { header, bytes } = await storage.readContext({ key, transcriptId: info.transcriptId });
    if (bytes > 0 || info.endedAt === undefined) found.unshift({ ...info, header });
  }
  return found;
}

async function fingerprint(storage: Storage, ref: TranscriptRef): Promise<{ count: number; hash: string }> {
  const hash = createHash('sha256');
  let count = 0;
  for await (const entry of storage.scan(ref)) {
    hash.update(JSON.stringify(entry));
    count++;
  }
  return { count, hash: hash.digest('hex') };
}

/** The destination may hold an earlier state of the session, from a run that was cut short or from before a move the other way. */
async function copy(
  source: Storage,
  target: Storage,
  lease: Lease,
  row: SessionRow,
  conversations: Conversation[],
): Promise<void> {
  const { key } = lease;
  const there = await target.get(key);
  const first = there ? conversations.findIndex(({ sessionId }) => sessionId === there.sessionId) : 0;
  if (first < 0 || (there && there.updatedAt > row.updatedAt))
    throw conflict(key, 'the destination has a different or later conversation under that key');

  const updatedAt = Number(row.updatedAt) || 0;
  for (const [index, { transcriptId, sessionId, startedAt, endedAt, header }] of conversations.entries()) {
    if (index < first) continue;
    const at = Math.min(conversations[index - 1]?.endedAt ?? updatedAt, updatedAt);
    const outcome = await copyConversation({
      storage: target,
      key,
      sessionId,
      entries: source.scan({ key, transcriptId }),
      stored: there && index === first ? (await target.transcripts(key))[0] : undefined,
      imported: { header, fileName: endedAt === undefined ? row.sessionFile : undefined },
      hasParent: Boolean(header?.parentSession),
      start: (change) => target.commit(lease, { ...change, patch: { sessionStartedAt: startedAt ?? null }, at }),
      append: (append) => target.commit(lease, { append, at }),
    });
    if (outcome !== 'copied') throw conflict(key, 'it has gone on differently in the destination');
  }
  const stale = Object.keys((await target.get(key)) ?? {}).map((field) => [field, null]);
  await target.commit(lease, { patch: { ...Object.fromEntries(stale), ...row }, at: updatedAt });
}

/** A null means the same as an absent field, and the file's place is the storage's own affair. */
const comparable = (row: SessionRow | undefined): object =>
  Object.fromEntries(Object.entries(row ?? {}).filter(([field, value]) => value !== null && field !== 'sessionFile'));

/** Copies a session with all its conversations, reads it back, and returns its number of entries. Fails with `CONFLICT` before changing anything. */
export async function copySession(
  source: Storage,
  target: Storage,
  { key, row }: KeyedRow,
): Promise<{ transcripts: number; entries: number }> {
  const conversations = await conversationsOf(source, key);
  const lease = await target.acquire(key);
  await copy(source, target, lease, row, conversations).finally(() => lease.release());

  const copies = await target.transcripts(key);
  const expected = comparable({ ...row, updatedAt: Number(row.updatedAt) || 0 });
  let isSame = isDeepStrictEqual(comparable(await target.get(key)), expected);
  let entries = 0;
  for (const { sessionId, transcriptId } of conversations) {
    const original = await fingerprint(source, { key, transcriptId });
    const twin = copies.find((info) => info.sessionId === sessionId);
    isSame &&=
      twin !== undefined &&
      isDeepStrictEqual(original, await fingerprint(target, { key, transcriptId: twin.transcriptId }));
    entries += original.count;
  }
  if (!isSame)
    throw new ThreadkeepError(
      'CHECK_FAILED',
      `The copy of ${key} differs from the original. Was a gateway writing to it?`,
    );
  return { transcripts: conversations.length, entries };
}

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
