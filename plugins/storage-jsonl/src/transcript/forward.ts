import { type FileHandle, open } from 'node:fs/promises';
import { type Entry, type PlacedEntry, ThreadkeepError, type TranscriptHeader } from '@threadkeep/sdk';
import { ifMissing } from '../disk/errors.js';
import { linesForward } from '../disk/lines.js';
import { type Fields, isFields } from '../json.js';
import { asHeader, isLinked, parseLine, type Report } from './records.js';

const EPOCH = new Date(0).toISOString();

const idOf = ({ id }: Fields, offset: number): string =>
  typeof id === 'string' && id ? id : offset.toString(16).padStart(8, '0');

/** The header on the first line that is not blank. */
export async function readHeader(file: FileHandle, size: number): Promise<TranscriptHeader | undefined> {
  for await (const { text } of linesForward(file, size)) {
    // In a UTF-16 file every line would be skipped as damaged, losing the whole conversation, so refuse it.
    if (text?.slice(0, 30).includes('t\0y\0p\0e'))
      throw new ThreadkeepError('NOT_UTF8', 'The transcript was saved as UTF-16. Save it as UTF-8.');
    if (text?.trim() !== '') return asHeader(parseLine(text).records[0]);
  }
  return undefined;
}

/** Turns records of any version, in file order, into version 3 entries whose parents all come before them. */
class Linker {
  readonly #ids = new Set<string>();
  /** Version 1 points at entries by their place among the lines that parse. */
  readonly idsByIndex: (string | undefined)[] = [];
  #previous: string | null = null;
  /** Set after a lost line: the id of that line's parent. */
  #beforeGap: string | null | undefined;

  skip(text = ''): void {
    const named = /"parentId":\s*"([\w-]+)"/.exec(text)?.[1];
    if (named && this.#ids.has(named)) this.#beforeGap = named;
    else if (this.#beforeGap === undefined) this.#beforeGap = this.#previous;
  }

  /** The record's entry, after a stand-in for its parent if that was on a lost line. */
  link(record: Fields, position: number, report: (problem: string) => void): Entry[] {
    const id = idOf(record, position);
    const timestamp = typeof record.timestamp === 'string' ? record.timestamp : EPOCH;
    const entries: Entry[] = [];
    let parentId = record.parentId === null || typeof record.parentId === 'string' ? record.parentId : this.#previous;
    if (parentId !== null && !this.#ids.has(parentId)) {
      report(`bridged the gap left by the missing parent ${JSON.stringify(parentId)}`);
      if (this.#beforeGap === undefined || parentId === id) parentId = this.#previous;
      else {
        // It keeps the lost id, which a compaction may name as its first kept entry.
        const link = { id: parentId, parentId: this.#beforeGap, timestamp };
        entries.push({ type: 'custom', ...link, customType: 'threadkeep.unreadable' });
      }
    }
    const { type, ...body } = this.#upgrade(record, id);
    entries.push(Object.assign({ type, id, parentId, timestamp, ...body }, { id, parentId, timestamp }) as Entry);
    for (const entry of entries) this.#ids.add(entry.id);
    this.#previous = id;
    this.#beforeGap = undefined;
    return entries;
  }

  #upgrade(record: Fields, id: string): Fields {
    const { firstKeptEntryIndex, ...rest } = record;
    if (record.type === 'compaction' && typeof firstKeptEntryIndex === 'number') {
      return { firstKeptEntryId: this.idsByIndex[firstKeptEntryIndex] ?? id, ...rest };
    }
    const { message } = record;
    const isOldCustom = isFields(message) && message.role === 'hookMessage';
    return isOldCustom ? { ...record, message: { ...message, role: 'custom' } } : record;
  }
}

/** Every readable entry of a file, in the order written. */
export async function* streamEntries(path: string, report: Report): AsyncGenerator<Entry> {
  const file = await open(path, 'r');
  try {
    const { size } = await file.stat();
    const header = await readHeader(file, size);
    if (!header && size > 0) report({ offset: 0, line: 1, problem: 'the header is missing' });
    const expectsLinks = (header?.version ?? 1) > 1;
    const linker = new Linker();
    let line = 0;
    for await (const { offset, text } of linesForward(file, size)) {
      line++;
      const reportHere = (problem: string): void => report({ offset, line, problem });
      const { records, isJson, problem } = parseLine(text);
      if (problem) {
        reportHere(problem);
        linker.skip(text);
      }
      const entries = records.flatMap((record, part) => {
        if (asHeader(record)) return [];
        if (expectsLinks && !isLinked(record)) reportHere('linked an entry that lacks its id or parent');
        return linker.link(record, offset + part, reportHere);
      });
      if (isJson) linker.idsByIndex.push(entries.at(-1)?.id);
      yield* entries;
    }
  } finally {
    await file.close();
  }
}

/** Positions are byte offsets, plus this much for each earlier entry on the same line. */
const GLUED_STEP = 2 ** -12;

/** The entries from a position on. Their links are as written, since what they link to is not read. */
export async function* streamFrom(path: string, from: number): AsyncGenerator<PlacedEntry> {
  const file = await open(path, 'r').catch(ifMissing);
  if (!file) return;
  try {
    for await (const { offset, text } of linesForward(file, (await file.stat()).size, Math.floor(from))) {
      for (const [part, record] of parseLine(text).records.entries()) {
        const position = offset + part * GLUED_STEP;
        if (position >= from && !asHeader(record))
          yield { entry: { ...record, id: idOf(record, offset + part) } as Entry, position };
      }
    }
  } finally {
    await file.close();
  }
}

/** A whole transcript. `branch` runs from the root to the leaf, which is the last entry written. */
export interface Tree {
  entries: Entry[];
  branch: Entry[];
}

export async function readTree(path: string, report: Report): Promise<Tree> {
  const entries: Entry[] = [];
  for await (const entry of streamEntries(path, report)) entries.push(entry);
  const branch: Entry[] = [];
  for (const entry of entries.toReversed()) {
    if (branch.length === 0 || branch.at(-1)?.parentId === entry.id) branch.push(entry);
  }
  return { entries, branch: branch.reverse() };
}
