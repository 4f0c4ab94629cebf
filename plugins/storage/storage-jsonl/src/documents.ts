import { dirname } from 'node:path';
import { messageOf, ThreadkeepError } from '@threadkeep/sdk';
import JSON5 from 'json5';
import { ensureFolder, readIfPresent, replaceFile } from './disk/durable.js';
import { lockFile } from './disk/file-lock.js';
import type { LockWait } from './disk/mutex.js';

/** An update holds its lock for one read and one write. */
const STALE_LOCK_MS = 60_000;

/** People edit these files, so a damaged one is an error and is never taken for an absent one. */
export async function readDocument(path: string): Promise<unknown> {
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

export async function updateDocument<Value>(
  path: string,
  change: (current: unknown) => Value,
  lockWait: LockWait,
): Promise<Value> {
  await ensureFolder(dirname(path));
  const unlock = await lockFile(`${path}.lock`, STALE_LOCK_MS, lockWait);
  try {
    const value = change(await readDocument(path));
    await replaceFile(path, `${JSON.stringify(value, null, 2)}\n`);
    return value;
  } finally {
    unlock();
  }
}
