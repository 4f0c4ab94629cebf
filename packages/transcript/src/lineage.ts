import type { Branch, Entry, EntryDraft, Storage } from '@threadkeep/sdk';
import { history, latestCompaction } from './context.js';

/** The path from the root to the entry `leafId`, out of all of a transcript's entries. */
export async function branchTo(entries: AsyncIterable<Entry>, leafId: string | null): Promise<Entry[]> {
  const byId = new Map<string | null, Entry>();
  for await (const entry of entries) {
    byId.set(entry.id, entry);
    if (entry.id === leafId) break;
  }
  const path = new Set<Entry>();
  for (let entry = byId.get(leafId); entry && !path.has(entry); entry = byId.get(entry.parentId)) path.add(entry);
  return [...path].reverse();
}

const isTurning = (entry: Entry): boolean => entry.type === 'message' || entry.type === 'compaction';

/**
 * The end of a key's conversation, with at least `limit` messages if it has that many. It goes on into
 * the transcripts that the current one succeeded, but not across a reset.
 */
export async function readConversation(
  storage: Storage,
  key: string,
  limit: number,
  transcriptId?: string,
): Promise<Branch> {
  let branch = await storage.readTail({ key, transcriptId }, limit);
  if (history(branch).length >= limit) return branch;

  const transcripts = await storage.transcripts(key);
  const start = transcriptId ? transcripts.findIndex((info) => info.transcriptId === transcriptId) : 0;
  for (const { transcriptId: earlier } of transcripts.slice(start + 1)) {
    // A successor repeats its parent's last entries under the same ids, which is how the two are joined.
    const joint = branch.find(isTurning);
    if (!joint || history(branch).length >= limit) break;
    const before = await branchTo(storage.scan({ key, transcriptId: earlier }), joint.id);
    if (before.length > 0) branch = [...before.slice(0, -1), ...branch.slice(branch.indexOf(joint))];
    else if (!(await storage.readContext({ key, transcriptId })).header?.parentSession) break;
  }
  return branch;
}

/** A branch's entries, to be linked again in a new transcript. Only the latest compaction still means anything. */
export function asDrafts(branch: Branch): EntryDraft[] {
  const latest = latestCompaction(branch);
  return branch
    .filter((entry) => entry.type !== 'compaction' || entry === latest || entry.id === latest?.firstKeptEntryId)
    .map((entry) => ({ ...entry, parentId: undefined }));
}
