// What a compaction hands on beside its summary. It is stored in the compaction's entry, so a restore, a fork, a
// reset and an erasure do to it what they do to the summary. Other programs that read the transcript ignore it.
import type { Branch, Entry, EntryOf, Message } from '@threadkeep/sdk';
import { memoized } from '@threadkeep/util';
import { type ContextItem, entryMessage, latestCompaction } from './context.js';

/** What each compaction hands to the next, whoever writes its summary. */
export interface Carried {
  /** A provider's. */
  pinned?: readonly Message[];
  state?: { provider: string; value: unknown };
  /** From the `carryOver` taps. */
  notes?: string;
  request?: EntryOf<'message'>;
  pluginState?: Readonly<Record<string, unknown>>;
}

const carriedIn = (entry: Entry | undefined): Carried =>
  (entry?.type === 'compaction' && (entry.details?.carried as Carried | undefined)) || {};

/** What the compaction whose summary is in the context has carried. */
export const carriedBy = (branch: Branch): Carried => carriedIn(latestCompaction(branch));

const summaryItems = memoized((entry: Entry): ContextItem[] => {
  const { notes, request } = carriedIn(entry);
  const summary = entryMessage(entry) as Message & { summary: string };
  const message = notes ? { ...summary, summary: `${summary.summary}\n\n${notes}` } : summary;
  return [{ entry, message }, ...(request ? [{ entry: request, message: request.message, isCarried: true }] : [])];
});

/** A context with the notes in its summary, and the carried request after that. */
export function withCarried(items: ContextItem[]): ContextItem[] {
  const first = items[0]?.entry;
  return first?.type === 'compaction' ? [...summaryItems(first), ...items.slice(1)] : items;
}
