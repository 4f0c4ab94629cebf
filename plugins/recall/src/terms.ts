import { stemmer } from 'stemmer';

/** Scripts that do not put spaces between words, or that join endings to them. */
const UNSPACED =
  /([\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ー]+)/u;
/** A word, or several joined into an identifier such as `OPS-58213` or `src/a.ts`. */
const WORD = /[\p{L}\p{N}\p{M}]{1,256}(?:[-_./:@]{1,3}[\p{L}\p{N}\p{M}]{1,256}){0,32}/gu;
const STOP_WORDS = new Set(
  `a about after all also am an and any are as at be been but by can could d did do does for from had has have he her him his how i if in into is it its just
  ll m me my of on or our re s she so some t than that the their them then there these they this to us ve was we were what when where which who whom why will with would you your`.split(
    /\s+/,
  ),
);
export const WORDS_BETWEEN_PAUSES = 1000;
const MAX_CACHED_WORDS = 50_000;

/** FNV-1a. The index holds these numbers and no text. */
export function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return hash >>> 0;
}

/** Pairs of characters stand in for words. One Han character or Hangul syllable can be a word too. */
function pairs(run: string): string[] {
  const characters = Array.from(run);
  const singles = characters.filter(
    (character) => characters.length === 1 || /[\p{sc=Han}\p{sc=Hangul}]/u.test(character),
  );
  return [...singles, ...characters.slice(1).map((character, index) => characters[index] + character)];
}

/** An accented word is found with or without its accents, and ranks higher with them. */
function forms(word: string): string[] {
  if (/^[a-z]+$/.test(word)) return [stemmer(word)];
  const bare = word
    .normalize('NFD')
    .replace(/[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]/g, '')
    .replace(/[đłø]/g, (letter) => 'dlo'.charAt('đłø'.indexOf(letter)))
    .normalize();
  return bare === word ? [word] : [word, /^[a-z]+$/.test(bare) ? stemmer(bare) : bare];
}

function termsOfWord(word: string): string[] {
  return word
    .normalize('NFKC')
    .toLowerCase()
    .split(UNSPACED)
    .flatMap((piece, index) => {
      if (index % 2 === 1) return pairs(piece);
      const parts = piece.split(/[-_./:@]+/).filter(Boolean);
      const wholes =
        parts.length > 1
          ? new Set([piece, ...piece.split(/[/:]/).filter((segment) => /\w[-_.@]\w/.test(segment))])
          : [];
      return [...wholes, ...parts.flatMap(forms)];
    });
}

/** A word of a text. A stop word counts only in a query that has no other, since it may be a name or another language's word. */
export interface Word {
  terms: number[];
  isStop: boolean;
  index: number;
}

const wordCache = new Map<string, Omit<Word, 'index'>>();

export function* wordsOf(text: string): Generator<Word> {
  for (const { 0: word, index } of text.matchAll(WORD)) {
    let known = wordCache.get(word);
    if (!known) {
      if (wordCache.size >= MAX_CACHED_WORDS) wordCache.clear();
      known = { terms: termsOfWord(word).map(hashOf), isStop: STOP_WORDS.has(word.toLowerCase()) };
      // V8 keeps the whole text alive for as long as a substring of it lives, so the key is a copy.
      wordCache.set(Buffer.from(word).toString(), known);
    }
    yield { terms: known.terms, isStop: known.isStop, index };
  }
}
