import type { Entry, TranscriptHeader } from '@threadkeep/sdk';
import { MAX_ENTRY_BYTES, nestsTooDeep, serializeEntry } from '@threadkeep/storage-kit';
import { isObject, type JsonObject, parseJson } from '@threadkeep/util';
import { mend } from './mend.js';

export const FORMAT_VERSION = 3;

/** Where an entry starts in the middle of a line. Quotes in a JSON string are escaped, so no text can match. */
const ENTRY_START = /(?<=\})(?=\{"[a-z])|(?=\{"type":"\w+",(?:"timestamp":"|"id":"[\w-]+","parentId":))/;

/** Something wrong in a transcript, and where. */
export interface Damage {
  offset: number;
  /** Unknown to a read that starts from the end. */
  line?: number;
  problem: string;
}

export type Report = (damage: Damage) => void;

export function describeDamage(path: string, { offset, line, problem }: Damage): string {
  return `${path}, ${line ? `line ${line}, ` : ''}byte ${offset}: ${problem}.`;
}

export interface ParsedLine {
  records: JsonObject[];
  /** Whether it is one JSON value. pi skips any other line. */
  isJson: boolean;
  problem?: string;
}

export const idOf = ({ id }: JsonObject, offset: number): string =>
  typeof id === 'string' && id ? id : offset.toString(16).padStart(8, '0');

function toRecord(value: unknown): JsonObject | undefined {
  // OpenClaw names the branch that was left as a leaf entry's parent.
  if (isObject(value) && value.type === 'leaf' && value.targetId !== undefined) value.parentId = value.targetId;
  return nestsTooDeep(value) ? undefined : mend(value);
}

export function parseLine(text: string | undefined): ParsedLine {
  if (text === undefined)
    return { records: [], isJson: true, problem: `skipped a line of more than ${MAX_ENTRY_BYTES / 2 ** 20} MiB` };
  if (!/\S/.test(text)) return { records: [], isJson: false };
  const value = parseJson(text);
  if (value === undefined) {
    const records = text
      .split(ENTRY_START)
      .map((part) => toRecord(parseJson(part)))
      .filter(isObject);
    const problem = records.length ? 'recovered the whole entries of several run together' : 'skipped a broken line';
    return { records, isJson: false, problem };
  }
  const record = toRecord(value);
  if (!record) return { records: [], isJson: true, problem: 'skipped a line that is no usable entry' };
  return { records: [record], isJson: true, problem: record === value ? undefined : 'mended malformed content' };
}

export const formatLine = (record: Entry | TranscriptHeader): string => `${serializeEntry(record)}\n`;

/** Whether a record says where it sits in the tree, as all do from version 2 on. */
export function isLinked(record: JsonObject): record is JsonObject & Entry {
  const { id, parentId } = record;
  return typeof id === 'string' && id !== '' && (parentId === null || typeof parentId === 'string');
}

export function asHeader(record: JsonObject | undefined): TranscriptHeader | undefined {
  return record?.type === 'session' ? (record as unknown as TranscriptHeader) : undefined;
}
