import { LRUCache } from 'lru-cache';
// oxlint-disable-next-line import/default -- `export =` is the default export.
import loadEncoding from './load-encoding.cjs';

/** No token spans the space before a word, so a text has as many as its words. To tiktoken, U+0085 is white space. */
const BEFORE_WORD = /(?<=[^\s\u0085])(?= )/;
/** About what an entry takes beside its word. */
const ENTRY_BYTES = 100;

/** Looking a word up is several times quicker than encoding it, and most words have been seen before. */
const counts = new LRUCache<string, number>({
  maxSize: 3_000_000,
  sizeCalculation: (_count, word) => ENTRY_BYTES + 2 * word.length,
});

let encoding: ReturnType<typeof loadEncoding> | undefined;

function countNewWord(word: string): number {
  // Loaded on first use, and synchronously so that counting can be: it takes half a second and 70 MB.
  encoding ??= loadEncoding();
  const count = encoding.encode_ordinary(word).length;
  // A copy, since a substring would keep its whole text in memory.
  counts.set(structuredClone(word), count);
  return count;
}

/** The exact count of o200k_base tokens in a short text. */
export function countByWord(text: string): number {
  let tokens = 0;
  for (const word of text.split(BEFORE_WORD)) tokens += counts.get(word) ?? countNewWord(word);
  return tokens;
}
