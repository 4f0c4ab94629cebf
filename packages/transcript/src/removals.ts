// A tap may remove text because of the turn, the sender or earlier messages, and so not remove it again when the
// message is screened. What such a tap has left of a message is stored, and screening starts from that.
import { CUSTOM_ENTRIES, type Entry, type EntryDraft, type Message } from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';
import { textOf, toolCalls } from './messages.js';

/** What is left of each message, by its key; null if nothing is. */
export type Removals = Map<string, Message | null>;

/** Names a message, and is the same for its trimmed and masked forms. */
export function removalKey(message: Message): string {
  const ids = message.role === 'toolResult' ? [message.toolCallId] : toolCalls(message).map(({ id }) => id);
  return hashOf(message.role, message.timestamp, ids.length > 0 ? ids : textOf(message));
}

/** The entry that records them. It changes no request. */
export function removalsEntry(removals: Removals): EntryDraft {
  return { type: 'custom', customType: CUSTOM_ENTRIES.removals, data: [...removals] };
}

/** The removals that an entry records. A later one of a message replaces an earlier one. */
export function removalsIn(entry: Entry): [string, Message | null][] {
  const isRecord = entry.type === 'custom' && entry.customType === CUSTOM_ENTRIES.removals && Array.isArray(entry.data);
  return isRecord ? (entry.data as [string, Message | null][]) : [];
}
