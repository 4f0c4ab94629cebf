// Logs and documents, a file each.
import { rm, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, type Records, ThreadkeepError } from '@threadkeep/sdk';
import { ifMissing, Lanes, parseJson } from '@threadkeep/util';
import JSON5 from 'json5';
import { appendLines } from './disk/append.js';
import { cannot, ensureFolder, readIfPresent, replaceFile, syncFolders } from './disk/durable.js';
import { lockFile } from './disk/file-lock.js';
import { Layout } from './layout.js';

/** An update holds its lock for one read and one write. */
const STALE_LOCK_MS = 60_000;

const toLines = (records: unknown[]): string => records.map((record) => `${JSON.stringify(record)}\n`).join('');

/** Needs no lock: a record is one write to a file opened for appending. */
export async function appendLog(path: string, record: unknown, { mayBeLost = false } = {}): Promise<void> {
  await ensureFolder(dirname(path));
  await appendLines(path, toLines([record ?? null]), { syncs: !mayBeLost });
}

/** Leaves out torn lines. */
export async function readLog(path: string): Promise<unknown[]> {
  const lines = new TextDecoder().decode(await readIfPresent(path)).split('\n');
  return lines.map((line) => parseJson(line)).filter((record) => record !== undefined);
}

async function trimLog(path: string, { maxBytes, keepLines }: Parameters<Records['trimLog']>[1]): Promise<void> {
  if (((await stat(path).catch(ifMissing))?.size ?? 0) <= maxBytes) return;
  await replaceFile(path, toLines((await readLog(path)).slice(-keepLines)));
}

/** Torn lines go too, since nothing says whose they were. */
async function removeFromLog(path: string, matches: (record: unknown) => boolean): Promise<void> {
  const size = (await stat(path).catch(ifMissing))?.size;
  if (size === undefined) return;
  const kept = (await readLog(path)).filter((record) => !matches(record));
  const text = toLines(kept);
  await rm(`${path}.tmp`, { force: true });
  if (kept.length === 0) {
    await rm(path, { force: true });
    await syncFolders(dirname(path));
  } else if (Buffer.byteLength(text) !== size) await replaceFile(path, text);
}

/** People edit these files, so a damaged one is an error and is never taken for an absent one. */
async function readDocument(path: string): Promise<unknown> {
  const bytes = await readIfPresent(path);
  try {
    return bytes && JSON5.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch (error) {
    throw new ThreadkeepError(
      'DOCUMENT_DAMAGED',
      `Cannot read ${path}: ${messageOf(error)}. Repair the file or move it away.`,
    );
  }
}

async function updateDocument<Value>(
  path: string,
  change: (current: unknown) => Value,
  waitMs: number,
): Promise<Value> {
  await ensureFolder(dirname(path));
  const unlock = await lockFile(`${path}.lock`, STALE_LOCK_MS, { until: performance.now() + waitMs });
  try {
    const value = change(await readDocument(path));
    await replaceFile(path, `${JSON.stringify(value, null, 2)}\n`);
    return value;
  } finally {
    unlock();
  }
}

export function recordsIn(layout: Layout, acquireTimeoutMs: number): Records {
  const writes = new Lanes();
  const changeLog = (verb: string, name: string, change: (path: string) => Promise<void>): Promise<void> =>
    writes.run(name, () => change(layout.named(name, 'jsonl'))).catch(cannot(`${verb} the log ${name}`));

  return {
    appendLog: (name, record, options) => changeLog('write', name, (path) => appendLog(path, record, options)),
    readLog: (name) => readLog(layout.named(name, 'jsonl')).catch(cannot(`read the log ${name}`)),
    trimLog: (name, limits) => changeLog('trim', name, (path) => trimLog(path, limits)),
    removeFromLog: (name, matches) => changeLog('rewrite', name, (path) => removeFromLog(path, matches)),
    readDocument: (name) => readDocument(layout.named(name, 'json')).catch(cannot(`read ${name}`)),
    updateDocument: (name, change) =>
      writes
        .run(name, () => updateDocument(layout.named(name, 'json'), change, acquireTimeoutMs))
        .catch(cannot(`write ${name}`)),
    names: async (prefix = '') => ({
      logs: await layout.allNamed('jsonl', prefix),
      documents: await layout.allNamed('json', prefix),
    }),
  };
}
