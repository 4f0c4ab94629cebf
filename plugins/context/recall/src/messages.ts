// A message as recall indexes and quotes it, and how it is read back by its id.
import type { Entry, Host, Message, PlacedEntry, Snapshot, ToolCall } from '@threadkeep/sdk';
import { entryMessage, providerToolLines, shortId, textOf, toolCalls } from '@threadkeep/transcript';
import { pacer } from '@threadkeep/util';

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

function toWholeMessage(entry: Entry): SourcedMessage | undefined {
  const message = entryMessage(entry);
  return message && toRecalled(entry, message);
}

/** A place in a transcript, at or before a message. It only saves time, and may be out of date. */
export interface Bookmark {
  transcriptId: string;
  position: number;
}

/** The entry to read, and how many messages on each side of it. */
export interface Wanted {
  id: string;
  around: number;
  bookmark?: Bookmark;
}

export interface MessageInContext {
  before: SourcedMessage[];
  message: SourcedMessage;
  after: SourcedMessage[];
}

/** A stub names its entry by a short id. */
const isNamed = (entry: Entry, id: string): boolean => entry.id === id || (id.length === 7 && shortId(entry.id) === id);

async function findIn(
  entries: AsyncIterable<PlacedEntry>,
  id: string,
  around: number,
): Promise<MessageInContext | undefined> {
  const pace = pacer();
  const before: SourcedMessage[] = [];
  const after: SourcedMessage[] = [];
  let message: SourcedMessage | undefined;
  for await (const { entry } of entries) {
    const neighbour = around > 0 ? toIndexedMessage(entry) : undefined;
    if (!message && isNamed(entry, id)) message = toWholeMessage(entry);
    else if (neighbour) (message ? after : before).push(neighbour);
    if (before.length > around) before.shift();
    if (message && after.length === around) break;
    await pace();
  }
  return message && { before, message, after };
}

/** Reads any message of a key's history, with no help from the index. It looks first where that costs least. */
export async function readMessage(
  host: Host,
  { key, branch }: Snapshot,
  { id, around, bookmark }: Wanted,
): Promise<MessageInContext | undefined> {
  const storage = host.use('storage');
  if (around === 0) {
    const entry = branch.findLast((each) => isNamed(each, id));
    const message = entry && toWholeMessage(entry);
    if (message) return { before: [], message, after: [] };
  }
  const transcriptIds = (await storage.transcripts(key)).map(({ transcriptId }) => transcriptId);
  const starts = transcriptIds.map((transcriptId) => ({ transcriptId, position: 0 }));
  if (bookmark && transcriptIds.includes(bookmark.transcriptId)) starts.unshift(bookmark);
  for (const { transcriptId, position } of starts) {
    const reading = await findIn(storage.scanFrom({ key, transcriptId }, position), id, around);
    if (reading && (position === 0 || reading.before.length === around)) return reading;
  }
  return undefined;
}
