import { isInCodeOrQuotes } from '@threadkeep/transcript';
import { withoutThoughts } from './silence.js';

// Prompts and histories from OpenClaw teach a model to steer its delivery with these.
const TAG = /\[\[ ?(?:reply_to_current|reply_to ?: ?[^\]\n]{0,100}|audio_as_voice) ?\]\][ \t]?/gi;
const FINAL_TAG = /<\/?final>/gi;
/** The word alone could be about anything. At the start of a line, or as a pair, it wraps the answer. */
const WRAPS_ANSWER = /^\s*<final>|<\/final>/im;
/** The end of a stream that could still become a tag. */
const UNFINISHED = /(?:\[(?:\[[^\]\n]{0,120}\]?)?|<\/?(?:f(?:i(?:n(?:al?)?)?)?)?)$/i;
/** More than a model writes. Each one costs a look at the whole text. */
const MAX_TAGS = 50;

/** An answer without the tags that were meant for the gateway. One in code or in quotes is being talked about, and stays. */
export function withoutControlTags(answer: string): { text: string; quotesMessage: boolean } {
  let quotesMessage = false;
  let tags = 0;
  const remove = (text: string, pattern: RegExp): string =>
    text.replace(pattern, (tag: string, at: number) => {
      if (++tags <= MAX_TAGS && isInCodeOrQuotes(text.slice(0, at), text.slice(at + tag.trimEnd().length))) return tag;
      quotesMessage ||= /reply/i.test(tag);
      return '';
    });
  const untagged = remove(answer, TAG);
  const text = WRAPS_ANSWER.test(untagged) ? remove(untagged, FINAL_TAG) : untagged;
  // A tag before the reasoning has hidden that from the model's adapter.
  return { text: text === answer ? answer : withoutThoughts(text).trim(), quotesMessage };
}

/** A draft without its control tags, and without an end that could still become one. */
export function withoutPossibleTags(draft: string): string {
  const { text } = withoutControlTags(draft);
  const end = UNFINISHED.exec(text.slice(-128))?.[0] ?? '';
  return text.slice(0, text.length - end.length);
}
