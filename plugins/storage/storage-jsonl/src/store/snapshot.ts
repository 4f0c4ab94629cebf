// Reads a store's file, and recovers what it can of a damaged one.
import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import { ifMissing, isObject, pacer, parseJson } from '@threadkeep/util';
import JSON5 from 'json5';
import type { StorePaths } from '../layout.js';
import { withBlankingDone } from './blanking.js';
import { isRow, type Rows } from './edits.js';

/** Small enough that even JSON5 parses one piece without holding up other sessions. */
const PIECE_BYTES = 32 * 2 ** 10;
const KEY_START = '"agent:';
const ROW_END = /\}\s*,\s*$/;
const LONGEST_ROW_END = 32;
export const ROW_START: RegExp = /(?="agent:[^"]*"\s*:\s*\{)/;

/** The rows of a store's file. */
interface Parsed {
  rows: Rows;
  /** False if it took JSON5. */
  isPlain: boolean;
}

/** JSON5 forgives what people type, such as a trailing comma or a comment, but is far slower. */
function parseText(text: string): Parsed | undefined {
  const plain = parseJson(text);
  const value = plain ?? parseJson(text, JSON5.parse);
  return isObject(value) ? { rows: new Map(Object.entries(value)), isPlain: plain !== undefined } : undefined;
}

/** The next comma that seems to lie between two rows, or the file's end. */
function nextCut(file: Buffer, from: number): number {
  for (let key = file.indexOf(KEY_START, from); key >= 0; key = file.indexOf(KEY_START, key + 1))
    if (ROW_END.test(file.toString('latin1', key - LONGEST_ROW_END, key))) return file.lastIndexOf(',', key);
  return file.length;
}

/** Parses a piece at a time. A cut inside a row or a comment leaves a piece that does not parse; then the whole is tried. */
export async function parseStore(file: Buffer): Promise<Parsed | undefined> {
  const decoder = new TextDecoder();
  const parsed: Parsed = { rows: new Map(), isPlain: true };
  const pace = pacer();
  for (let start = 0; start <= file.length; ) {
    const end = nextCut(file, start + PIECE_BYTES);
    const opening = start === 0 ? '' : '{';
    const closing = end === file.length ? '' : '}';
    const piece = parseText(opening + decoder.decode(file.subarray(start, end)) + closing);
    if (!piece) return parseText(decoder.decode(file));
    for (const [key, row] of piece.rows) parsed.rows.set(key, row);
    parsed.isPlain &&= piece.isPlain;
    start = end + 1;
    await pace();
  }
  return parsed;
}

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
  const stored = await readFile(paths.snapshot).catch(ifMissing);
  if (!stored) return readMissing(paths);
  const bytes = await withBlankingDone(paths, stored);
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
