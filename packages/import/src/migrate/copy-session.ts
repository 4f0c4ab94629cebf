import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import {
  type Entry,
  type KeyedRow,
  type Lease,
  parseKey,
  type SessionRow,
  type Storage,
  ThreadkeepError,
  type TranscriptHeader,
  type TranscriptInfo,
  type TranscriptRef,
} from '@threadkeep/sdk';

const BATCH_CHARS = 500_000;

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

async function fingerprint(
  storage: Storage,
  ref: TranscriptRef,
  most = Infinity,
): Promise<{ count: number; hash: string }> {
  const hash = createHash('sha256');
  let count = 0;
  for await (const entry of storage.scan(ref)) {
    if (count === most) break;
    hash.update(JSON.stringify(entry));
    count++;
  }
  return { count, hash: hash.digest('hex') };
}

/** Passes on the entries after the first `skip`, in batches of a bounded size. */
export async function copyEntries(
  entries: AsyncIterable<Entry>,
  skip: number,
  append: (batch: Entry[]) => Promise<unknown>,
): Promise<void> {
  let [batch, chars, seen] = [[] as Entry[], 0, 0];
  for await (const entry of entries) {
    if (seen++ < skip) continue;
    batch.push(entry);
    if ((chars += JSON.stringify(entry).length) < BATCH_CHARS) continue;
    await append(batch);
    [batch, chars] = [[], 0];
  }
  if (batch.length > 0) await append(batch);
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
  const present = await fingerprint(target, { key });
  if (
    !isDeepStrictEqual(
      present,
      await fingerprint(source, { key, transcriptId: conversations[first]?.transcriptId }, present.count),
    )
  )
    throw conflict(key, 'it has gone on differently in the destination');

  const updatedAt = Number(row.updatedAt) || 0;
  for (const [index, { transcriptId, sessionId, startedAt, endedAt, header }] of conversations.entries()) {
    if (index < first) continue;
    const at = Math.min(conversations[index - 1]?.endedAt ?? updatedAt, updatedAt);
    const isResumed = there && index === first;
    const imported = { header, fileName: endedAt === undefined ? row.sessionFile : undefined };
    const rotate = {
      sessionId,
      previous: header?.parentSession ? ('parent' as const) : ('archive' as const),
      topicId: parseKey(key).topicId,
      imported,
    };
    if (!isResumed) await target.commit(lease, { rotate, patch: { sessionStartedAt: startedAt ?? null }, at });
    await copyEntries(source.scan({ key, transcriptId }), isResumed ? present.count : 0, (append) =>
      target.commit(lease, { append, at }),
    );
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
