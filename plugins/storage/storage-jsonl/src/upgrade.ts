// Reads what release 0.1 left in its inbox. `upgradeQueue` in the storage kit does the rest of the migration.
import type { IdentifiedMessage } from '@threadkeep/sdk';
import { itemWithoutRoute, type OldIds, type QueueLog, type QueueOperation } from '@threadkeep/storage-kit';
import { readLog } from './records.js';

type OldLine = { put: IdentifiedMessage } | { finish: string; forget?: boolean };

/** `inbox.jsonl` as operations. The queue's first write takes them over, and removes that file. */
export async function readOldInbox(path: string): Promise<QueueOperation[]> {
  const lines = (await readLog(path)).filter(Array.isArray).flat() as OldLine[];
  return lines.flatMap((line): QueueOperation[] => {
    if ('put' in line) return [{ add: itemWithoutRoute(line.put) }];
    const forgotten = { forget: line.finish };
    return line.forget ? [forgotten] : [forgotten, { finished: line.finish, record: { state: 'finished' } }];
  });
}

/** The next release took the messages over under a kind of their own, and may have stopped before it routed them. */
export function withCurrentKind(operation: QueueOperation): QueueOperation {
  const isOld = 'add' in operation && (operation.add.kind as string) === 'unrouted';
  return isOld ? { add: { ...operation.add, kind: 'message' } } : operation;
}

/** Every later record has a session or an outcome. */
export async function oldIdsIn(log: QueueLog): Promise<OldIds | undefined> {
  const ids = new Set<string>();
  for (const each of (await log.read()).snapshot())
    if ('finished' in each && !each.record.sessionKey && !each.record.outcome) ids.add(each.finished);
  if (ids.size === 0) return undefined;
  return { has: (id) => ids.has(id), forget: () => log.write([...ids].map((id) => ({ forget: id }))) };
}
