// The sessions of a scope recall from each other. A session's row alone says which scope it is in. A log for each
// scope lists the keys that have ever been in it, so that they are found without a look at every row.
import { type Host, type Records, type RowField, type Session, z } from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';

/** The scope that a session is in, if any. */
export const SCOPE_FIELD: Record<string, RowField> = { recallScope: { schema: z.string(), lifetime: 'key' } };

const keysLog = (scope: string): string => `scopes/keys/${hashOf(scope)}`;
/** Names the logs that list a key, for an erasure that comes when the row is gone. */
const listingsLog = (key: string): string => `scopes/listings/${hashOf(key)}`;

async function addOnce(records: Records, log: string, text: string): Promise<void> {
  if (!(await records.readLog(log)).includes(text)) await records.appendLog(log, text);
}

/** Puts a started session in this scope, or in none. The row comes last, so that the next try finishes a failed one. */
export async function setScope(host: Host, session: Session, scope: string | undefined): Promise<void> {
  if (!session.row || session.row.recallScope === scope) return;
  if (scope !== undefined) {
    await addOnce(host.use('records'), listingsLog(session.key), keysLog(scope));
    await addOnce(host.use('records'), keysLog(scope), session.key);
  }
  await session.commit({ patch: { recallScope: scope ?? null } });
}

/** The keys that may be in a scope. Check each one's `recallScope` before you read it. */
export async function keysListedIn(records: Records, scope: string): Promise<string[]> {
  return [...new Set((await records.readLog(keysLog(scope))).map(String))];
}

/** Takes a key out of every scope's list. */
export async function unlistFromScopes(records: Records, key: string): Promise<void> {
  const logs = await records.readLog(listingsLog(key));
  for (const log of logs) await records.removeFromLog(String(log), (listed) => listed === key);
  if (logs.length > 0) await records.removeFromLog(listingsLog(key), () => true);
}
