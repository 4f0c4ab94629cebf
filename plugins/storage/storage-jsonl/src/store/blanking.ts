// Takes a row out of a store's file by writing spaces over it, so that an erasure need not write all the other rows.
import { fstatSync, writeSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import { fieldsOf, parseJson } from '@threadkeep/util';
import { readIfPresent, replaceFile, withFile } from '../disk/durable.js';
import { stampAt, stampOf } from '../disk/stamp.js';
import type { StorePaths } from '../layout.js';

const SPACE = 0x20;
const ROW_END = '\n  }';

/** A row, and the bytes without which the file is still valid JSON. */
export interface PlacedRow {
  row: unknown;
  start: number;
  end: number;
}

/** The place of the first byte from `from` that is no space. */
export function skipSpaces(file: Buffer, from: number, step: 1 | -1): number {
  let place = from;
  while (file[place] === SPACE) place += step;
  return place;
}

/** It is `unclear` unless the file names the key at most once, and lays its row out as we do. */
export function findRow(file: Buffer, key: string): PlacedRow | 'absent' | 'unclear' {
  const quoted = JSON.stringify(key);
  const named = file.indexOf(quoted);
  if (named < 0) return 'absent';
  const start = named - '\n  '.length;
  if (file.toString('latin1', start, named) !== '\n  ' || file.includes(quoted, named + 1)) return 'unclear';
  const end = file.indexOf(ROW_END, named) + ROW_END.length;
  const [only, ...others] = Object.values(fieldsOf(parseJson(`{${file.toString('utf8', start, end)}}`)));
  if (only === undefined || others.length > 0) return 'unclear';

  const [before, after] = [skipSpaces(file, start - 1, -1), skipSpaces(file, end, 1)];
  const isComma = (place: number): boolean => file.toString('latin1', place, place + 1) === ',';
  if (isComma(before)) return { row: only, start: before, end };
  // The first row takes the comma after it.
  return before === 0 ? { row: only, start, end: isComma(after) ? after + 1 : end } : 'unclear';
}

/**
 * Returns the file's new stamp, or undefined if the file must be written anew instead.
 *
 * A power cut can leave half of the write, and a reader can see half. So it is noted first, for `withBlankingDone`.
 * @param file The content that `path` had at `stamp`. It is changed too.
 */
export async function blank(
  paths: StorePaths,
  { path, stamp, file }: { path: string; stamp: string; file: Buffer },
  { start, end }: PlacedRow,
): Promise<string | undefined> {
  file.fill(SPACE, start, end);
  await replaceFile(paths.blanking, JSON.stringify({ start, end, checksum: crc32(file) }));
  const written = await withFile(path, 'r+', async (handle) => {
    const stats = fstatSync(handle.fd);
    // Another link to the file is someone's backup.
    if (stampOf(stats) !== stamp || stats.nlink > 1) return undefined;
    if (writeSync(handle.fd, file, start, end - start, start) < end - start) return undefined;
    const after = stampOf(fstatSync(handle.fd));
    await handle.datasync();
    return after;
    // A file that cannot be written to may still be replaced.
  }).catch(() => undefined);
  // Where the file system's clock is coarse, other processes would not notice the change.
  if (written === undefined || written === stamp || written !== stampAt(path)) return undefined;
  await rm(paths.blanking);
  return written;
}

/** The file as it is once the blanking that was begun on it is complete. */
export async function withBlankingDone(paths: StorePaths, file: Buffer): Promise<Buffer> {
  const { start, end, checksum } = fieldsOf(parseJson(String((await readIfPresent(paths.blanking)) ?? '')));
  if (typeof start !== 'number' || typeof end !== 'number' || start < 0 || end > file.length) return file;
  const done = Buffer.from(file).fill(SPACE, start, end);
  return crc32(done) === checksum ? done : file;
}

/** A file with the stamp that it had before it was read. */
export async function readStamped(path: string): Promise<{ path: string; stamp: string; file: Buffer }> {
  const stamp = stampAt(path);
  return { path, stamp, file: await readFile(path) };
}
