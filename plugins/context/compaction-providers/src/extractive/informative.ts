import { wordsOf } from '@threadkeep/summarize';
import { sumOf } from '@threadkeep/util';

/** Names and numbers cannot be guessed back, so they count for this many other words. */
const VALUE_WEIGHT = 2;
/** What the oldest line is worth, beside an equal one that is the newest. */
const OLDEST_WEIGHT = 0.8;
/** Keeps a very short line from winning by its shortness alone. */
const LINE_OVERHEAD = 6;
/** Two lines speak of one thing if they share this many words that few other texts have. */
const SAME_SUBJECT = { words: 2, texts: 3 };
/** Bounds the time that choosing takes. */
const MAX_LINES = 600;

interface Line {
  text: string;
  tokens: number;
  rareWords: string[];
  worth: number;
}

/** In how many of the texts each word occurs. */
export function wordCounts(texts: readonly string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const text of texts) for (const word of wordsOf(text)) counts.set(word, (counts.get(word) ?? 0) + 1);
  return counts;
}

function information(text: string, counts: ReadonlyMap<string, number>): number {
  const names = wordsOf(text.match(/(?<=\p{Ll},? )\p{Lu}\p{L}+/gu)?.join(' ') ?? '');
  return sumOf(
    [...wordsOf(text)],
    (word) => (names.has(word) || /\d/.test(word) ? VALUE_WEIGHT : 1) / (counts.get(word) ?? 1),
  );
}

/**
 * The lines that say most for their size, in their order. A word that the conversation keeps repeating says little.
 * A line comes with the later ones on its subject or not at all, since one of them may correct it.
 */
export function mostInformative(
  texts: readonly string[],
  counts: ReadonlyMap<string, number>,
  maxTokens: number,
  countTokens: (text: string) => number,
): string[] {
  const lines = [...new Set(texts.slice(-MAX_LINES).reverse())].reverse().map((text, index, all): Line => {
    const tokens = countTokens(`- ${text}`) + 1;
    const age = OLDEST_WEIGHT + ((1 - OLDEST_WEIGHT) * index) / all.length;
    const rareWords = [...wordsOf(text)].filter((word) => (counts.get(word) ?? 1) <= SAME_SUBJECT.texts);
    return { text, tokens, rareWords, worth: (age * information(text, counts)) / (tokens + LINE_OVERHEAD) };
  });
  const chosen = new Set<Line>();
  let left = maxTokens;
  for (const line of lines.toSorted((a, b) => b.worth - a.worth)) {
    if (line.tokens > left || chosen.has(line)) continue;
    const isUpdate = ({ rareWords }: Line): boolean =>
      rareWords.filter((word) => line.rareWords.includes(word)).length >= SAME_SUBJECT.words;
    const group = [
      line,
      ...lines.slice(lines.indexOf(line) + 1).filter((later) => !chosen.has(later) && isUpdate(later)),
    ];
    const tokens = group.reduce((sum, each) => sum + each.tokens, 0);
    if (tokens > left) continue;
    left -= tokens;
    for (const each of group) chosen.add(each);
  }
  return lines.filter((line) => chosen.has(line)).map(({ text }) => text);
}
