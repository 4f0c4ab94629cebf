import { fstatSync } from 'node:fs';
import { rm, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { ifMissing, parseJson } from '@threadkeep/util';
import { appendLines, ensureFolder, readIfPresent, replaceFile, syncFolders, withFile } from './disk/durable.js';

/** Needs no lock: a record is one write to a file opened for appending. */
export async function appendLog(path: string, record: unknown): Promise<void> {
  await ensureFolder(dirname(path));
  await withFile(path, 'a+', async (file) => {
    const { size } = fstatSync(file.fd);
    // The name first: after a failed write the file may no longer be empty.
    if (size === 0) await syncFolders(dirname(path));
    await appendLines(file, size, `${JSON.stringify(record ?? null)}\n`);
  });
}

/** Leaves out torn lines. */
export async function readLog(path: string): Promise<unknown[]> {
  const lines = new TextDecoder().decode(await readIfPresent(path)).split('\n');
  return lines.map((line) => parseJson(line)).filter((record) => record !== undefined);
}

export async function trimLog(
  path: string,
  { maxBytes, keepLines }: { maxBytes: number; keepLines: number },
): Promise<void> {
  if (((await stat(path).catch(ifMissing))?.size ?? 0) <= maxBytes) return;
  await replaceFile(
    path,
    (await readLog(path))
      .slice(-keepLines)
      .map((record) => `${JSON.stringify(record)}\n`)
      .join(''),
  );
}

/** Torn lines go too, since nothing says whose they were. */
export async function removeFromLog(path: string, matches: (record: unknown) => boolean): Promise<void> {
  const size = (await stat(path).catch(ifMissing))?.size;
  if (size === undefined) return;
  const kept = (await readLog(path)).filter((record) => !matches(record));
  const text = kept.map((record) => `${JSON.stringify(record)}\n`).join('');
  await rm(`${path}.tmp`, { force: true });
  if (kept.length === 0) {
    await rm(path, { force: true });
    await syncFolders(dirname(path));
  } else if (Buffer.byteLength(text) !== size) await replaceFile(path, text);
}
