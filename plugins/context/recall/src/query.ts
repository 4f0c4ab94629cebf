// From a query's words, in all their forms, to the passages that hold them.
import type { IndexedTranscript, Postings, SearchIndex, TermPattern } from '@threadkeep/sdk';
import { LRUCache } from 'lru-cache';
import { bareOf, basesOf, QUESTION_TERM, SIGILS, type Term, type Word, wordsOf } from './terms.js';

const MAX_TERMS = 64;
/**
 * `postings` are the ids that a query may fetch for each way. Only its commonest terms pass their share, and lose their
 * oldest passages. A word that is in more passages than `common` fills any result by itself, so its other forms are not
 * looked up.
 */
const EFFORTS = { thorough: { postings: 400_000, common: 20_000 }, quick: { postings: 20_000, common: 300 } };

// A message's language is not known, and one word is too little to tell a query's. So other forms of a word are found
// by their first letters. A language's stemmer shows where long endings begin, and a rule by length covers the rest.

const LANGUAGES = `arabic armenian czech danish dutch finnish french german hungarian italian norwegian portuguese
  romanian russian spanish swedish tamil turkish`.split(/\s+/);
/** In English text, a stem at least this long is also found with more or fewer letters, for the foreign words in it. */
const LONG_STEM = 5;

let stemmers: Promise<{ stem(word: string): string }[]> | undefined;

async function stemsOf(word: string): Promise<string[]> {
  stemmers ??= import('snowball-stemmers').then(({ default: snowball }) =>
    LANGUAGES.map((language) => snowball.newStemmer(language)),
  );
  // Folding has taken the dotless i, by which Turkish endings are known. The Russian stemmer knows no ё.
  const spellings = [word, word.replaceAll('i', 'ı').replaceAll('ё', 'е')];
  return (await stemmers).flatMap((stemmer) => spellings.map((each) => bareOf(stemmer.stem(each))));
}

const isLatin = (word: string): boolean => /^[a-z]+$/.test(word);

/** How many letters a word is taken to share with all its forms. */
function sharedLength(word: string): number {
  if (word.length <= 3) return /[аеиоуыюя]$/.test(word) ? 2 : word.length;
  if (word.length <= 5) return 3;
  return Math.max(4, word.length - (isLatin(word) ? 3 : 4));
}

/** An Indic vowel sign belongs to the ending, and half a surrogate pair to nothing. */
const startOf = (word: string, length: number): string => word.slice(0, length).replace(/(\p{M}|\p{Cs})+$/u, '');

/** Each start of a word that has at least `shortest` letters. */
function startsOf(word: string, shortest: number): string[] {
  return Array.from({ length: Math.max(0, word.length - shortest + 1) }, (_, more) => startOf(word, shortest + more));
}

const spelled = (words: readonly string[]): string[] =>
  [...new Set(words)].filter(Boolean).map((word) => SIGILS.spelling + word);

/** Leaves out the prefixes that a shorter one covers. */
const shortest = (prefixes: readonly string[]): string[] =>
  prefixes.filter((prefix) => !prefixes.some((other) => other !== prefix && prefix.startsWith(other)));

/**
 * The patterns that find a word's other forms.
 * @param stem Its exact term.
 */
async function inflectionsOf(word: string, stem: string): Promise<Record<'close' | 'distant', TermPattern>> {
  const bases = basesOf(bareOf(word));
  // A stem's last letter may change, as in kitap and kitabı.
  const stems = (await stemsOf(word))
    .filter((each) => each.length >= 2)
    .map((each) => (each.length > 4 ? startOf(each, each.length - 1) : each));
  const isLong = stem.length >= LONG_STEM;
  return {
    close: {
      terms: startsOf(stem, Math.max(LONG_STEM, stem.length - 3)),
      prefixes: [
        ...spelled(bases.map((base) => startOf(base, Math.max(4, base.length - 2)))),
        ...(isLong ? [stem] : []),
      ],
    },
    distant: {
      terms: spelled(bases.flatMap((base) => startsOf(base, base.length > 4 && isLatin(base) ? 3 : 2))),
      prefixes: shortest(spelled([...stems, ...bases.map((base) => startOf(base, sharedLength(base)))])),
    },
  };
}

/** One term of a query, and the ways in which a passage can hold it. */
interface QueryTerm {
  exact: TermPattern;
  /** The same word with another ending, as near as that can be told without knowing its language. */
  close?: TermPattern;
  distant?: TermPattern;
  writer: TermPattern;
  date: TermPattern;
}

export interface Query {
  terms: QueryTerm[];
  /** Several words are a question, which nearby messages may answer. */
  isQuestion: boolean;
  /** One word such as `OPS-58213`. Its first term is all of it. */
  isIdentifier: boolean;
}

/** Stemming a word in every language takes a millisecond, and each turn's message is a query. */
const inflections = new LRUCache<string, ReturnType<typeof inflectionsOf>, string>({
  max: 5000,
  memoMethod: (word, _old, { context: stem }) => inflectionsOf(word, stem),
});

/** For an erasure, which leaves no word of a conversation in memory. */
export const forgetQueries = (): void => inflections.clear();

async function toQueryTerm(term: Term): Promise<QueryTerm> {
  return {
    exact: { terms: [term.text] },
    ...(term.word === undefined ? {} : await inflections.memo(term.word, { context: term.text })),
    writer: { terms: [SIGILS.writer + term.text] },
    date: { terms: [SIGILS.date + term.text] },
  };
}

/** Only letters and digits are taken from the text, so none of it can be a database's query syntax. */
export async function parseQuery(text: string): Promise<Query> {
  const all = [...wordsOf(text)];
  const telling = all.filter(({ word }) => !word.isStop);
  const words = telling.length > 0 ? telling : all;
  const terms = new Map(words.flatMap(({ word }) => word.terms.map((term) => [term.text, term])));
  return {
    terms: await Promise.all([...terms.values()].slice(0, MAX_TERMS).map(toQueryTerm)),
    isQuestion: words.length > 1,
    isIdentifier: words.length === 1 && words.every(({ word, written }) => word.isAscii && /[\d_./:@]/.test(written)),
  };
}

/** Whether a word of a text is one of the ways to hold a term. */
export function holds({ terms }: Word, { exact, close, distant }: QueryTerm): boolean {
  const texts = terms.flatMap(({ text, spellings = [] }) => [text, ...spellings]);
  return [exact, close, distant].some((pattern) =>
    texts.some((text) => pattern?.terms.includes(text) || pattern?.prefixes?.some((prefix) => text.startsWith(prefix))),
  );
}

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
  effort: keyof typeof EFFORTS,
): Promise<Matches> {
  const numbers = scope.map(({ number }) => number);
  const limit = Math.ceil(EFFORTS[effort].postings / Math.max(1, query.terms.length));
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
  const uncommon = terms.filter(({ found }) => (found.exact?.count ?? 0) <= EFFORTS[effort].common);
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
