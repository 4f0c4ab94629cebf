// The names in a text: what a model cannot guess, and may have to write exactly.
import type { Message } from '@threadkeep/sdk';
import { hideCredentials } from '@threadkeep/summarize';
import { textOf, toolCalls } from '@threadkeep/transcript';
import { fieldsIn } from './roles.js';

const WORD = /[A-Za-z_][\w-]*(?:\.[\w-]+)*/g;
/** An inner capital, a digit, a dot or an underscore tells a name from a word. */
const NAME_LIKE = /[a-z][A-Z]|[\d._]/;
/** A shorter name is easily guessed, and a longer one is data. */
const LENGTH = { least: 8, most: 60 };
/** Of a larger text, only this much is looked through. */
const MOST_CHARS = 200_000;

/** A message's text and the texts in its calls' arguments. */
export function wordsOf(message: Message): string {
  const values = toolCalls(message).flatMap((call) => [...fieldsIn(call.arguments)].map(([, value]) => value));
  return [textOf(message), ...values.filter((value) => typeof value === 'string')].join('\n');
}

/** How often a text has each name, in the order of their first mention. Credentials are not among them. */
export function namesIn(text: string): Map<string, number> {
  const counts = new Map<string, number>();
  for (const [word] of hideCredentials(text.slice(0, MOST_CHARS)).matchAll(WORD))
    if (word.length >= LENGTH.least && word.length <= LENGTH.most && NAME_LIKE.test(word))
      counts.set(word, (counts.get(word) ?? 0) + 1);
  return counts;
}

const known = new WeakMap<Message, Map<string, number>>();

/** The same for a message, worked out once. */
export function namesOf(message: Message): Map<string, number> {
  const names = known.get(message) ?? namesIn(wordsOf(message));
  known.set(message, names);
  return names;
}

/** The first of some texts that fit in `maxTokens` together. */
export function firstThatFit(texts: Iterable<string>, maxTokens: number, count: (text: string) => number): string[] {
  const taken: string[] = [];
  let left = maxTokens;
  for (const text of texts) {
    left -= count(text);
    if (left < 0) break;
    taken.push(text);
  }
  return taken;
}

/** Names are too many to tokenize one by one, and split into tokens of about this length. */
export const nameTokens = (name: string): number => Math.ceil(name.length / 4) + 1;
