import { type Entry, ThreadkeepError, type TranscriptHeader } from '@threadkeep/sdk';
import { MAX_LINE_BYTES } from '../disk/lines.js';
import { type Fields, isFields, nestsDeeperThan, tryJson } from '../json.js';
import { mend } from './mend.js';

export const FORMAT_VERSION = 3;
/** Well below the depth at which recursive code, `JSON.stringify` included, runs out of stack. */
const MAX_NESTING = 256;
const LIMITS = `${MAX_LINE_BYTES / 2 ** 20} MiB or ${MAX_NESTING} levels of nesting`;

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

/** What one line holds. */
export interface ParsedLine {
  records: Fields[];
  /** Whether it is one JSON value. pi skips any other line. */
  isJson: boolean;
  problem?: string;
}

function toRecord(value: unknown): Fields | undefined {
  return nestsDeeperThan(MAX_NESTING, value) ? undefined : mend(value);
}

export function parseLine(text: string | undefined): ParsedLine {
  if (text === undefined) return { records: [], isJson: true, problem: `skipped a line of more than ${LIMITS}` };
  if (!/\S/.test(text)) return { records: [], isJson: false };
  const value = tryJson(text);
  if (value === undefined) {
    const records = text
      .split(ENTRY_START)
      .map((part) => toRecord(tryJson(part)))
      .filter(isFields);
    const problem = records.length ? 'recovered the whole entries of several run together' : 'skipped a broken line';
    return { records, isJson: false, problem };
  }
  const record = toRecord(value);
  if (!record) return { records: [], isJson: true, problem: 'skipped a line that is no usable entry' };
  return { records: [record], isJson: true, problem: record === value ? undefined : 'mended malformed content' };
}

/** Refuses what could not be read back. */
export function formatLine(record: Entry | TranscriptHeader): string {
  const text = nestsDeeperThan(MAX_NESTING, record) ? undefined : JSON.stringify(record);
  if (text !== undefined && Buffer.byteLength(text) <= MAX_LINE_BYTES) return `${text}\n`;
  throw new ThreadkeepError('ENTRY_TOO_LARGE', `A transcript entry cannot exceed ${LIMITS}. Send less at once.`);
}

/** Whether a record says where it sits in the tree, as all do from version 2 on. */
export function isLinked(record: Fields): record is Fields & Entry {
  const { id, parentId } = record;
  return typeof id === 'string' && id !== '' && (parentId === null || typeof parentId === 'string');
}

export function asHeader(record: Fields | undefined): TranscriptHeader | undefined {
  return record?.type === 'session' ? (record as unknown as TranscriptHeader) : undefined;
}
