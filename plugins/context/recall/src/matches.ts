import type { IndexedTranscript, Postings, SearchIndex } from '@threadkeep/sdk';
import type { Query, QueryTerm } from './query.js';
import { QUESTION_TERM, SIGILS, wordsOf } from './terms.js';

/** The ids that a query may fetch for each way. Only its commonest terms pass their share, and lose their oldest passages. */
const MAX_POSTINGS = 400_000;
/** A word that is in more passages than this fills any result by itself, so its other forms are not looked up. */
const COMMON_WORD_PASSAGES = 20_000;

export type Way = keyof QueryTerm;

/** The passages that hold one term, in each way. */
export type TermMatches = Partial<Record<Way, Postings>>;

/** What the index has for a query. */
export interface Matches {
  /** For each of the query's terms. */
  terms: TermMatches[];
  /** The passages that end by asking something. Only a query of several words has use for them. */
  questions: ReadonlySet<number>;
}

export async function findMatches(
  index: SearchIndex,
  scope: readonly IndexedTranscript[],
  query: Query,
): Promise<Matches> {
  const numbers = scope.map(({ number }) => number);
  const limit = Math.ceil(MAX_POSTINGS / Math.max(1, query.terms.length));
  const terms = query.terms.map((term) => ({ term, found: {} as TermMatches }));

  async function lookUp(some: typeof terms, ways: readonly Way[]): Promise<void> {
    const wanted = some.flatMap(({ term, found }) =>
      ways.flatMap((way) => (term[way] ? [{ pattern: term[way], way, found }] : [])),
    );
    const patterns = wanted.map(({ pattern }) => pattern);
    const postings = await index.find(numbers, patterns, limit);
    for (const [place, { way, found }] of wanted.entries()) found[way] = postings[place];
  }

  await lookUp(terms, ['exact', 'writer', 'date']);
  const uncommon = terms.filter(({ found }) => (found.exact?.count ?? 0) <= COMMON_WORD_PASSAGES);
  await lookUp(uncommon, ['close', 'distant']);
  const [questions] = query.isQuestion ? await index.find(numbers, [{ terms: [QUESTION_TERM] }], limit) : [];
  return { terms: terms.map(({ found }) => found), questions: new Set(questions?.ids) };
}

/** A query without the names of those who wrote the history. A small model takes any two texts with one name for alike. */
export function withoutWriters(text: string, query: Query, { terms }: Matches): string {
  const writers = query.terms.flatMap(({ writer }, place) => (terms[place]?.writer?.count ? writer.terms : []));
  let rest = text;
  for (const { word, written, index } of [...wordsOf(text)].toReversed()) {
    const isName = word.terms.every((term) => writers.includes(SIGILS.writer + term.text));
    if (isName) rest = rest.slice(0, index) + rest.slice(index + written.length).replace(/^(['’]s\b)? ?/, '');
  }
  return /[\p{L}\p{N}]/u.test(rest) ? rest : text;
}
