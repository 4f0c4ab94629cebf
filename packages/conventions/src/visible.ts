// What of a model's answer a chat shows: nothing silent, and no tag that was meant for the gateway.
import type { Branch, Message } from '@threadkeep/sdk';
import { draftWithoutReasoning, entryMessage, isInCodeOrQuotes, splitReasoning, textOf } from '@threadkeep/transcript';

const TOKEN = 'NO_REPLY';

/** What models wrap the token in: space, emphasis, quotes, brackets, or a code fence. */
const OPENING = /^(?:```[a-z]*\n|[\s\u200b*_`~"'“‘«([<>#])*/i;
const TOKENS = /^(?:NO_REPLY)+/i;
/** After the letters, these make a longer word or an address. */
const CONTINUATION = /^(?:[_-]*[\p{Script=Latin}\d]|[\w.+-]{0,64}@\w|\.[a-z\d-]+(?![A-Z]))/u;
const JSON_FORM = '{"ACTION":"NO_REPLY"}';
/** The token closes the text, on a line of its own or after a finished sentence. */
const CLOSING = /(?:\n|(?<=[.!?。！？]) )[\s*_`~]{0,16}(?:NO_REPLY[\s*_`~.!]{0,16})+$/i;
/** The same place, holding what could still become the token. */
const POSSIBLE_CLOSING =
  /(?:\n|(?<=[.!?。！？]) )[\s*_`~]{0,16}(?:NO_REPLY[\s*_`~.!]{0,16})*(?:N|NO|NO_|NO_R|NO_RE|NO_REP|NO_REPL)?$/i;
/** Only the ends of a text are examined, so a long stream costs no more for each chunk. */
const END_CHARS = 256;

/** A text without the reasoning that opens it, finished or not. */
const withoutThoughts = (text: string): string => splitReasoning(text, 'separate').text;

const bare = (text: string): string => withoutThoughts(text).trimStart().slice(0, END_CHARS).replace(OPENING, '');
const compact = (text: string): string => text.replace(/\s/g, '').toUpperCase();

/** Whether a finished output starts with the token. */
export function isSilent(text: string): boolean {
  const start = bare(text);
  if (compact(start).startsWith(JSON_FORM)) return true;
  const tokens = TOKENS.exec(start);
  return tokens !== null && !CONTINUATION.test(start.slice(tokens[0].length));
}

/** Whether a stream could still turn out to start with the token. */
export function couldBeSilent(text: string): boolean {
  if (isSilent(text)) return true;
  if (/^(```[a-z]*)?$/i.test(draftWithoutReasoning(text, 'separate').trimStart())) return true;
  const start = bare(text);
  return TOKEN.startsWith(start.replace(TOKENS, '').toUpperCase()) || JSON_FORM.startsWith(compact(start));
}

function withoutEnd(text: string, pattern: RegExp): string {
  const trimmed = text.trimEnd();
  const end = pattern.exec(trimmed.slice(-END_CHARS));
  return end ? trimmed.slice(0, -end[0].length).trimEnd() : text;
}

/** A finished output without a closing token. A mention inside a sentence stays. */
export const withoutClosingToken = (text: string): string => withoutEnd(text, CLOSING);

/** Whether a turn that no person started has nothing to say. There, a closing token counts too, and so does `HEARTBEAT_OK`. */
export function isIdleAnswer(answer: string): boolean {
  const text = answer.replace(/HEARTBEAT_OK/gi, TOKEN);
  return isSilent(text) || withoutClosingToken(text) !== text;
}

/** A draft without an end that could still become a closing token. */
export const withoutPossibleToken = (text: string): string => withoutEnd(text, POSSIBLE_CLOSING);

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

/** A message as a chat shows it: undefined for summaries and hidden context, and without silent text. */
export function visibleMessage(message: Message): Message | undefined {
  if (message.role === 'compactionSummary' || (message.role === 'custom' && !message.display)) return undefined;
  if (message.role !== 'assistant') return message;
  const text = textOf(message);
  const untagged = withoutControlTags(text).text;
  const spoken = isSilent(untagged) ? '' : withoutClosingToken(untagged);
  if (spoken === text) return message;
  const content = [
    ...(spoken ? [{ type: 'text' as const, text: spoken }] : []),
    ...message.content.filter((block) => block.type === 'toolCall'),
  ];
  return content.length > 0 ? { ...message, content } : undefined;
}

/** The messages of a branch that a chat shows. */
export function visibleMessages(branch: Branch): Message[] {
  return visibleEntries(branch).map(({ message }) => message);
}

/** A message that a chat shows, with the id of its entry. */
export interface VisibleEntry {
  id: string;
  message: Message;
}

/** The same messages, with their entries' ids. */
export function visibleEntries(branch: Branch): VisibleEntry[] {
  return branch.flatMap((entry) => {
    const stored = entryMessage(entry);
    const message = stored && visibleMessage(stored);
    return message ? [{ id: entry.id, message }] : [];
  });
}
