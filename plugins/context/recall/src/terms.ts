import { sliceText } from '@threadkeep/transcript';
import { stemmer } from 'stemmer';

/** Raise it when a text would give other terms or passages. Every index is then built again. */
export const TERMS_VERSION = 1;

const listed = (words: string): string[] => words.trim().split(/\s+/);

const STOP_WORDS: ReadonlySet<string> = new Set(
  listed(`a about after all also am an and any are as at be been but by can could d did do does for from had has have he
  her him his how i if in into is it its just ll m me my of on or our re s she so some t than that the their them then
  there these they this to us ve was we were what when where which who whom why will with would you your`),
);

/** Common in English, and rare in other languages. */
const ENGLISH_MARKERS: ReadonlySet<string> = new Set(listed('and from it that the they this what with would you your'));

/** The irregular forms that a stemmer cannot trace, with their base. Those that are mostly other words are left out. */
const BASE_FORMS: ReadonlyMap<string, string> = new Map(
  listed(`become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught
  child:children choose:chose,chosen come:came draw:drew,drawn drink:drank,drunk drive:drove,driven eat:ate,eaten
  fall:fell,fallen feed:fed feel:felt fight:fought find:found fly:flew,flown foot:feet forget:forgot,forgotten
  freeze:froze,frozen get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hear:heard hide:hid,hidden
  hold:held keep:kept knife:knives know:knew,known lead:led lend:lent lose:lost make:made man:men mean:meant meet:met
  mouse:mice pay:paid ride:rode,ridden run:ran say:said see:saw,seen sell:sold send:sent shelf:shelves shoot:shot
  show:shown sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood steal:stole,stolen
  swim:swam,swum take:took,taken teach:taught tell:told think:thought throw:threw,thrown tooth:teeth
  understand:understood wake:woke,woken wear:wore,worn wife:wives win:won woman:women
  write:wrote,written`).flatMap((group) => {
    const [base = '', ...forms] = group.split(/[:,]/);
    return forms.map((form): [string, string] => [form, base]);
  }),
);

/** What starts the terms that are not plain words. */
export const SIGILS = { spelling: '~', writer: '^', date: '#' };
/** The term of a passage that ends by asking something. */
export const QUESTION_TERM = '?';

/** Scripts that do not put spaces between words, or that join endings to them. */
const UNSPACED =
  /([\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ー]+)/u;
/** A word, or several joined into an identifier such as `OPS-58213` or `src/a.ts`. */
const WORD = /[\p{L}\p{N}\p{M}\u00ad]{1,256}(?:[-_./:@]{1,3}[\p{L}\p{N}\p{M}]{1,256}){0,32}/gu;
const INFLECTABLE = /^[\p{L}\p{M}]{2,40}$/u;
/** Accents, Hebrew and Arabic vowel points, the Arabic stretching stroke, and the dot under some Indic letters. */
const OPTIONAL_MARKS = /[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670\u093c\u09bc\u0640]/g;
/** Letters that people write in place of each other, or that only the end of a word has. */
const VARIANTS = { from: 'đłøةىیکםןץףך', to: 'dloهييكמנצפכ' };
const VARIANT = new RegExp(`[${VARIANTS.from}]`, 'g');
const MAX_TERM_CHARS = 128;
const MAX_CACHED_WORDS = 20_000;

/** One of the terms under which a word is found. */
export interface Term {
  text: string;
  /** For a word that may take endings: the word itself, in lower case. */
  word?: string;
  /** For such a word: the terms under which a search finds it by its first letters. */
  spellings?: string[];
}

/** A word of a text. A stop word counts only in a query that has no other, since it may be a name or another language's word. */
export interface Word {
  terms: Term[];
  isStop: boolean;
  isAscii: boolean;
  isEnglishMarker: boolean;
}

/** The trip through upper case joins ß with ss and ı with i. Greek has two small sigmas, and İ leaves its dot behind. */
const foldCase = (text: string): string =>
  text.normalize('NFKC').toLowerCase().toUpperCase().toLowerCase().replaceAll('ς', 'σ').replaceAll('i\u0307', 'i');

/** Arabic, Persian, Indic and Thai digits become 0 to 9, and katakana hiragana. A soft hyphen is no part of a word. */
const foldScripts = (text: string): string =>
  text
    .replaceAll('\u00ad', '')
    .replace(/[٠-٩۰-۹๐-๙]/g, (digit) => String(digit.charCodeAt(0) % 16))
    .replace(/[०-९০-৯]/g, (digit) => String((digit.charCodeAt(0) % 16) - 6))
    .replace(/[ァ-ヶ]/g, (kana) => String.fromCharCode(kana.charCodeAt(0) - 0x60));

/** A word without its case and accents. */
export const bareOf = (word: string): string =>
  foldCase(word)
    .normalize('NFD')
    .replace(OPTIONAL_MARKS, '')
    .replace(VARIANT, (letter) => VARIANTS.to.charAt(VARIANTS.from.indexOf(letter)))
    .replaceAll('œ', 'oe')
    .normalize();

/** A bare word, and what it would be without the changes that do not lie at its end. */
export function basesOf(bare: string): string[] {
  const bases = [
    bare,
    // Arabic and Hebrew join "and", prepositions and the article to the start of a word.
    bare.replace(/^[وف](?=...)/, ''),
    bare.replace(/^[وف]?(?:[بك]?ال(?=..)|لل(?=..)|[بلك](?=...))/, ''),
    ...[1, 2, 3].map((letters) => bare.replace(new RegExp(`^[והבלמשכ]{1,${letters}}(?=...)`), '')),
    // A Slavic word may lose its last vowel before an ending: день and дня, pies and psa.
    bare.replace(/(?<=[б-джзк-нп-тф-щ])[ео]([вгклмнрстц])ь?$/, '$1').replace(/ь(?=.)/, ''),
    bare.replace(/(?<=^\p{L}*[b-df-hj-np-tv-z])i?e([ckns])$/u, '$1'),
    // A Ukrainian one may change it: кіт and кота.
    ...['о', 'е', 'є'].map((vowel) => bare.replace(/і(?=[б-джзк-нп-тф-щ]ь?$)/, vowel)),
    // Spanish z before an ending: luz and luces.
    bare.replace(/(?<=[aeiou])z$/, 'ces'),
    // A German or Dutch participle.
    bare.replace(/^ge(?=[a-z]{3,}(t|d|en)$)/, ''),
  ];
  return [...new Set(bases)];
}

/** Pairs of characters stand in for words. One Han character or Hangul syllable can be a word too. */
function pairs(run: string): Term[] {
  const characters = Array.from(run);
  const singles = characters.filter(
    (character) => characters.length === 1 || /[\p{sc=Han}\p{sc=Hangul}]/u.test(character),
  );
  const both = characters.slice(1).map((character, index) => characters[index] + character);
  return [...singles, ...both].map((text) => ({ text }));
}

/** An accented word is found with or without its accents, and ranks higher with them. */
function forms(word: string): Term[] {
  const bare = /^[a-z\d]+$/.test(word) ? word : bareOf(word);
  if (!bare) return [];
  const term: Term = { text: /^[a-z]+$/.test(bare) ? stemmer(BASE_FORMS.get(bare) ?? bare) : bare };
  if (INFLECTABLE.test(bare)) {
    term.word = word;
    term.spellings = basesOf(bare).map((base) => SIGILS.spelling + base);
  }
  return bare === word ? [term] : [term, { text: word }];
}

/** An identifier comes whole first, then by its path's segments, then by its parts. */
function termsOfPiece(piece: string): Term[] {
  const parts = piece.split(/[-_./:@]+/).filter(Boolean);
  if (parts.length < 2) return parts.flatMap(forms);
  const wholes = new Set([piece, ...piece.split(/[/:]/).filter((segment) => /\w[-_.@]\w/.test(segment))]);
  return [...Array.from(wholes, (text) => ({ text })), ...parts.flatMap(forms)];
}

function analyse(written: string): Word {
  const folded = foldScripts(foldCase(written));
  // Folding can bring in spaces and signs, as from ½.
  const terms = (folded.match(WORD) ?? [])
    .flatMap((word) => word.split(UNSPACED).flatMap((piece, index) => (index % 2 ? pairs(piece) : termsOfPiece(piece))))
    .map((term) => ({ ...term, text: sliceText(term.text, 0, MAX_TERM_CHARS) }));
  return {
    terms,
    isStop: STOP_WORDS.has(folded),
    isAscii: /^[!-~]+$/.test(written),
    isEnglishMarker: ENGLISH_MARKERS.has(folded),
  };
}

const wordCache = new Map<string, Word>();

/** The words of a text, each with the index at which it starts. */
export function* wordsOf(text: string): Generator<{ word: Word; written: string; index: number }> {
  for (const { 0: written, index } of text.matchAll(WORD)) {
    let word = wordCache.get(written);
    if (!word) {
      if (wordCache.size >= MAX_CACHED_WORDS) wordCache.clear();
      // V8 keeps the whole text alive for as long as a substring of it lives, so the cache gets a copy.
      const copy = Buffer.from(written).toString();
      word = analyse(copy);
      wordCache.set(copy, word);
    }
    yield { word, written, index };
  }
}

/** Gives back the memory that speeds up a long run of indexing. */
export const forgetWords = (): void => wordCache.clear();
