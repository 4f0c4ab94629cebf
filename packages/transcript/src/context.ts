import {
  type Branch,
  CUSTOM_ENTRIES,
  type Entry,
  type EntryDraft,
  type EntryOf,
  type Message,
  type Shape,
  type ToolResultMessage,
} from '@threadkeep/sdk';
import { memoized } from '@threadkeep/util';
import { fileBytesOf, isDeliveryMirror, toolCalls } from './messages.js';

/** How one entry's shape is stored. Without `show` it is a note or an edit, or comes from an earlier release. */
export interface Trim {
  show?: Shape['show'];
  /** The plugin that chose the shape. */
  by?: string;
  /** The characters that stay from each end of the text, unless there is a placeholder. */
  head: number;
  tail: number;
  /** The text that is shown instead. In an assistant message with tool calls, it stands for their long arguments. */
  placeholder?: string;
  /** The text that is shown before the message. */
  preface?: string;
  /** No model is sent the message again, not even a summariser. */
  withheld?: boolean;
  /** A model that summarises reads the stub too. */
  masked?: boolean;
  /** Not a shape: the result now has this content, and later shapes apply to that. */
  content?: ToolResultMessage['content'];
  /** Not a shape either: every model is shown this text at the end of a user's or a custom message. */
  note?: string;
}

/** A message of the context, and the entry it comes from. */
export interface ContextItem {
  entry: Entry;
  message: Message;
  /** For a trimmed message, all that a model may be shown of it. */
  whole?: Message;
  /** For a trimmed message, what it would be without its trim. It differs from `whole` if it is withheld. */
  unshaped?: Message;
  /** The trim that gives it its shape. */
  trim?: Trim;
  /** The message is only a note that says why the entry is left out. */
  isWithheld?: boolean;
  /** The entry is from before the summary, which carried it over. */
  isCarried?: boolean;
}

// One message object for each entry, so that callers can cache by identity.
const derivedMessage = memoized((entry: Entry): Message | undefined => {
  const timestamp = Date.parse(entry.timestamp);
  switch (entry.type) {
    case 'custom_message': {
      const { customType, content, display, details } = entry;
      return { role: 'custom', customType, content, display, details, timestamp };
    }
    case 'branch_summary':
      return entry.summary
        ? { role: 'branchSummary', summary: entry.summary, fromId: entry.fromId, timestamp }
        : undefined;
    case 'compaction':
      return { role: 'compactionSummary', summary: entry.summary, tokensBefore: entry.tokensBefore, timestamp };
    default:
      return undefined;
  }
});

/** The message that an entry stands for, if any. */
export function entryMessage(entry: Entry): Message | undefined {
  return entry.type === 'message' ? entry.message : derivedMessage(entry);
}

/** About the memory that the images and other files of these entries take. */
export const fileBytesIn = (entries: Branch): number =>
  entries.reduce((sum, entry) => sum + fileBytesOf(entryMessage(entry)), 0);

const latestBoundary = (branch: Branch): EntryOf<'compaction' | 'reset'> | undefined =>
  branch.findLast((entry) => entry.type === 'compaction' || entry.type === 'reset');

/** The compaction whose summary is in the context. */
export function latestCompaction(branch: Branch): EntryOf<'compaction'> | undefined {
  const boundary = latestBoundary(branch);
  return boundary?.type === 'compaction' ? boundary : undefined;
}

/** Drops the entries before the first kept entry of the latest compaction or reset. */
export function keptBranch(branch: Branch): Branch {
  const boundary = latestBoundary(branch);
  if (!boundary) return branch;
  return branch.slice(branch.findIndex((entry) => entry.id === boundary.firstKeptEntryId || entry === boundary));
}

/** All that a reset keeps of its tail: what the two sides said, and the results of the calls in that. */
function dialogueIn(tail: Branch): Entry[] {
  const calls = new Set<string>();
  return tail.filter((entry) => {
    if (entry.type !== 'message') return false;
    const { message } = entry;
    for (const { id } of toolCalls(message)) calls.add(id);
    if (message.role === 'toolResult') return calls.delete(message.toolCallId);
    return message.role === 'user' || message.role === 'assistant';
  });
}

const edited = new WeakMap<Entry, Message>();

function applyEdit(message: Message, edit: EntryOf<'context_edit'>): Message | undefined {
  const content = edit.replacement?.content;
  if (content === undefined) return undefined;
  if (!('content' in message)) return message;
  const needsBlocks = typeof content === 'string' && (message.role === 'assistant' || message.role === 'toolResult');
  const changed = edited.get(edit) ?? {
    ...message,
    content: needsBlocks ? [{ type: 'text', text: content }] : content,
  };
  edited.set(edit, changed as Message);
  return changed as Message;
}

/** Records what the files of some messages were found to take of a window, by entry id. The prompt does not change. */
export function fileSizesEntry(tokens: Record<string, number>): EntryDraft {
  return { type: 'custom', customType: CUSTOM_ENTRIES.fileSizes, data: tokens };
}

const sized = new WeakMap<Message, Message & { fileTokens: number }>();

function withFileTokens(message: Message, fileTokens: number): Message {
  if (sized.get(message)?.fileTokens !== fileTokens) sized.set(message, { ...message, fileTokens });
  return sized.get(message) ?? message;
}

/** As in pi, an excluded shell command and a command's reply stay in the context, and leave only the request. */
const isExcluded = (message: Message): boolean =>
  isDeliveryMirror(message) ||
  (message.role !== 'bashExecution' && Reflect.get(message, 'excludeFromContext') === true);

/** The messages of these entries that are for the model, as the `context_edit` entries of `branch` leave them. */
export function editedItems(entries: Branch, branch: Branch = entries): ContextItem[] {
  const edits = new Map<string, EntryOf<'context_edit'>>();
  let fileSizes: Record<string, number> | undefined;
  for (const entry of branch) {
    if (entry.type === 'context_edit') edits.set(entry.targetId, entry);
    else if (entry.type === 'custom' && entry.customType === CUSTOM_ENTRIES.fileSizes)
      fileSizes = Object.assign(fileSizes ?? {}, entry.data as Record<string, number>);
  }
  // This runs several times in each call, and `flatMap` takes ten times as long.
  const items: ContextItem[] = [];
  for (const entry of entries) {
    const stored = entryMessage(entry);
    if (!stored || isExcluded(stored)) continue;
    const edit = edits.size > 0 ? edits.get(entry.id) : undefined;
    const message = edit ? applyEdit(stored, edit) : stored;
    const fileTokens = fileSizes?.[entry.id];
    if (message) items.push({ entry, message: fileTokens ? withFileTokens(message, fileTokens) : message });
  }
  return items;
}

/** The latest summary, then the messages from its first kept entry on. */
export function contextItems(branch: Branch): ContextItem[] {
  const compaction = latestCompaction(branch);
  const all = keptBranch(branch).filter((entry) => entry.type !== 'compaction');
  const reset = all.findLastIndex((entry) => entry.type === 'reset');
  const kept = reset > 0 ? [...dialogueIn(all.slice(0, reset)), ...all.slice(reset)] : all;
  return editedItems(compaction ? [compaction, ...kept] : kept, all);
}

/** The context, as pi and OpenClaw build it. */
export function buildContext(branch: Branch): Message[] {
  return contextItems(branch).map((item) => item.message);
}

/** Every message on a branch, with each summary where it was written. */
export function history(branch: Branch): Message[] {
  return branch.map(entryMessage).filter((message) => message !== undefined);
}
