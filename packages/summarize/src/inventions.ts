// Tells a summary that reports a conversation, however freely, from one that a model has made up.
import type { Message, SummarizeParams } from '@threadkeep/sdk';
import { filesOf, imagesOf, textOf, toolCalls } from '@threadkeep/transcript';
import { pacer } from '@threadkeep/util';
import { withPreviousSummary } from './ask.js';
import { searchableText } from './identifiers.js';

/** A sentence with fewer words that carry meaning, such as "Work goes on", says too little to be judged alone. */
const LEAST_WORDS = 3;
/** A summary of nothing but short sentences is judged by those, if it has this many. */
const MANY_SHORT = 3;
/** About how many characters of text an image or a file is worth. */
const MEDIA_CHARS = 6000;
/** The ways in which a model says that a section is empty. Such a sentence counts as a short one. */
const EMPTY_SECTION =
  /^\P{L}*(?:(?:none|no|nothing|n\/a|kein\p{L}*|nichts|aucune?|rien|ning[uú]n\p{L}*|nada|nessun\p{L}*|nenhuma?|нет|ничего|không có|chưa có|لا)(?!\p{L})|暂?[无無]|没有|特になし|なし|없음).{0,40}$/u;
/** A sentence is borne out by one passage that has this share of its words, by weight. In all of a long history, most words occur somewhere. */
const SUPPORTED_SHARE = 0.35;
/** A model that has failed before has shorter sentences judged too, and needs more of their words. */
const STRICT = { leastWords: 2, share: 0.5 };
const PASSAGE_CHARS = 3000;
/** Of a long message, this much of each end is searched. */
const END_CHARS = 50_000;

const WORDS = new Intl.Segmenter(undefined, { granularity: 'word' });
/** Their words are short, and in Korean the endings are joined on. */
const DENSE_SCRIPT = /[\p{sc=Han}\p{sc=Hangul}]/u;
/** English words that hold a sentence together, and those with which a model speaks of any conversation. */
const FILLER = new Set(
  `about after agent also asked asks assistant been before being conversation could decided discussed does each from have
   into latest mentioned more must needs none nothing only other request requested requests said says should some still
   such than that their them then there these they this those user users wanted wants were what when where whether which
   while will with would`.split(/\s+/),
);

/** The forms under which a word counts as found: its start, for other endings, and its end, for other prefixes. */
type Stems = readonly string[];

function stemsOf(word: string): Stems {
  if (/\d/.test(word)) return [word];
  if (DENSE_SCRIPT.test(word)) return [word.slice(0, 2)];
  const length = Math.min(5, Math.max(4, word.length - 2));
  return /[\p{sc=Arabic}\p{sc=Hebrew}]/u.test(word) ? [word.slice(0, length), word.slice(-3)] : [word.slice(0, length)];
}

function carriesMeaning(word: string): boolean {
  // Japanese writes its particles and endings in hiragana.
  return word.length > 1 && !/^(?:[a-z]{2,3}|\p{sc=Hiragana}+)$/u.test(word) && !FILLER.has(word);
}

const folded = (text: string): string => text.normalize('NFKC').toLowerCase();

function wordsIn(sentence: string): Stems[] {
  const words = [...WORDS.segment(sentence.slice(0, 1000))].filter(({ isWordLike }) => isWordLike);
  return [...new Set(words.map(({ segment }) => segment.replace(/['’]s$/, '')).filter(carriesMeaning))].map(stemsOf);
}

const isHeading = (line: string): boolean =>
  /^\s*(?:#.*|\*\*[^*]*\*\*:?\s*)$/.test(line) && wordsIn(line).length < LEAST_WORDS + 1;

/** The words of each sentence that is to be judged. */
function claimsIn(summary: string, leastWords: number): Stems[][] {
  const lines = folded(summary)
    .split('\n')
    .filter((line) => !isHeading(line));
  const sentences = new Set(
    lines.flatMap((line) => line.replace(/^\s*\d+[.)] /, '').split(/(?<=[.!?])\s+|(?<=[。।])/)),
  );
  const claims = [...sentences].map((sentence) => ({
    words: wordsIn(sentence),
    isEmpty: EMPTY_SECTION.test(sentence),
  }));
  const long = claims.filter(({ words, isEmpty }) => words.length >= leastWords && !isEmpty);
  const short = claims.filter(({ words }) => words.length > 0);
  return (long.length > 0 || short.length < MANY_SHORT ? long : short).map(({ words }) => words);
}

/** Whether the messages say more in images and files than in text. No word of those can be looked up. */
function isMostlyMedia(messages: readonly Message[]): boolean {
  const media = messages.flatMap((message) => [...imagesOf(message), ...filesOf(message)]);
  return media.length * MEDIA_CHARS > messages.reduce((sum, message) => sum + textOf(message).length, 0);
}

function searchedText(message: Message): string {
  const text = [searchableText(message), ...toolCalls(message).map(({ name }) => name)].join('\n');
  return folded(text.length > 2 * END_CHARS ? text.slice(0, END_CHARS) + text.slice(-END_CHARS) : text);
}

const STRIDE = PASSAGE_CHARS / 2;

/** Finds words in a conversation's overlapping passages. */
class Passages {
  readonly #source: string;
  readonly #count: number;
  readonly #places = new Map<string, number[]>();

  constructor(messages: readonly Message[]) {
    this.#source = messages.map(searchedText).join('\n');
    this.#count = Math.ceil(this.#source.length / STRIDE);
  }

  /** Rare words weigh most, and a word that occurs nowhere most of all. */
  async bearOut(words: readonly Stems[], share: number, pause: () => unknown): Promise<boolean> {
    const weights = new Float64Array(this.#count);
    let total = 0;
    for (const stems of words) {
      const places = this.#placesOf(stems);
      const weight = Math.log(1 + this.#count / (1 + places.length));
      total += weight;
      for (const place of places) weights[place] = (weights[place] ?? 0) + weight;
      await pause();
    }
    return weights.some((weight) => weight >= total * share);
  }

  #placesOf(stems: Stems): number[] {
    const known = this.#places.get(stems.join());
    if (known) return known;
    const places = new Set<number>();
    for (const stem of stems) {
      for (let at = this.#source.indexOf(stem); at >= 0; ) {
        // Each place is in two passages, and later finds in the same stretch add nothing.
        const place = Math.floor(at / STRIDE);
        places.add(place).add(Math.max(0, place - 1));
        at = place + 1 < this.#count ? this.#source.indexOf(stem, (place + 1) * STRIDE) : -1;
      }
    }
    this.#places.set(stems.join(), [...places]);
    return [...places];
  }
}

/**
 * Whether most of a summary's sentences are borne out by nothing that its model has read.
 * @example
 * const summary = await summarizeWithModel(params);
 * if (await isInvented(summary, params)) throw new Error('The model made its summary up.');
 */
export async function isInvented(summary: string, params: SummarizeParams): Promise<boolean> {
  const { leastWords, share } = params.failedBefore ? STRICT : { leastWords: LEAST_WORDS, share: SUPPORTED_SHARE };
  const claims = claimsIn(summary, leastWords);
  // From its cache, the model has read the kept messages too, and has seen the images and files.
  const cached = params.conversation?.request.messages ?? [];
  if (claims.length === 0 || isMostlyMedia(cached)) return false;
  const read = [...withPreviousSummary(params), ...cached];
  // A model that has failed before is held to the words of the user and the tools, since its own answers may be as wild.
  const passages = new Passages(params.failedBefore ? read.filter(({ role }) => role !== 'assistant') : read);
  const pause = pacer();
  let supported = 0;
  for (const words of claims) {
    if (await passages.bearOut(words, share, pause)) supported++;
    if (supported >= claims.length / 2) return false;
  }
  return true;
}
