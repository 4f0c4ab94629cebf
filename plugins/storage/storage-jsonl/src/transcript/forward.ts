// Reads a transcript from its first line on.
import { type FileHandle, open } from 'node:fs/promises';
import { type Entry, type PlacedEntry, ThreadkeepError, type TranscriptHeader } from '@threadkeep/sdk';
import { isInjected } from '@threadkeep/transcript';
import { ifMissing } from '@threadkeep/util';
import { cannot, withFile } from '../disk/durable.js';
import { type Line, linesForward } from '../disk/lines.js';
import { Linker } from './linker.js';
import { asHeader, describeDamage, FORMAT_VERSION, idOf, isLinked, parseLine, type Report } from './records.js';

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

/** Version 4 keeps what a gateway wrote out of the context by rule. Version 3 needs a mark for that. */
function withInjectedExcluded(entry: Entry): Entry {
  if (entry.type !== 'message' || !isInjected(entry.message)) return entry;
  return { ...entry, message: Object.assign({ excludeFromContext: true }, entry.message) };
}

/**
 * Every readable entry of a transcript's lines, in the order written.
 * @param areResetsFinal Whether no entry may branch off before a reset.
 */
export async function* linkLines(
  lines: AsyncIterable<Line> | Iterable<Line>,
  report: Report,
  { version = 1, areResetsFinal = version > FORMAT_VERSION }: { version?: number; areResetsFinal?: boolean },
): AsyncGenerator<Entry> {
  const linker = new Linker(areResetsFinal);
  // Links are optional in OpenClaw's version 4.
  const expectsLinks = version > 1 && version <= FORMAT_VERSION;
  let line = 0;
  for await (const { offset, text } of lines) {
    line++;
    const reportHere = (problem: string): void => report({ offset, line, problem });
    const { records, isJson, problem } = parseLine(text);
    if (problem) {
      reportHere(problem);
      if (records.length === 0 || !isJson) linker.skip(text);
    }
    const entries = records.flatMap((record, part) => {
      if (asHeader(record)) return [];
      if (expectsLinks && !isLinked(record)) reportHere('linked an entry that lacks its id or parent');
      return linker.link(record, offset + part, reportHere);
    });
    if (isJson && version === 1) linker.idsByIndex.push(entries.at(-1)?.id);
    yield* version > FORMAT_VERSION ? entries.map(withInjectedExcluded) : entries;
  }
  yield* linker.end();
}

/** Every readable entry of a file, in the order written. */
export async function* streamEntries(path: string, report: Report): AsyncGenerator<Entry> {
  const file = await open(path, 'r');
  try {
    const { size } = await file.stat();
    const header = await readHeader(file, size);
    if (!header && size > 0) report({ offset: 0, line: 1, problem: 'the header is missing' });
    yield* linkLines(linesForward(file, size), report, { version: header?.version });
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

export type Tree = Pick<TranscriptFile, 'entries' | 'branch'>;

export const readTree = (path: string, report: Report): Promise<Tree> => treeOf(streamEntries(path, report));

async function treeOf(linked: AsyncIterable<Entry>): Promise<Tree> {
  const entries: Entry[] = [];
  for await (const entry of linked) entries.push(entry);
  const branch: Entry[] = [];
  for (const entry of entries.toReversed()) {
    if (branch.length === 0 || branch.at(-1)?.parentId === entry.id) branch.push(entry);
  }
  return { entries, branch: branch.reverse() };
}

/** Reads a transcript of any version whose lines are at hand, as in an export. */
export async function readTranscriptLines(
  texts: readonly string[],
  report: Report,
): Promise<Omit<TranscriptFile, 'damage'>> {
  const header = asHeader(parseLine(texts[0] ?? '').records[0]);
  const lines = texts.map((text, offset) => ({ text, offset }));
  return { header, ...(await treeOf(linkLines(lines, report, { version: header?.version }))) };
}

/** Everything in one transcript file, as version 3 entries. */
export interface TranscriptFile {
  header?: TranscriptHeader;
  entries: Entry[];
  /** The whole active branch, from the root to the leaf, which is the last entry written. */
  branch: Entry[];
  /** One sentence for each thing that was skipped or repaired. */
  damage: string[];
}

/** Reads a transcript of any version, inside a state directory or not. It writes nothing. */
export async function readTranscriptFile(path: string): Promise<TranscriptFile> {
  const damage: string[] = [];
  const [header, tree] = await Promise.all([
    withFile(path, 'r', async (file) => readHeader(file, (await file.stat()).size)),
    readTree(path, (found) => damage.push(describeDamage(path, found))),
  ]).catch(cannot(`read the transcript ${path}`));
  if (header || tree.entries.some((entry) => entry.type === 'message')) return { header, ...tree, damage };
  throw new ThreadkeepError(
    'NOT_A_TRANSCRIPT',
    `${path} is not a transcript: it has no session header and no message. Give a .jsonl session file of Threadkeep, OpenClaw or pi.`,
  );
}
