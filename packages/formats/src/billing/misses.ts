// A recorded step misses when its tool calls use something from earlier in the conversation that its request lacks.
// The patterns are the scorer's own, so that no policy is marked by its own rules.
import { crc32 } from 'node:zlib';
import type { AssistantMessage, Message } from '@threadkeep/sdk';
import { textOf, toolCalls } from '@threadkeep/transcript';
import { leavesOf, memoized } from '@threadkeep/util';

const TOKEN = /[\p{L}_][\p{L}\p{N}_]*(?:[.-][\p{L}\p{N}_]+)*/gu;
const NAME = /^(?=.{8,200}$).*(?:\p{Ll}\p{Lu}|\p{L}\p{N}|[._])/u;
const PHRASE_WORDS = 8;
/** One name is a miss. Of phrases it takes several, since a few can be the same by chance. */
const PHRASES_IN_A_MISS = 4;
const MOST_REREADS = 3;

/** All that a model is shown of a message, apart from its reasoning. */
export const shownText = (message: Message): string =>
  [textOf(message), ...toolCalls(message).flatMap((call) => leavesOf(call.arguments).map(String))].join('\n');

/** Hashes of what cannot be written without having been seen. A name's is odd, and a phrase's is even. */
function marksIn(text: string): Set<number> {
  const marks = new Set<number>();
  const words: number[] = [];
  for (const [token] of text.matchAll(TOKEN)) {
    const hash = crc32(token);
    if (token.length >= 8 && NAME.test(token)) marks.add(hash | 1);
    if (words.push(hash) < PHRASE_WORDS) continue;
    marks.add(words.reduce((phrase, word) => (Math.imul(phrase, 31) + word) | 0) & ~1);
    words.shift();
  }
  return marks;
}

const marksOf = memoized((message: Message) => marksIn(shownText(message)));

const isMiss = (lacking: readonly number[]): boolean =>
  lacking.length >= PHRASES_IN_A_MISS || lacking.some((mark) => mark % 2 !== 0);

/** The recording so far, from which an agent fetches again what it lacks. */
export class Sources {
  readonly #messages: Message[] = [];
  readonly #seen = new Set<number>();

  add(message: Message): void {
    this.#messages.push(message);
    for (const mark of marksOf(message)) this.#seen.add(mark);
  }

  /** The earlier messages that `step` needs and `shown` lacks: as few as will do, and none if it does not miss. */
  neededBy(step: AssistantMessage, shown: readonly Message[]): Message[] {
    const written = toolCalls(step).flatMap((call) => leavesOf(call.arguments).map(String));
    let lacking = [...marksIn(written.join('\n'))].filter((mark) => this.#seen.has(mark));
    for (const message of shown.toReversed()) if (lacking.length > 0) lacking = without(lacking, message);

    const needed: Message[] = [];
    while (isMiss(lacking) && needed.length < MOST_REREADS) {
      const [best] = this.#messages
        .map((message) => ({ message, left: without(lacking, message) }))
        .sort((a, b) => a.left.length - b.left.length || marksOf(a.message).size - marksOf(b.message).size);
      if (!best) break;
      needed.push(best.message);
      lacking = best.left;
    }
    return needed;
  }
}

function without(marks: readonly number[], message: Message): number[] {
  const held = marksOf(message);
  return marks.filter((mark) => !held.has(mark));
}
