import type { Branch, Entry, EntryOf, Message } from '@threadkeep/sdk';

/** A message of the context, and the entry it comes from. */
export interface ContextItem {
  entry: Entry;
  message: Message;
  /** For a trimmed message, all that a model may be shown of it. */
  whole?: Message;
  /** The message is only a note that says why the entry is left out. */
  isWithheld?: boolean;
  /** A compaction provider chose to shorten it. */
  isMasked?: boolean;
}

// One message object for each entry, so that callers can cache by identity.
const derived = new WeakMap<Entry, Message>();

function deriveMessage(entry: Entry): Message | undefined {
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
}

/** The message that an entry stands for, if any. */
export function entryMessage(entry: Entry): Message | undefined {
  if (entry.type === 'message') return entry.message;
  const message = derived.get(entry) ?? deriveMessage(entry);
  if (message) derived.set(entry, message);
  return message;
}

/** The compaction whose summary is in the context. */
export function latestCompaction(branch: Branch): EntryOf<'compaction'> | undefined {
  return branch.findLast((entry) => entry.type === 'compaction');
}

/** Drops the entries before the latest compaction's first kept entry. */
export function keptBranch(branch: Branch): Branch {
  const compaction = latestCompaction(branch);
  if (!compaction) return branch;
  return branch.slice(branch.findIndex((entry) => entry.id === compaction.firstKeptEntryId || entry === compaction));
}

/** The latest summary, then the messages from its first kept entry on. */
export function contextItems(branch: Branch): ContextItem[] {
  const compaction = latestCompaction(branch);
  const kept = keptBranch(branch).filter((entry) => entry.type !== 'compaction');
  // This runs several times in each call, and `flatMap` takes ten times as long.
  const items: ContextItem[] = [];
  for (const entry of compaction ? [compaction, ...kept] : kept) {
    const message = entryMessage(entry);
    if (message) items.push({ entry, message });
  }
  return items;
}

/** The context, as pi builds it. */
export function buildContext(branch: Branch): Message[] {
  return contextItems(branch).map((item) => item.message);
}

/** Every message on a branch, with each summary where it was written. */
export function history(branch: Branch): Message[] {
  return branch.map(entryMessage).filter((message) => message !== undefined);
}
