import type { Delivery, Turn, Withheld } from '@threadkeep/sdk';
import { textOf, toolCalls } from '@threadkeep/transcript';

const REPEATED: Withheld = { withheld: 'repeated' };

/** The text of each response since the user's message, newest first. A final answer gives undefined. */
function interimTexts({ session: { branch } }: Turn): (string | undefined)[] {
  const start = branch.findLastIndex((entry) => entry.type === 'message' && entry.message.role === 'user');
  return branch
    .slice(start + 1)
    .flatMap((entry) => (entry.type === 'message' && entry.message.role === 'assistant' ? [entry.message] : []))
    .map((message) => (toolCalls(message).length > 0 ? textOf(message).trim() : undefined))
    .reverse();
}

/** What the model says along with a tool call, such as "One moment", is sent once in a turn. It is still stored. */
export function withholdRepeats({ kind, text }: Delivery, turn: Turn): Withheld | undefined {
  const said = text.trim();
  if (!said || (kind !== 'draft' && kind !== 'reply')) return undefined;
  const texts = interimTexts(turn);
  if (kind === 'draft') return texts.some((earlier) => earlier?.startsWith(said)) ? REPEATED : undefined;
  // A reply is stored before it is sent, so the newest response is its own.
  return texts[0] === said && texts.includes(said, 1) ? REPEATED : undefined;
}
