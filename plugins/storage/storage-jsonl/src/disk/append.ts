import { appendFile, closeSync, fdatasync, fstatSync, openSync, readSync, type Stats, writeFileSync } from 'node:fs';
import { truncate } from 'node:fs/promises';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { PRIVATE_FILE, SMALL_SIZE, syncFolders } from './durable.js';

/**
 * Appends and syncs whole lines, after ending a line that an earlier writer left open. Only the sync and a large write
 * go through the thread pool. Resolves with the file's state before and after.
 * @param isOnlyWriter Then a failed write is taken back. Should it stay, it reads as a torn line.
 */
export async function appendLines(
  path: string,
  lines: string,
  { isOnlyWriter = false, syncs = true } = {},
): Promise<[Stats, Stats]> {
  const fd = openSync(path, 'a+', PRIVATE_FILE);
  const before = fstatSync(fd);
  try {
    const last = Buffer.from('\n');
    if (before.size > 0) readSync(fd, last, 0, 1, before.size - 1);
    // The name first: after a failed write the file may no longer be empty.
    else await syncFolders(dirname(path));
    const text = last.toString() === '\n' ? lines : `\n${lines}`;
    if (text.length <= SMALL_SIZE) writeFileSync(fd, text);
    else await promisify(appendFile)(fd, text);
    if (syncs)
      await new Promise<void>((synced, failed) => fdatasync(fd, (error) => (error ? failed(error) : synced())));
    return [before, fstatSync(fd)];
  } catch (error) {
    if (isOnlyWriter) await truncate(path, before.size).catch(() => {});
    throw error;
  } finally {
    closeSync(fd);
  }
}
