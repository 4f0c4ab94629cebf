// The grader's own reading of a text. It shares no word list or stemmer with a provider, so none is marked by its own rules.

/** A word or a number. */
export interface Term {
  /** In lower case. */
  word: string;
  /** The same for every ending of a word, and for every way to write a number. */
  stem: string;
  /** It has a capital, and follows a word that has none. */
  looksLikeName: boolean;
}

/** A sentence, or a line of a list. */
export interface Statement {
  text: string;
  terms: Term[];
  stems: Set<string>;
  /** The terms of its heading and of the sentence before it on its line. Either may name what it is about. */
  context: Term[];
  isHeading: boolean;
}

const TERM =
  /[→\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|\d{1,40}(?:[.,:]\d{1,40}){0,8}(?![\p{sc=Latin}]{4}|\p{sc=Latin}*\d)|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{M}\p{N}]){1,200}(?:['’]\p{L}+)?/gu;
/** A full stop after a title or a day's number, as in "Dr. Wren" and "21. Juni", ends no sentence. */
const SENTENCE_END = /(?<=[.!?]["”)]?)(?<!\b(?:\p{Lu}\p{Ll}{1,2}|\d\d?)\.)\s+|(?<=[。！？])|; |", ?"|\\n/u;
/** A mark of something left out, with the halves of words that it may have cut through. */
const OMISSION = /\S{0,200} ?\[…\] ?\S{0,200}|\S{0,200}…/g;
const BULLET = /^\s*(?:[-*•>]+|\d{1,3}[.)])\s+/;
const HEADING = /^#{1,6} |^\*\*[^*]+\*\*$|:\s*$/;
/** Scripts that spell words out, and put no spaces between them. */
const UNSPACED = /[\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]+/gu;
const NUMBERS = 'zero one two three four five six seven eight nine ten eleven twelve'.split(' ');
const STEM_CHARS = 6;
/** Korean syllables hold more each, and take their endings sooner. */
const HANGUL_STEM_CHARS = 2;

const segmenter = new Intl.Segmenter('th', { granularity: 'word' });

export const hasDigit = (text: string): boolean => /\d/.test(text);

function stemOf(word: string): string {
  if (hasDigit(word)) {
    return word
      .replace(/[.,](?=\d{3}(?!\d))/g, '')
      .replace(/^(\d+)[.,:]00$/, '$1')
      .replace(/^0(?=\d(?!\d))/, '')
      .replace(',', '.');
  }
  if (NUMBERS.includes(word)) return String(NUMBERS.indexOf(word));
  const stem = word
    .replace(/['’].*/, '')
    .replace(/(?<=.{3})(?:ies|(?:ing|ed|en|al|[ey])?s?)$/, '')
    .replace(/(?<=.{2})(.)\1$/, '$1');
  return stem.slice(0, /\p{sc=Hangul}/u.test(stem) ? HANGUL_STEM_CHARS : STEM_CHARS);
}

export function termsOf(written: string): Term[] {
  const text = written
    .replace(UNSPACED, (run) => ` ${Array.from(segmenter.segment(run), ({ segment }) => segment).join(' ')} `)
    .normalize('NFKC')
    .replace(/(?<=\d)(?:st|nd|rd|th)\b/g, '')
    .replaceAll('->', '→');
  const terms: Term[] = [];
  let before = '';
  for (const { 0: token, index } of text.matchAll(TERM)) {
    const word = token.toLowerCase();
    const followsSmallWord = /^\p{Ll}/u.test(before) && text.endsWith(`${before} `, index);
    terms.push({ word, stem: stemOf(word), looksLikeName: followsSmallWord && /^\p{Lu}/u.test(token) });
    before = token;
  }
  return terms;
}

export const stemsOf = (terms: readonly Term[]): string[] => terms.map(({ stem }) => stem);

/** Each two stems that stand `distance` apart, as one string. */
export const pairsOf = (stems: readonly string[], distance: number = 1): string[] =>
  stems.slice(distance).map((stem, index) => `${stems[index]} ${stem}`);

export function statementsOf(text: string): Statement[] {
  const statements: Statement[] = [];
  let heading: Term[] = [];
  for (const line of (text.includes('…') ? text.replace(OMISSION, '\n') : text).split('\n')) {
    const isHeading = HEADING.test(line);
    let previous: Term[] = [];
    for (const sentence of line.replace(BULLET, '').split(SENTENCE_END)) {
      const terms = termsOf(sentence);
      if (terms.length === 0) continue;
      const context = isHeading ? previous : [...heading, ...previous];
      statements.push({ text: sentence.trim(), terms, stems: new Set(stemsOf(terms)), context, isHeading });
      previous = terms;
    }
    if (isHeading) heading = previous;
  }
  return statements;
}
