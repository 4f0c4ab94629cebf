import { crc32 } from 'node:zlib';
import type { Passage, Storage, TranscriptRef } from '@threadkeep/sdk';
import { sliceText } from '@threadkeep/transcript';
import { type RecalledMessage, type SourcedMessage, toIndexedMessage } from './messages.js';
import { QUESTION_TERM, SIGILS, wordsOf } from './terms.js';

/** Fits the window of a small embedding model. */
const PASSAGE_CHARS = 1000;
/** Where text has no place to cut, passages overlap by this much, so that a word on the cut is whole in one. */
const OVERLAP_CHARS = 64;
/** A passage counts as English if one word in this many is typical of it. */
const ENGLISH_MARKER_RATE = 20;
const MONTHS = 'January February March April May June July August September October November December'.split(' ');

/** Where a passage's text is. `words` leaves out stop words, and `checksum` tells whether the text is still there. */
export interface Source {
  entryId: string;
  position: number;
  start: number;
  end: number;
  words: number;
  checksum: number;
}

type SourceFields = [string, number, number, number, number, number];

const formatSource = ({ entryId, position, start, end, words, checksum }: Source): string =>
  JSON.stringify([entryId, position, start, end, words, checksum]);

export function parseSource(text: string): Source {
  const [entryId, position, start, end, words, checksum] = JSON.parse(text) as SourceFields;
  return { entryId, position, start, end, words, checksum };
}

/** Cuts at white space if it can, and else at any sign that is no part of a word. */
function* stretchesOf(text: string): Generator<[start: number, end: number]> {
  let start = 0;
  while (text.length - start > PASSAGE_CHARS) {
    const middle = start + PASSAGE_CHARS / 2;
    const latterHalf = text.slice(middle, start + PASSAGE_CHARS);
    const upToCut = /^.*\s/s.exec(latterHalf) ?? /^.*["',;<>()，。、]/s.exec(latterHalf);
    const end = middle + (upToCut?.[0] ?? latterHalf).length;
    yield [start, end];
    start = upToCut ? end : end - OVERLAP_CHARS;
  }
  yield [start, text.length];
}

/** The sender, or the name that a relayed line such as "Ada: hello" starts with. */
const writerOf = ({ sender, text }: RecalledMessage): string =>
  sender ?? /^(\p{L}[\p{L} ]{0,30}): /u.exec(text)?.[1] ?? '';

function marked(sigil: string, text: string): string[] {
  return [...wordsOf(text.slice(0, 200))].flatMap(({ word }) => word.terms.map((term) => sigil + term.text));
}

function termsOf(text: string): { terms: Set<string>; words: number } {
  const all = Array.from(wordsOf(text), ({ word }) => word);
  const isEnglish = all.filter((word) => word.isEnglishMarker).length * ENGLISH_MARKER_RATE >= all.length;
  const terms = new Set<string>();
  for (const word of new Set(all)) {
    for (const { text: term, spellings = [] } of word.terms) {
      terms.add(term);
      // English has its stemmer, and matching by first letters would only add noise.
      if (!isEnglish || !word.isAscii) for (const spelling of spellings) terms.add(spelling);
    }
  }
  if (/[?？؟]$/.test(text.trimEnd())) terms.add(QUESTION_TERM);
  return { terms, words: all.filter((word) => !word.isStop).length };
}

/** A message's passages. Each can also be found by the message's writer and date. */
export function* passagesOf(message: RecalledMessage, position: number): Generator<Passage> {
  const { entryId, text, timestamp } = message;
  const date = new Date(timestamp);
  const shared = [
    ...marked(SIGILS.writer, writerOf(message)),
    ...marked(SIGILS.date, `${date.getDate()} ${MONTHS[date.getMonth()]} ${date.getFullYear()}`),
  ];
  for (const [start, end] of stretchesOf(text)) {
    const passage = sliceText(text, start, end);
    const { terms, words } = termsOf(passage);
    const source = formatSource({ entryId, position, start, end, words, checksum: crc32(passage) });
    yield { terms: [...terms, ...shared].join(' '), source };
  }
}

/** A passage as the storage has it now. */
export interface StoredPassage {
  message: SourcedMessage;
  text: string;
}

/**
 * Reads passages of one transcript, which are given in the order written. It stops before the first that has changed.
 * The text comes from the storage each time, so what was removed there stays removed.
 */
export async function readPassages(
  storage: Storage,
  ref: TranscriptRef,
  sources: readonly Source[],
): Promise<StoredPassage[]> {
  const found: StoredPassage[] = [];
  for await (const { entry, position } of storage.scanFrom(ref, sources[0]?.position ?? 0)) {
    const message = toIndexedMessage(entry);
    for (const source of sources.slice(found.length)) {
      if (source.position > position) break;
      const text = sliceText(message?.text ?? '', source.start, source.end);
      if (message?.entryId !== source.entryId || crc32(text) !== source.checksum) return found;
      found.push({ message, text });
    }
    if (found.length === sources.length) break;
  }
  return found;
}
