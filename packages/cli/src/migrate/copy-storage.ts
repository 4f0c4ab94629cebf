import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Host, isThreadkeepError, type Records, type Storage, ThreadkeepError } from '@threadkeep/sdk';
import { progress } from '../terminal.js';
import { copySession } from './copy-session.js';
import { moveQueue } from './move-queue.js';

/** Holds a hash of each document as both storages had it after the last migration. */
const AGREED = 'migration/documents';
/** Longer than a dead gateway's lease, by default. */
const GATEWAY_WAIT_MS = 20_000;

/** What a migration copied and checked. */
export interface Migration {
  sessions: number;
  transcripts: number;
  entries: number;
  logs: number;
  documents: number;
  waitingMessages: number;
  /** Archives and transcripts that belong to no session, and so stay behind. */
  unowned: number;
  problems: string[];
}

async function copyLog(source: Records, target: Records, name: string): Promise<void> {
  const present = new Set((await target.readLog(name)).map((record) => JSON.stringify(record)));
  for (const record of await source.readLog(name))
    if (!present.has(JSON.stringify(record))) await target.appendLog(name, record);
}

/** A document that has changed in the destination since the last migration is never overwritten. Returns the conflicts. */
async function copyDocuments(source: Records, target: Records, names: readonly string[]): Promise<string[]> {
  const hashOf = (value: unknown): string | undefined =>
    value === undefined ? undefined : createHash('sha256').update(JSON.stringify(value)).digest('hex');
  const agreed = { ...((await target.readDocument(AGREED)) as Record<string, string | undefined>) };
  const conflicts: string[] = [];
  for (const name of names.filter((each) => each !== AGREED)) {
    const value = await source.readDocument(name);
    const [ours, theirs] = [hashOf(value), hashOf(await target.readDocument(name))];
    if ([undefined, ours, agreed[name]].includes(theirs)) {
      await target.updateDocument(name, () => value);
      agreed[name] = ours;
    } else if (ours !== agreed[name]) conflicts.push(`${name} was not moved: it has changed in the destination too.`);
  }
  for (const storage of [source, target]) await storage.updateDocument(AGREED, () => agreed);
  return conflicts;
}

/** A gateway that was just killed still holds its waiting messages for a while. */
async function awaitQuiet(storage: Storage, signal: AbortSignal): Promise<void> {
  for (
    const end = Date.now() + GATEWAY_WAIT_MS;
    await storage.otherGateways?.();
    await sleep(500, undefined, { signal })
  ) {
    if (Date.now() > end)
      throw new ThreadkeepError('GATEWAY_RUNNING', `A gateway is using ${storage.describe('main')}. Stop it first.`);
  }
}

/** Copies all that a storage holds. Only the queue leaves the source, so that each is answered once. */
export async function copyStorage(from: Host, to: Host, signal: AbortSignal): Promise<Migration> {
  const source = from.use('storage');
  const target = to.use('storage');
  for (const storage of [source, target]) await awaitQuiet(storage, signal);
  const agents = await source.agents();
  // This refuses a damaged store, whose missing rows would be left behind unnoticed.
  const artifacts = (await Promise.all(agents.map((agentId) => from.use('upkeep').artifacts(agentId)))).flat();
  const rows = (await Promise.all(agents.map((agentId) => source.list(agentId)))).flatMap((page) => page.rows);
  const { logs, documents } = await from.use('records').names();
  const unowned = artifacts.filter(({ key, kind }) => !key && (kind === 'archive' || kind === 'transcript')).length;
  const result: Migration = {
    sessions: 0,
    transcripts: 0,
    entries: 0,
    logs: logs.length,
    documents: documents.filter((name) => name !== AGREED).length,
    waitingMessages: 0,
    unowned,
    problems: [],
  };

  const advance = progress('Moving session', rows.length);
  for (const [index, keyed] of rows.entries()) {
    signal.throwIfAborted();
    try {
      const { transcripts, entries } = await copySession(source, target, keyed);
      result.sessions++;
      result.transcripts += transcripts;
      result.entries += entries;
    } catch (error) {
      if (!isThreadkeepError(error, 'CONFLICT') && !isThreadkeepError(error, 'CHECK_FAILED')) throw error;
      result.problems.push(error.message);
    }
    advance(index + 1);
  }
  for (const name of logs) await copyLog(from.use('records'), to.use('records'), name);
  result.problems.push(...(await copyDocuments(from.use('records'), to.use('records'), documents)));
  result.waitingMessages = await moveQueue(from.use('queue'), to.use('queue'));
  return result;
}
