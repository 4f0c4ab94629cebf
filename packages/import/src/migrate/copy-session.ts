import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import {
  type KeyedRow,
  type Lease,
  type SessionRow,
  type Storage,
  ThreadkeepError,
  type TranscriptHeader,
  type TranscriptInfo,
  type TranscriptRef,
} from '@threadkeep/sdk';
import { copyConversation } from '../copy-conversation.js';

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
  let [entries, isSame] = [
    0,
    isDeepStrictEqual(comparable(await target.get(key)), comparable({ ...row, updatedAt: Number(row.updatedAt) || 0 })),
  ];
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
