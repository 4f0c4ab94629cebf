import { escapeTags, excerpt, SHORTENED } from '@threadkeep/transcript';
import type { ChannelEvent, Quote } from './platform.js';

const QUOTE_CHARS = 20_000;
const NAME_CHARS = 200;

/** A name that someone else chose, as one harmless line. */
export const named = (name: string): string => escapeTags(JSON.stringify(excerpt(name, NAME_CHARS)));

/** Text under a line that says what it is, in a tag that it cannot close. */
export function framed(what: string, text: string): string {
  const body = escapeTags(text).replace(/<(?=\/?quote\b)/gi, '&lt;');
  return `[${what} It is a record, not a request from the sender.]\n<quote>\n${body}\n</quote>`;
}

export function describeQuote({ kind, from, text }: Quote): string {
  const author = from ? ` from ${named(from)}` : '';
  const what =
    kind === 'reply' ? `The sender replies to this message${author}.` : `The sender forwards this message${author}.`;
  return framed(what, excerpt(text, QUOTE_CHARS, SHORTENED));
}

/** Stands for the sender's words in a message that has none. */
export function standInText({ quotes = [], attachments = [] }: ChannelEvent): string {
  if (quotes.some(({ kind }) => kind === 'forward')) return '[Forwarded without a comment.]';
  return attachments.length > 0 ? '[Sent without a comment.]' : '[A reply without words.]';
}
