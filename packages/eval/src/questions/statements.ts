import { CONJUNCTIONS, FUNCTION_WORDS, NEGATIONS, NUMBER_WORDS } from '../eval/grading/lexicon.js';

/** A word or number in its place. */
export interface Term {
  /** In lower case. */
  word: string;
  /** The same for every ending of a word, and for every way to write a number. */
  stem: string;
  /** The number of its clause in the statement. */
  clause: number;
  isCapitalised: boolean;
  isNegation: boolean;
  /** It carries meaning of its own: no function word and no negation. */
  isContent: boolean;
  /** The characters between it and the term before. */
  gap: string;
}

/** A sentence, or a line of a list. */
export interface Statement {
  text: string;
  terms: Term[];
  stems: Set<string>;
  /** The heading or lead-in that it stands under. */
  lead?: Statement;
  /** The sentence before it on its line, which may name what it is about. */
  previous?: Statement;
  /** The sentence after it on its line, which may take it back. */
  next?: Statement;
  isHeading: boolean;
}

const TERM =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|\d{1,40}(?:[.,:]\d{1,40}){0,8}(?![\p{sc=Latin}]{4}|\p{sc=Latin}*\d)|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{M}\p{N}]){1,200}(?:['’]\p{L}+)?/gu;
const SENTENCE_END =
  /(?<=[.!?]["”)]?)(?<!\b(?:Dr|Dra|Mr|Mrs|Ms|Sr|Sra|St|Nr|Prof|e\.g|i\.e|vs)\.)\s+(?!(?:Januar|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember)\b)|(?<=[。！？])|; |", ?"|\\n/;
const CLAUSE_END = /[,;()—–，、]|:\s| - /;
/** A mark of something left out, with the halves of words that it may have cut through. */
const OMISSION = /\S{0,200} ?\[…\] ?\S{0,200}|\S{0,200}…/g;
const BULLET = /^\s*(?:[-*•>]+|\d{1,3}[.)])\s+/;
const STEM_CHARS = 6;

export const hasDigit = (text: string): boolean => /\d/.test(text);

function stemOf(word: string): string {
  if (!hasDigit(word)) {
    const bare = word.replace(/['’].*/, '');
    const stem = bare.replace(/(?<=.{3})(?:ies|(?:ing|ed|en|al|[ey])?s?)$/, '').replace(/(?<=.{2})(.)\1$/, '$1');
    // Korean syllables hold more each, and take their endings sooner.
    return NUMBER_WORDS.get(bare) ?? stem.slice(0, /\p{sc=Hangul}/u.test(stem) ? 2 : STEM_CHARS);
  }
  return word
    .replace(/[.,](?=\d{3}(?!\d))/g, '')
    .replace(/^(\d+)[.,:]00$/, '$1')
    .replace(/^0(?=\d(?!\d))/, '')
    .replace(',', '.');
}

/** Scripts that spell words out, and put no spaces between them. */
const UNSPACED = /[\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]+/gu;
let segmenter: Intl.Segmenter | undefined;

function withSpaces(text: string): string {
  return text.replace(UNSPACED, (run) => {
    segmenter ??= new Intl.Segmenter('th', { granularity: 'word' });
    return ` ${Array.from(segmenter.segment(run), ({ segment }) => segment).join(' ')} `;
  });
}

export function termsOf(written: string): Term[] {
  const text = withSpaces(written)
    .normalize('NFKC')
    .replace(/(?<=\d)(?:st|nd|rd|th)\b/g, '');
  const terms: Term[] = [];
  let [clause, end] = [0, 0];
  for (const { 0: token, index } of text.matchAll(TERM)) {
    const word = token.toLowerCase();
    const gap = text.slice(end, index);
    end = index + token.length;
    if (CLAUSE_END.test(gap) || CONJUNCTIONS.has(word)) clause++;
    const isNegation = NEGATIONS.has(word) || /n['’]t$/.test(word);
    const isContent = !isNegation && !FUNCTION_WORDS.has(word.replace(/['’].*/, ''));
    terms.push({ word, stem: stemOf(word), clause, isCapitalised: /^\p{Lu}/u.test(token), isNegation, isContent, gap });
  }
  return terms;
}

export const contentOf = (terms: readonly Term[]): string[] =>
  terms.filter(({ isContent }) => isContent).map(({ stem }) => stem);

/** Each two neighbours, as one string. */
export const pairsOf = (terms: readonly Term[]): string[] =>
  terms.slice(1).map(({ stem }, index) => `${terms[index]?.stem} ${stem}`);

export function statementsOf(text: string): Statement[] {
  const statements: Statement[] = [];
  let lead: Statement | undefined;
  for (const line of (text.includes('…') ? text.replace(OMISSION, '\n') : text).split('\n')) {
    const isHeading = /^#{1,6} |^\*\*[^*]+\*\*$/.test(line) || line.trimEnd().endsWith(':');
    let previous: Statement | undefined;
    for (const sentence of line.replace(BULLET, '').split(SENTENCE_END)) {
      const terms = termsOf(sentence);
      if (terms.length === 0) continue;
      const stems = new Set(terms.map(({ stem }) => stem));
      const statement = {
        text: sentence.trim(),
        terms,
        stems,
        lead: isHeading ? undefined : lead,
        previous,
        isHeading,
      };
      if (previous) previous.next = statement;
      previous = statement;
      statements.push(statement);
    }
    if (isHeading) lead = previous;
  }
  return statements;
}
