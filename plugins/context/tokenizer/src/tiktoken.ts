import type { Message, Tokenizer } from '@threadkeep/sdk';
import { fileTokensOf, sliceText, textOf, toModelMessage } from '@threadkeep/transcript';
import { pacer, swept } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import { createCounter, type EncodingTables } from './encoding.js';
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

let countTokens: ((text: string) => number) | undefined;

function countNewWord(word: string): number {
  // Loaded on first use, and synchronously so that counting can be.
  countTokens ??= createCounter(loadEncoding() as EncodingTables);
  const count = countTokens(word);
  // A copy, since a substring would keep its whole text in memory.
  counts.set(structuredClone(word), count);
  return count;
}

/** The exact count of o200k_base tokens in a short text. */
function countByWord(text: string): number {
  let tokens = 0;
  for (const word of text.split(BEFORE_WORD)) tokens += counts.get(word) ?? countNewWord(word);
  return tokens;
}

/** A count can pause between slices. Another size would change the counts. */
const SLICE_CHARS = 512;
/** Longer texts are counted from this many evenly spread slices, so that no count stalls other sessions. */
const MAX_SLICES = 512;
/** Roles and separators. */
const MESSAGE_TOKENS = 4;
const CALL_TOKENS = 12;
/** About what providers charge for an image of the largest size that they do not scale down. */
const IMAGE_TOKENS = 1600;

function countSlice(text: string, index: number): number {
  return countByWord(sliceText(text, index * SLICE_CHARS, (index + 1) * SLICE_CHARS));
}

/** A count in steps, between which it may be paused. */
type Counting = Generator<void, number>;

function* textTokens(text: string): Counting {
  const slices = Math.ceil(text.length / SLICE_CHARS);
  const sampled = Math.min(slices, MAX_SLICES);
  let tokens = 0;
  for (let sample = 0; sample < sampled; sample++) {
    tokens += countSlice(text, Math.floor((sample * slices) / sampled));
    yield;
  }
  return sampled === 0 ? 0 : Math.ceil((tokens * slices) / sampled);
}

function* messageTokens(stored: Message): Counting {
  const message = toModelMessage(stored);
  if (!message) return 0;
  let tokens =
    MESSAGE_TOKENS + (message.role === 'toolResult' ? CALL_TOKENS : 0) + (yield* textTokens(textOf(message)));
  tokens += fileTokensOf(message);
  for (const block of Array.isArray(message.content) ? message.content : []) {
    if (block.type === 'image') tokens += IMAGE_TOKENS;
    else if (block.type === 'thinking') tokens += yield* textTokens(block.thinking);
    else if (block.type === 'toolCall')
      tokens += CALL_TOKENS + (yield* textTokens(block.name + JSON.stringify(block.arguments)));
    else if (block.type === 'providerTool')
      tokens += CALL_TOKENS + (yield* textTokens(JSON.stringify(block.arguments ?? '') + (block.result ?? '')));
  }
  return tokens;
}

function runToEnd(counting: Counting): number {
  let step = counting.next();
  while (!step.done) step = counting.next();
  return step.value;
}

const countText = (text: string): number => runToEnd(textTokens(text));

/** The system prompt and the tools are the same few texts on every call. */
const RECENT_TEXTS = { max: 64, ttl: 60 * 60_000 };
const LONGEST_RECENT_TEXT = 200_000;

/** Counts with tiktoken's o200k_base. Messages never change, so each is counted once. */
export function createTokenizer(): Tokenizer {
  const messages = new WeakMap<Message, number>();
  const texts = swept(new LRUCache<string, number>({ ...RECENT_TEXTS, memoMethod: (text) => countText(text) }));
  return {
    countText: (text) => (text.length > LONGEST_RECENT_TEXT ? countText(text) : texts.memo(text)),
    async prime(given) {
      const pause = pacer();
      for (const message of given.filter((each) => !messages.has(each))) {
        const counting = messageTokens(message);
        let step = counting.next();
        for (; !step.done; step = counting.next()) await pause();
        messages.set(message, step.value);
      }
    },
    countMessage(message) {
      const tokens = messages.get(message) ?? runToEnd(messageTokens(message));
      messages.set(message, tokens);
      return tokens;
    },
  };
}
