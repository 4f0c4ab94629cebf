import type { Message } from '@threadkeep/sdk';
import { textOf } from './messages.js';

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
