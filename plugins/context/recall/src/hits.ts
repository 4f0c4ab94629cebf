import type { IndexedTranscript, SearchIndex, Storage } from '@threadkeep/sdk';
import { transcriptOfPassage } from '@threadkeep/storage-kit';
import { sliceText } from '@threadkeep/transcript';
import { memoized, sumOf } from '@threadkeep/util';
import type { RecalledMessage } from './messages.js';
import { parseSource, readPassages, type Source } from './passages.js';
import { holds, type Query } from './query.js';
import { bestFirst, lengthFactor, type PassageScores, type Scored } from './rank.js';
import { type Word, wordsOf } from './terms.js';

const EXCERPT_CHARS = 600;
/** The ranking is put in its final order this many passages at a time. */
const PAGE = 400;

/** A message that a search found. `text` is the part that matches best, word for word; it starts at `offset` of `length` characters. */
export interface Hit extends RecalledMessage {
  sessionKey: string;
  score: number;
  offset: number;
  length: number;
}

export interface PlacedHit {
  hit: Hit;
  transcript: IndexedTranscript;
  passageId: number;
}

/** Which of the matches are wanted. */
export interface HitLimits {
  limit: number;
  /** The ids of entries that are of no use as hits. */
  except?: Pick<ReadonlySet<string>, 'has'>;
  /** The same for a search of several sessions, asked only about matches. */
  accepts?(this: void, key: string, entryId: string): Promise<boolean>;
  /** Goes on counting matches past `limit`, up to this many. */
  countTo?: number;
  /** Each hit is read from the storage, so reading stops at a lower score, or once the excerpts have this many characters. */
  leastScore?: number;
  maxChars?: number;
}

/** The terms of a query that a word holds. The same words come up in passage after passage. */
const termsHeld = memoized(({ terms }: Query) => memoized((word: Word) => terms.filter((term) => holds(word, term))));

/** Where the stretch of a passage with the most different terms starts, if it holds any. */
function bestStart(passage: string, query: Query): number | undefined {
  let best: number | undefined;
  let most = 0;
  let near: { term: unknown; index: number }[] = [];
  for (const { word, index } of wordsOf(passage)) {
    const found = termsHeld(query)(word).map((term) => ({ term, index }));
    if (found.length === 0) continue;
    near = [...near.filter((each) => each.index > index - EXCERPT_CHARS / 2), ...found];
    const different = new Set(near.map(({ term }) => term)).size;
    if (different > most) {
      best = near[0]?.index;
      most = different;
    }
  }
  return best;
}

function excerptStart(message: RecalledMessage, passage: string, source: Source, query: Query): number {
  if (message.text.length <= EXCERPT_CHARS) return 0;
  const start = bestStart(passage, query);
  return start === undefined ? source.start : Math.max(0, source.start + start - EXCERPT_CHARS / 5);
}

/** The hit with an excerpt of another form of its message. Undefined if only the words that are gone from it matched. */
export function excerptFrom(hit: Hit, { text, sender }: RecalledMessage, query: Query): Hit | undefined {
  const start = bestStart(text, query);
  if (start === undefined && bestStart(hit.text, query) !== undefined) return undefined;
  const offset = text.length <= EXCERPT_CHARS ? 0 : Math.max(0, (start ?? 0) - EXCERPT_CHARS / 5);
  return { ...hit, sender, text: sliceText(text, offset, offset + EXCERPT_CHARS), offset, length: text.length };
}

async function* inFinalOrder(
  index: SearchIndex,
  ranking: PassageScores,
  query: Query,
): AsyncGenerator<Scored & { source: Source }> {
  for (let page = ranking.take(PAGE); page.length > 0; page = ranking.take(PAGE)) {
    const sources = await index.sources(page.map(({ id }) => id));
    const placed = page.flatMap(({ id, score }) => {
      const stored = sources.get(id);
      if (stored === undefined) return [];
      const source = parseSource(stored);
      return [{ id, source, score: score * lengthFactor(source.words, query) }];
    });
    yield* placed.sort(bestFirst);
  }
}

/** Reads the best messages from the storage. `stale` are the transcripts that no longer say what was indexed. */
export async function readHits(
  storage: Storage,
  index: SearchIndex,
  { query, scope, ranking }: { query: Query; scope: readonly IndexedTranscript[]; ranking: PassageScores },
  { limit, except, accepts, countTo = limit, leastScore = 0, maxChars = Infinity }: HitLimits,
): Promise<{ hits: PlacedHit[]; total: number; stale: number[] }> {
  const transcripts = new Map(scope.map((transcript) => [transcript.number, transcript]));
  const hits: PlacedHit[] = [];
  const stale = new Set<number>();
  // A message may have several passages, and successor files repeat entries under the same ids.
  const seen = new Set<string>();
  for await (const { id, score, source } of inFinalOrder(index, ranking, query)) {
    if (score < leastScore || sumOf(hits, ({ hit }) => hit.text.length) >= maxChars) break;
    const transcript = transcripts.get(transcriptOfPassage(id));
    const identity = JSON.stringify([transcript?.key, source.entryId]);
    if (!transcript || stale.has(transcript.number) || except?.has(source.entryId) || seen.has(identity)) continue;
    if (accepts && !(await accepts(transcript.key, source.entryId))) continue;
    if (hits.length === limit) {
      if (seen.add(identity).size >= countTo) break;
      continue;
    }
    const [passage] = await readPassages(storage, transcript, [source]);
    if (!passage) {
      stale.add(transcript.number);
      continue;
    }
    seen.add(identity);
    const { source: _stored, ...message } = passage.message;
    const offset = excerptStart(message, passage.text, source, query);
    const text = sliceText(message.text, offset, offset + EXCERPT_CHARS);
    const hit = { sessionKey: transcript.key, ...message, text, offset, length: message.text.length, score };
    if (hits.push({ hit, transcript, passageId: id }) === countTo) break;
  }
  return { hits, total: seen.size, stale: [...stale] };
}
