import { sliceText } from '@threadkeep/transcript';
import { pacer } from '@threadkeep/util';
import type { TranscriptIndexes, TranscriptMatches } from './indexes.js';
import { rank } from './rank.js';
import type { IndexedMessage } from './records.js';
import { hashOf, WORDS_BETWEEN_PAUSES, wordsOf } from './terms.js';

const MAX_TERMS = 128;
const EXCERPT_CHARS = 600;
/** Further into a message than this, no better excerpt is looked for. */
const EXCERPT_WORDS = 200_000;

/** A message that a search found. `text` is the part that matches best, word for word; it starts at `offset` of `length` characters. */
export interface Hit extends IndexedMessage {
  sessionKey: string;
  score: number;
  offset: number;
  length: number;
}

/** What to look for, and where. */
export interface Query {
  text: string;
  keys: readonly string[];
  limit: number;
  /** Entries that are of no use as hits. */
  except?: readonly string[];
  signal: AbortSignal;
}

/** Where the stretch with the most different terms starts. */
async function bestOffset(text: string, wanted: ReadonlySet<number>, pause: ReturnType<typeof pacer>): Promise<number> {
  if (text.length <= EXCERPT_CHARS) return 0;
  let best = 0;
  let most = 0;
  let words = 0;
  let near: { term: number; index: number }[] = [];
  for (const { terms, index } of wordsOf(text)) {
    const found = terms.filter((term) => wanted.has(term)).map((term) => ({ term, index }));
    words++;
    if (most === wanted.size || (words > EXCERPT_WORDS && most > 0)) break;
    if (words % WORDS_BETWEEN_PAUSES === 0) await pause();
    if (found.length === 0) continue;
    near = [...near.filter((each) => each.index > index - EXCERPT_CHARS / 2), ...found];
    const different = new Set(near.map(({ term }) => term)).size;
    if (different > most) {
      best = near[0]?.index ?? 0;
      most = different;
    }
  }
  return Math.max(0, best - EXCERPT_CHARS / 5);
}

export async function search(
  indexes: TranscriptIndexes,
  { text, keys, limit, except = [], signal }: Query,
): Promise<Hit[]> {
  const all = [...wordsOf(text)];
  const words = all.every(({ isStop }) => isStop) ? all : all.filter(({ isStop }) => !isStop);
  const terms = [...new Set(words.flatMap((word) => word.terms))].slice(0, MAX_TERMS);
  const transcripts: TranscriptMatches[] = [];
  for (const key of keys) transcripts.push(...(await indexes.lookUp(key, terms, signal)));

  const hits: Hit[] = [];
  const pause = pacer();
  // Successor files repeat entries under the same ids.
  const seen = new Set(keys.flatMap((key) => except.map((id) => `${hashOf(id)} ${key}`)));
  // A single word or identifier should match exactly. Several words are a question, which nearby messages may answer.
  for (const { transcript, message, score } of rank(transcripts, terms, words.length > 1)) {
    const identity = `${transcript.idHashes[message]} ${transcript.ref.key}`;
    const found = seen.has(identity) ? undefined : await indexes.read(transcript, message);
    if (!found) continue;
    seen.add(identity);
    const offset = transcript.occurrences.some((list) => list.some((each) => each.message === message))
      ? await bestOffset(found.text, new Set(terms), pause)
      : 0;
    hits.push({
      sessionKey: transcript.ref.key,
      ...found,
      text: sliceText(found.text, offset, offset + EXCERPT_CHARS),
      offset,
      length: found.text.length,
      score,
    });
    if (hits.length === limit) break;
  }
  return hits;
}
