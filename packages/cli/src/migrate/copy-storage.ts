import { isThreadkeepError, type Storage } from '@threadkeep/sdk';
import { progress } from '../terminal.js';
import { copySession } from './copy-session.js';

/** A document that the destination had in another version is kept under this prefix. */
const REPLACED = 'replaced/';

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

async function copyLog(source: Storage, target: Storage, name: string): Promise<void> {
  const present = new Set((await target.readLog(name)).map((record) => JSON.stringify(record)));
  for (const record of await source.readLog(name))
    if (!present.has(JSON.stringify(record))) await target.appendLog(name, record);
}

/** Copies all that a storage holds. Only waiting messages leave the source, so that each is answered once. */
export async function copyStorage(source: Storage, target: Storage, signal: AbortSignal): Promise<Migration> {
  const agents = await source.agents();
  // This refuses a damaged store, whose missing rows would be left behind unnoticed.
  const artifacts = (await Promise.all(agents.map((agentId) => source.artifacts(agentId)))).flat();
  const rows = (await Promise.all(agents.map((agentId) => source.list(agentId)))).flatMap((page) => page.rows);
  const { logs, documents } = await source.names();
  const unowned = artifacts.filter(({ key, kind }) => !key && (kind === 'archive' || kind === 'transcript')).length;
  const result: Migration = {
    sessions: 0,
    transcripts: 0,
    entries: 0,
    logs: logs.length,
    documents: documents.length,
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
  for (const name of logs) await copyLog(source, target, name);
  for (const name of documents) {
    const value = await source.readDocument(name);
    const replaced = await target.readDocument(name);
    if (replaced !== undefined && JSON.stringify(replaced) !== JSON.stringify(value) && !name.startsWith(REPLACED))
      await target.updateDocument(REPLACED + name, () => replaced);
    await target.updateDocument(name, () => value);
  }
  for (const message of await source.queue.reclaim()) {
    await target.queue.put(message);
    await source.queue.finish(message.id);
    result.waitingMessages++;
  }
  return result;
}
