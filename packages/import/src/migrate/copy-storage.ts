import { setTimeout as sleep } from 'node:timers/promises';
import { progress } from '@threadkeep/library/internal';
import { type Host, isRetryable, isThreadkeepError, type Queue, type Storage, ThreadkeepError } from '@threadkeep/sdk';
import { allRows } from '@threadkeep/storage-kit';
import { hashOf } from '@threadkeep/util';
import { copyDocuments, copyLogs, OWN_DOCUMENTS, readAgreed, writeAgreed } from './copy-records.js';
import { copyDeletions, copySession, hasConversation, isUnchanged, versionOf } from './copy-session.js';

/** Longer than a dead gateway's lease, by default. */
const GATEWAY_WAIT_MS = 20_000;

/** What a migration copied and checked. */
export interface Migration {
  sessions: number;
  transcripts: number;
  entries: number;
  /** Sessions that were deleted in the source since the last migration, and are now in the destination too. */
  removed: number;
  /** In the destination, those that now hold notes included. */
  logs: number;
  documents: number;
  waitingMessages: number;
  /** Archives and transcripts that belong to no session, and so stay behind. */
  unowned: number;
  problems: string[];
}

/** Notes are files in a workspace, and a log as well where the storage is shared. */
async function copyNotes(to: Host, signal: AbortSignal): Promise<void> {
  for (const { key } of await allRows(to.use('storage'))) {
    signal.throwIfAborted();
    // Another program may have written a key that routing refuses. It has no notes then.
    const route = await to.resolve(key).catch((error: unknown) => {
      if (isRetryable(error) || !isThreadkeepError(error)) throw error;
    });
    if (route) await to.use('workspace').syncNotes?.(route);
  }
  await to.use('workspace').syncErasures?.(signal);
}

/** A gateway that was just killed still holds its waiting messages for a while. */
export async function awaitQuiet(storage: Storage, signal: AbortSignal): Promise<void> {
  for (
    const end = Date.now() + GATEWAY_WAIT_MS;
    await storage.otherGateways?.();
    await sleep(500, undefined, { signal })
  ) {
    if (Date.now() > end)
      throw new ThreadkeepError('GATEWAY_RUNNING', `A gateway is using ${storage.describe('main')}. Stop it first.`);
  }
}

/** Moves the waiting items, the dead letters and the ids that are remembered. Returns how many items there were. */
async function moveQueue(source: Queue, target: Queue): Promise<number> {
  const contents = await source.dump();
  await target.load(contents);
  for (const { id } of contents.items) await source.drop(id, { forget: true });
  return contents.items.length;
}

/** Copies all that a storage holds. Only the queue leaves the source, so that each is answered once. */
export async function copyStorage(from: Host, to: Host, signal: AbortSignal): Promise<Migration> {
  const source = from.use('storage');
  const target = to.use('storage');
  for (const storage of [source, target]) await awaitQuiet(storage, signal);
  const agents = await source.agents();
  // This refuses a damaged store, whose missing rows would be left behind unnoticed.
  const artifacts = (await Promise.all(agents.map((agentId) => from.use('upkeep').artifacts(agentId)))).flat();
  const rows = await allRows(source);
  const records = [from.use('records'), to.use('records')] as const;
  const { documents: allDocuments } = await from.use('records').names();
  const documents = allDocuments.filter((name) => !name.startsWith(OWN_DOCUMENTS));
  const agreed = await readAgreed(...records, 'sessions');
  const unowned = artifacts.filter(({ key, kind }) => !key && (kind === 'archive' || kind === 'transcript')).length;
  const result: Migration = {
    sessions: 0,
    transcripts: 0,
    entries: 0,
    logs: 0,
    documents: documents.length,
    waitingMessages: 0,
    unowned,
    ...(await copyDeletions(from, to, agreed, signal)),
  };

  const advance = progress('Moving session', rows.length);
  for (const [index, keyed] of rows.entries()) {
    signal.throwIfAborted();
    try {
      // The destination has deleted it since the last migration.
      if (isUnchanged(agreed, keyed) && !(await hasConversation(target, keyed))) continue;
      const { transcripts, entries } = await copySession(source, target, keyed);
      agreed.set(hashOf(keyed.key), versionOf(keyed.row));
      result.sessions++;
      result.transcripts += transcripts;
      result.entries += entries;
    } catch (error) {
      if (!isThreadkeepError(error, 'CONFLICT') && !isThreadkeepError(error, 'CHECK_FAILED')) throw error;
      result.problems.push(error.message);
    }
    advance(index + 1);
  }
  await writeAgreed(...records, 'sessions', agreed);
  await copyLogs(...records);
  await copyNotes(to, signal);
  result.logs = (await to.use('records').names()).logs.length;
  result.problems.push(...(await copyDocuments(...records, documents)));
  result.waitingMessages = await moveQueue(from.use('queue'), to.use('queue'));
  return result;
}
