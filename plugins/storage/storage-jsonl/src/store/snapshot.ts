import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import { ifMissing, pacer, parseJson } from '@threadkeep/util';
import { isRow, type Rows } from './edits.js';
import { parseStore, parseText } from './parse.js';
import type { StorePaths } from './paths.js';

export const ROW_START: RegExp = /(?="agent:[^"]*"\s*:\s*\{)/;

/** What a store file holds or, if it is damaged, what could be recovered. */
export interface StoreFile {
  rows: Rows;
  /** The file's length. */
  size: number;
  /** The file, if it is plain JSON. */
  plain?: Buffer;
  /** The damaged file, and where to keep it before it is replaced. */
  damaged?: { bytes: Buffer; keepAt: string; isMissing?: boolean };
}

/** Adds a damaged file's intact rows to `rows`. For a broken row that `rows` lacks, adds a minimal one that names its transcript. */
async function salvage(text: string, rows: Rows): Promise<void> {
  const pace = pacer();
  for (const piece of text.split(ROW_START)) {
    await pace();
    // The first piece has the file's opening brace, and the last may have its closing one.
    const whole = parseText(`{${piece}}`) ?? parseText(`{${piece}`) ?? parseText(`${piece}}`);
    for (const [key, row] of whole?.rows ?? []) if (isRow(row)) rows.set(key, row);
    const key = parseJson(/^"agent:[^"]*"/.exec(piece)?.[0] ?? '');
    if (typeof key !== 'string' || rows.has(key)) continue;
    const field = (name: string): unknown =>
      parseJson(new RegExp(`"${name}":\\s*("[^"]*"|\\d+)`).exec(piece)?.[1] ?? '');
    const row = {
      sessionId: field('sessionId'),
      sessionFile: field('sessionFile'),
      updatedAt: field('updatedAt') ?? 0,
    };
    if (isRow(row)) rows.set(key, row);
  }
}

export const damagedPath = ({ snapshot }: StorePaths, bytes: Buffer): string =>
  `${snapshot}.damaged-${crc32(bytes).toString(16)}`;

/** The rows of a copy of a store, if it is whole. */
export async function readCopy(path: string): Promise<Rows> {
  const bytes = await readFile(path).catch(ifMissing);
  const parsed = bytes && (await parseStore(bytes));
  return parsed?.rows ?? new Map();
}

/** A missing file reads as empty, since it may have been deleted on purpose. Its last good copy is kept as a damaged file, which blocks cleanup. */
async function readMissing(paths: StorePaths): Promise<StoreFile> {
  const bytes = await readFile(paths.lastGood).catch(ifMissing);
  const hadRows = bytes && (await parseStore(bytes))?.rows.size;
  return {
    rows: new Map(),
    size: 0,
    damaged: hadRows ? { bytes, keepAt: damagedPath(paths, bytes), isMissing: true } : undefined,
  };
}

/** @param known The rows last seen, from which a damaged file is filled in. */
export async function readSnapshot(paths: StorePaths, known: Rows): Promise<StoreFile> {
  const bytes = await readFile(paths.snapshot).catch(ifMissing);
  if (!bytes) return readMissing(paths);
  const size = bytes.length;
  const parsed = await parseStore(bytes);
  if (parsed && isUtf8(bytes)) return { rows: parsed.rows, size, plain: parsed.isPlain ? bytes : undefined };
  const damaged = { bytes, keepAt: damagedPath(paths, bytes) };
  // The letters that did not decode are only in the original.
  if (parsed) return { rows: parsed.rows, size, damaged };

  const rows = new Map(known);
  const timeOf = (row: unknown): number => (isRow(row) ? row.updatedAt : -Infinity);
  for (const [key, row] of await readCopy(paths.lastGood))
    if (!(timeOf(known.get(key)) >= timeOf(row))) rows.set(key, row);
  await salvage(new TextDecoder().decode(bytes), rows);
  return { rows, size, damaged };
}
