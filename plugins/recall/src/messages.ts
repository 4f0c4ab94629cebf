import type { Entry, Message } from '@threadkeep/sdk';
import { entryMessage, textOf, toolCalls } from '@threadkeep/transcript';

export const TOOL_NAMES = { search: 'recall_search', read: 'recall_read' };

/** A message as it is indexed and quoted. */
export interface RecalledMessage {
  entryId: string;
  role: string;
  /** Who wrote it, in a group. */
  sender?: string;
  timestamp: number;
  text: string;
}

const isRecall = (toolName: string): boolean => Object.values(TOOL_NAMES).includes(toolName);

/** A line for each value, after its path. Texts stay as they are, since JSON's escapes would join words. */
function valueLines(value: unknown, path: string): string[] {
  if (typeof value !== 'object' || value === null || Object.keys(value).length === 0)
    return [`${path}= ${typeof value === 'string' ? value : JSON.stringify(value)}`];
  return Object.entries(value).flatMap(([name, item]) => valueLines(item, path ? `${path}.${name}` : name));
}

function toRecalled(entry: Entry, message: Message, calls: ReturnType<typeof toolCalls>): RecalledMessage {
  const callTexts = calls.map((call) => [`[${call.name}]`, ...valueLines(call.arguments, '')].join('\n'));
  return {
    entryId: entry.id,
    role: message.role,
    sender: message.role === 'user' ? (message.sender?.name ?? message.sender?.id) : undefined,
    timestamp: new Date(Number(message.timestamp)).getTime() || Date.parse(entry.timestamp) || 0,
    text: [textOf(message), ...callTexts].filter(Boolean).join('\n'),
  };
}

/** Undefined for entries that are not indexed: summaries, and the calls and results of recall's own tools. */
export function toIndexedMessage(entry: Entry): RecalledMessage | undefined {
  const message = entryMessage(entry);
  if (!message || message.role === 'compactionSummary' || (message.role === 'toolResult' && isRecall(message.toolName)))
    return undefined;
  const calls = toolCalls(message).filter(({ name }) => !isRecall(name));
  const recalled = toRecalled(entry, message, calls);
  return recalled.text.trim() ? recalled : undefined;
}

/** Any message, whole. Recall's own calls come last, so that an offset into the indexed text holds here too. */
export function toWholeMessage(entry: Entry): RecalledMessage | undefined {
  const message = entryMessage(entry);
  if (!message) return undefined;
  const calls = toolCalls(message).toSorted((a, b) => Number(isRecall(a.name)) - Number(isRecall(b.name)));
  return toRecalled(entry, message, calls);
}
