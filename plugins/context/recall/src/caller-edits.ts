import type { Host, Route, ToolResultMessage } from '@threadkeep/sdk';
import { parentOf, toolCalls, trimsIn } from '@threadkeep/transcript';

/** What a caller's own loop has done to its history. Recall must not bring back what it took out. */
export interface CallerEdits {
  /** The entries on other branches. */
  leftBehind: ReadonlySet<string>;
  /** The present content of each tool result that was changed, by its entry. */
  results: ReadonlyMap<string, ToolResultMessage['content']>;
}

/** @param callId The recall call that asks. Its branch counts, since another loop may have moved the session. */
export async function callerEdits(host: Host, { key, verbatim }: Route, callId: string): Promise<CallerEdits> {
  const results = new Map<string, ToolResultMessage['content']>();
  if (!verbatim) return { leftBehind: new Set(), results };
  const parents = new Map<string, string | null>();
  let lastId: string | null = null;
  let callerId: string | undefined;
  for await (const entry of host.use('storage').scan({ key })) {
    parents.set(entry.id, parentOf(entry));
    lastId = entry.id;
    if (entry.type === 'message' && toolCalls(entry.message).some(({ id }) => id === callId)) callerId = entry.id;
    for (const [id, { content }] of trimsIn(entry)) if (content) results.set(id, content);
  }
  for (let id = callerId ?? lastId; id !== null && parents.has(id); ) {
    const parentId = parents.get(id) ?? null;
    parents.delete(id);
    id = parentId;
  }
  return { leftBehind: new Set(parents.keys()), results };
}
