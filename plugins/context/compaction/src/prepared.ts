import { randomUUID } from 'node:crypto';
import { type Branch, CUSTOM_ENTRIES, type EntryDraft } from '@threadkeep/sdk';
import type { PlacedSummary } from './placement.js';

const PREPARED = CUSTOM_ENTRIES.preparedSummary;

/**
 * Stores a summary that was written ahead of the threshold. It changes no request. Being in the
 * transcript, it survives a restart, reaches other gateways and is erased with the session.
 */
export function preparedEntry(summary: PlacedSummary): EntryDraft {
  const id = randomUUID();
  return {
    type: 'custom',
    id,
    customType: PREPARED,
    dependsOn: summary.dependsOn,
    data: { ...summary, firstKeptEntryId: summary.firstKeptEntryId ?? id },
  };
}

/** The summary that waits for the next compaction. One from before the latest compaction is out of date. */
export function preparedSummary(branch: Branch): PlacedSummary | undefined {
  const latest = branch.findLast(
    (entry) => entry.type === 'compaction' || (entry.type === 'custom' && entry.customType === PREPARED),
  );
  const summary = latest?.type === 'custom' ? (latest.data as PlacedSummary | undefined) : undefined;
  return summary && branch.some((entry) => entry.id === summary.firstKeptEntryId) ? summary : undefined;
}
