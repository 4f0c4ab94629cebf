import type { Branch, Message } from '@threadkeep/sdk';
import { entryMessage, textOf } from '@threadkeep/transcript';
import { withoutControlTags } from './control-tags.js';
import { isSilent, withoutClosingToken } from './silence.js';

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
