import type { Entry, Message, ToolCall } from '@threadkeep/sdk';
import { entryMessage, providerToolLines, textOf, toolCalls } from '@threadkeep/transcript';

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

/** The same, with the message that the text was made from. */
export interface SourcedMessage extends RecalledMessage {
  source: Message;
}

const isRecall = (toolName: string): boolean => Object.values(TOOL_NAMES).includes(toolName);

/** A line for each value, after its path. Texts stay as they are, since JSON's escapes would join words. */
function valueLines(value: unknown, path: string): string[] {
  if (typeof value !== 'object' || value === null || Object.keys(value).length === 0)
    return [`${path}= ${typeof value === 'string' ? value : JSON.stringify(value)}`];
  return Object.entries(value).flatMap(([name, item]) => valueLines(item, path ? `${path}.${name}` : name));
}

/** Recall's own calls come last, so that an offset into the indexed text holds for the whole one too. */
function callsOf(message: Message): ToolCall[] {
  return toolCalls(message).toSorted((a, b) => Number(isRecall(a.name)) - Number(isRecall(b.name)));
}

export function toRecalled(
  entry: Pick<Entry, 'id' | 'timestamp'>,
  message: Message,
  calls: readonly ToolCall[] = callsOf(message),
): SourcedMessage {
  const callTexts = calls.map((call) => [`[${call.name}]`, ...valueLines(call.arguments, '')].join('\n'));
  return {
    source: message,
    entryId: entry.id,
    role: message.role,
    sender: message.role === 'user' ? (message.sender?.name ?? message.sender?.id) : undefined,
    timestamp: new Date(Number(message.timestamp)).getTime() || Date.parse(entry.timestamp) || 0,
    text: [textOf(message), ...providerToolLines(message), ...callTexts].filter(Boolean).join('\n'),
  };
}

/** Undefined for entries that are not indexed: summaries, and the calls and results of recall's own tools. */
export function toIndexedMessage(entry: Entry): SourcedMessage | undefined {
  const message = entryMessage(entry);
  if (!message || message.role === 'compactionSummary' || (message.role === 'toolResult' && isRecall(message.toolName)))
    return undefined;
  const calls = toolCalls(message).filter(({ name }) => !isRecall(name));
  const recalled = toRecalled(entry, message, calls);
  return recalled.text.trim() ? recalled : undefined;
}

/** Any message, whole. */
export function toWholeMessage(entry: Entry): SourcedMessage | undefined {
  const message = entryMessage(entry);
  return message && toRecalled(entry, message);
}
