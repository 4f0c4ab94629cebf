// The scorer's own idea of what matters. It shares no pattern with any provider, so that none is marked by its own rules.
import type { Message } from '@threadkeep/sdk';
import { isUserRequest, textOf } from '@threadkeep/transcript';

const EXTENSIONS =
  'tsx?|[mc]?jsx?|jsonl?|json5|md|py|rs|go|java|kt|rb|php|[ch]|cpp|cs|swift|sh|sql|html|s?css|ya?ml|toml|xml|ini|txt|csv|log|lock|pdf|png|jpe?g|svg|docx|xlsx|zip';
const KINDS = {
  url: String.raw`https?://[\w.-]+(?::\d+)?(?:[\w/.?=&%#~+-]*[\w/])?`,
  email: String.raw`[\w.+-]{1,64}@[a-z\d-]+(?:\.[a-z]+)+`,
  file: String.raw`[~/]{0,2}(?:[\w.@-]{1,100}/){0,20}[\w.-]{1,100}\.(?:${EXTENSIONS})`,
  path: String.raw`~?(?:/[\w.@-]{0,100}\w){2,20}`,
  date: String.raw`\d{4}-\d\d-\d\d`,
  version: String.raw`v?\d+\.\d+\.\d+(?:\.\d+)?`,
  hash: String.raw`[a-f\d]{8}(?:-[a-f\d]{4}){3}-[a-f\d]{12}|(?=[a-f]*\d)(?=\d*[a-f])[a-f\d]{7,64}`,
  id: String.raw`[A-Z]{2,10}-\d+|#\d{2,5}|(?=[A-Z]*\d)(?=\d*[A-Z])[A-Z\d]{6,20}|(?:[a-z]{1,20}_){1,4}\d{3,}|\d{6,20}`,
  quantity: String.raw`[$€£]\d+(?:[,.]\d+)*|\d+(?:\.\d+)?(?:ms|[kKMG]i?B|%)`,
};
const IDENTIFIER = new RegExp(`(?<![\\w./-])(?:${Object.values(KINDS).join('|')})(?!\\w)`, 'g');
const CONSTRAINT =
  /\b(?:never|always|must|do not|don['’]t|only|without|no more than|should not|shouldn['’]t|need to|make sure)\b|không|phải|말고|반드시|하지 ?마|不要|必须/i;
const TERM = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{N}]+/gu;
/** A statement survives if this share of the word pairs in its opening does. */
const SURVIVAL = { share: 0.6, words: 30, leastWords: 4 };

export const identifiersIn = (text: string): string[] => text.match(IDENTIFIER) ?? [];

/** Exactly, and not as part of a longer word. */
export function holds(text: string, identifier: string): boolean {
  for (let at = text.indexOf(identifier); at >= 0; at = text.indexOf(identifier, at + 1)) {
    if (!/\w/.test(text.charAt(at - 1) + text.charAt(at + identifier.length))) return true;
  }
  return false;
}

const termsIn = (text: string): string[] => text.toLowerCase().match(TERM) ?? [];
const pairsOf = (terms: string[]): string[] =>
  terms.length === 1 ? terms : terms.slice(1).map((term, index) => `${terms[index]} ${term}`);

/** Tells whether a statement is still in `summary`. It goes by wording, so a paraphrase counts as lost. */
export function survivesIn(summary: string): (statement: string) => boolean {
  const present = new Set([...termsIn(summary), ...pairsOf(termsIn(summary))]);
  return (statement) => {
    const pairs = pairsOf(termsIn(statement.slice(0, 2000)).slice(0, SURVIVAL.words));
    return pairs.filter((pair) => present.has(pair)).length >= SURVIVAL.share * pairs.length;
  };
}

/** What the user asked for, leaving out a bare "yes" or "go on". */
export const requestsIn = (messages: readonly Message[]): string[] =>
  [...new Set(messages.filter(isUserRequest).map(textOf))].filter(
    (text) => termsIn(text.slice(0, 500)).length >= SURVIVAL.leastWords,
  );

/** The user's sentences that set a condition. */
export function constraintsIn(messages: readonly Message[]): string[] {
  const sentences = requestsIn(messages).flatMap((text) => text.slice(0, 2000).split(/(?<=[.!?。])\s+|\n/));
  return [...new Set(sentences.filter((sentence) => CONSTRAINT.test(sentence) && !sentence.endsWith('?')))];
}
