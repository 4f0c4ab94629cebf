import { isObject, pacer, parseJson } from '@threadkeep/util';
import JSON5 from 'json5';
import type { Rows } from './edits.js';

/** Small enough that even JSON5 parses one piece without holding up other sessions. */
const PIECE_BYTES = 32 * 2 ** 10;
const KEY_START = '"agent:';
const ROW_END = /\}\s*,\s*$/;
const LONGEST_ROW_END = 32;

/** The rows of a store's file. */
export interface Parsed {
  rows: Rows;
  /** False if it took JSON5. */
  isPlain: boolean;
}

/** JSON5 forgives what people type, such as a trailing comma or a comment, but is far slower. */
export function parseText(text: string): Parsed | undefined {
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
