import { isInCodeOrQuotes } from './tag-mentions.js';

// Prompts and histories from OpenClaw teach a model to steer its delivery with these.
const TAG = /\[\[ ?(reply_to_current|reply_to ?: ?[^\]\n]{0,100}|audio_as_voice) ?\]\][ \t]?/gi;
const FINAL = /^\s*<final>([^]*?)(?:<\/final>\s*)?$/i;
/** The end of a stream that could still become a tag. */
const UNFINISHED = /(?:\[(?:\[[^\]\n]{0,120}\]?)?|<\/?(?:f(?:i(?:n(?:al?)?)?)?)?)$/i;
/** More than a model writes. Each one costs a look at the whole text. */
const MAX_TAGS = 50;

/** An answer without the tags that were meant for the gateway. One in code or in quotes is being talked about, and stays. */
export function withoutControlTags(answer: string): { text: string; quotesMessage: boolean } {
  let quotesMessage = false;
  let tags = 0;
  const untagged = answer.replace(TAG, (tag: string, name: string, at: number) => {
    if (++tags <= MAX_TAGS && isInCodeOrQuotes(answer.slice(0, at), answer.slice(at + tag.trimEnd().length)))
      return tag;
    quotesMessage ||= /^reply/i.test(name);
    return '';
  });
  const text = /^\s*<final>/i.test(untagged) ? untagged.trimEnd().replace(FINAL, '$1') : untagged;
  return { text: text === answer ? answer : text.trim(), quotesMessage };
}

/** A draft without its control tags, and without an end that could still become one. */
export function withoutPossibleTags(draft: string): string {
  const { text } = withoutControlTags(draft);
  const end = UNFINISHED.exec(text.slice(-128))?.[0] ?? '';
  return text.slice(0, text.length - end.length);
}
