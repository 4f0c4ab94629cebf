import { CUSTOM_MESSAGES, type Entry, type Message } from '@threadkeep/sdk';
import { textOf } from '@threadkeep/transcript';

/**
 * The entries that hold what a turn was asked: its message, the earlier parts of the same burst, and their quotes.
 * Each part has a turn of its own, and in a group other people's messages may come between them.
 */
export async function wholeRequest(entries: Iterable<Entry> | AsyncIterable<Entry>, turnId: string): Promise<Entry[]> {
  const partsBySender = new Map<string, Entry[]>();
  let quote: Entry | undefined;
  for await (const entry of entries) {
    if (entry.type === 'custom_message' && entry.customType === CUSTOM_MESSAGES.quoted) quote = entry;
    if (entry.type !== 'message' || entry.message.role !== 'user') continue;
    const { sender, provenance, continued } = entry.message;
    const speaker = JSON.stringify([sender?.id, provenance?.kind]);
    const parts = partsBySender.get(speaker) ?? [];
    if (quote && quote.turnId === entry.turnId) parts.push(quote);
    parts.push(entry);
    if (entry.turnId === turnId) return parts;
    if (continued) partsBySender.set(speaker, parts);
    else partsBySender.delete(speaker);
  }
  return [];
}

/** Ends every note and notice about a request that was given up. */
export const ONLY_IF_ASKED = 'Act on it only if a later message asks for that.';
const NOTE = /\n\[This request [^\n]{1,40}\. Act on it only if a later message asks for that\.\]$/;

/** What a model is shown at the end of a request that will not be answered. */
export const givenUpNote = (how: string): string => `[This request ${how}. ${ONLY_IF_ASKED}]`;

/** A message's text to quote from, and what each quotation must start with. A sentence or an excerpt would lose a note at the end. */
export function toQuote(message: Message): { mark: string; text: string } {
  const whole = textOf(message);
  const text = message.role === 'user' ? whole.replace(NOTE, '') : whole;
  return { mark: text === whole ? '' : '[Given up] ', text };
}

/** A message's whole text, with that mark in front. */
export function markedText(message: Message): string {
  const { mark, text } = toQuote(message);
  return mark + text;
}
