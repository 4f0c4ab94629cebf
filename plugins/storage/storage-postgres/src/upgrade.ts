// Reads what release 0.1 left in its inbox. `upgradeQueue` in the storage kit does the rest of the migration.
// Version 2 of the schema moves that table into the queue, as rows of the kind `unrouted` that hold only the message.
import type { OldIds } from '@threadkeep/storage-kit';
import { type Database, digest } from './database.js';

// The row's old digest becomes the item's id. The JSON is joined as text, since PostgreSQL's parser refuses some strings.
const ROW_ID = `left(encode(sha256(convert_to('"' || id || '"', 'UTF8')), 'hex'), 32)`;
const RECORD = `format('{"id":"%s","token":"%s","sessionKey":""}', id, id)`;
const itemOf = (message: string): string =>
  `format('{"id":"%s","token":"%s","kind":"message","lane":"%s","sessionKey":"","body":{"message":%s}}', id, id, id, ${message})`;
const NO_SESSION = `'${digest('')}'`;
const IS_WAITING = `kind = 'unrouted' AND state = 'waiting'`;
/** Every later record has a session, an outcome or a parent. The kind does not tell, since a move from files changes it. */
const IS_FINISHED = `state = 'finished' AND outcome IS NULL AND parent IS NULL AND strpos(record, '"sessionKey"') = 0`;

/** Makes the waiting rows ordinary items, which have no route yet. */
export const CONVERT_OLD_ROWS: string = `UPDATE $schema.queue
  SET id = ${ROW_ID}, kind = 'message', session = ${NO_SESSION}, record = ${RECORD}, item = ${itemOf('item')} WHERE ${IS_WAITING}`;

/** For a kernel that only reads: a query that shows the queue as it will be once it is converted. */
export function queueAsConverted(version: number): string {
  const converted = (message: string): string =>
    `SELECT ${ROW_ID} AS id, number, 'message' AS kind, 'waiting' AS state, id AS lane, ${NO_SESSION} AS session, ${RECORD} AS record,
      ${itemOf(message)} AS item, NULL AS notes, false AS cancelled, NULL AS outcome, finished_at`;
  if (version === 1) return `${converted('message')} FROM $schema.inbox WHERE finished_at IS NULL`;
  return `${converted('item')} FROM $schema.queue WHERE ${IS_WAITING} UNION ALL
    SELECT id, number, kind, state, lane, session, record, item, notes, cancelled, outcome, finished_at FROM $schema.queue WHERE kind <> 'unrouted'`;
}

export async function oldIdsIn(database: Database): Promise<OldIds | undefined> {
  const rows = await database.query<{ id: string }>(`SELECT id FROM $schema.queue WHERE ${IS_FINISHED}`);
  if (rows.length === 0) return undefined;
  const digests = new Set(rows.map(({ id }) => id));
  return {
    has: (id) => digests.has(digest(id)),
    forget: () => database.query(`DELETE FROM $schema.queue WHERE ${IS_FINISHED}`),
  };
}
