import type { TermPattern } from '@threadkeep/sdk';
import { bareOf, basesOf, SIGILS } from './terms.js';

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
export async function inflectionsOf(word: string, stem: string): Promise<Record<'close' | 'distant', TermPattern>> {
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
