import type { Entry } from '@threadkeep/sdk';
import { argumentLines, entryMessage, textOf, toolCalls } from '@threadkeep/transcript';

export const TOOL_NAMES = { search: 'recall_search', read: 'recall_read' };

/** A message as it is indexed and quoted. */
export interface IndexedMessage {
  entryId: string;
  role: string;
  /** Who wrote it, in a group. */
  sender?: string;
  timestamp: number;
  text: string;
}

const isRecall = (toolName: string): boolean => Object.values(TOOL_NAMES).includes(toolName);

/** Undefined for entries that are not indexed: summaries, and the calls and results of recall's own tools. */
export function toIndexedMessage(entry: Entry): IndexedMessage | undefined {
  const message = entryMessage(entry);
  if (!message || message.role === 'compactionSummary' || (message.role === 'toolResult' && isRecall(message.toolName)))
    return undefined;
  const calls = toolCalls(message).filter(({ name }) => !isRecall(name));
  const text = [textOf(message), ...calls.map((call) => `[${call.name}]\n${argumentLines(call.arguments).join('\n')}`)]
    .filter(Boolean)
    .join('\n');
  const sender = message.role === 'user' ? (message.sender?.name ?? message.sender?.id) : undefined;
  const timestamp = new Date(Number(message.timestamp)).getTime() || Date.parse(entry.timestamp) || 0;
  return text.trim() ? { entryId: entry.id, role: message.role, sender, timestamp, text } : undefined;
}

const MONTHS = 'January February March April May June July August September October November December'.split(' ');

/** What a search can match: the text, its writer and its date. */
export function searchable({ text, sender = '', timestamp }: IndexedMessage): string {
  const date = new Date(timestamp);
  return `${text}\n${sender} ${date.getDate()} ${MONTHS[date.getMonth()]} ${date.getFullYear()}`;
}

/** The sender, or the name that a relayed line such as "Ada: hello" starts with. */
export const writerOf = ({ sender, text }: IndexedMessage): string =>
  sender ?? /^(\p{L}[\p{L} ]{0,30}): /u.exec(text)?.[1] ?? '';
