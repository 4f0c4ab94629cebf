// `record` is the JSON that outlives an item, and `item` the JSON that does not. Ids, lanes and keys are digests.
import { IS_ABANDONED } from './leases.js';

const ITEM = 'id, state, cancelled, item, notes';

/** $1 id, $2 kind, $3 lane, $4 session, $5 channel, $6 parent, $7 record, $8 item, $9 notes, $10 owner, $11 ids to cancel. */
export const ADD = `WITH added AS (
    INSERT INTO $schema.queue (id, kind, lane, session, channel, parent, record, item, notes, owner)
    VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT (id) DO NOTHING RETURNING id),
  cancelled AS (UPDATE $schema.queue SET cancelled = true FROM added WHERE queue.id = ANY ($11) AND state = 'waiting')
  SELECT FROM added`;

export const FIND = 'SELECT state, outcome, record FROM $schema.queue WHERE id = $1';

/**
 * $1 this process, $2 the ids that it holds already, $3 its channels, $4 whether it adopts, $5 whether also from a silent owner.
 * A started item stays first in its lane: an earlier number can become visible later. The unique index keeps it the only one.
 */
export const CLAIM = `WITH heads AS (
    SELECT DISTINCT ON (lane) id FROM $schema.queue WHERE state = 'waiting' ORDER BY lane, started DESC, number),
  chosen AS (
    SELECT id AS chosen_id, channel IS NULL OR channel = ANY ($3) AS can_send FROM $schema.queue
    WHERE id IN (SELECT id FROM heads) AND id <> ALL ($2) AND state = 'waiting' AND (owner = $1 OR (
      ($4 OR EXISTS (SELECT FROM $schema.queue own WHERE own.lane = queue.lane AND own.state = 'waiting' AND own.owner = $1))
      AND (channel IS NULL OR channel = ANY ($3))
      AND (owner IS NULL OR ($5 AND NOT EXISTS (SELECT FROM $schema.leases WHERE leases.id = queue.owner::text AND until > now())))))
    FOR UPDATE SKIP LOCKED),
  taken AS (
    UPDATE $schema.queue SET owner = CASE WHEN can_send THEN $1::uuid END, started = started OR can_send
    FROM chosen WHERE id = chosen_id RETURNING ${ITEM}, number, can_send)
  SELECT ${ITEM} FROM taken WHERE can_send ORDER BY number`;

export const HELD = `SELECT id, cancelled FROM $schema.queue WHERE id = ANY ($1) AND owner = $2 AND state = 'waiting'`;

/** $1 id, $2 owner, $3 notes, $4 lane, $5 state. The last condition lets a try whose answer was lost be repeated. */
export const UPDATE = `UPDATE $schema.queue SET notes = coalesce($3, notes), lane = coalesce($4, lane), state = $5
  WHERE id = $1 AND owner = $2 AND state IN ('waiting', $5) RETURNING id`;

export const REQUEUE = `UPDATE $schema.queue SET notes = $3, number = nextval('$schema.queue_numbers'), started = false
  WHERE id = $1 AND owner = $2 AND state = 'waiting' RETURNING id`;

const FINISHED = `state = 'finished', finished_at = now(), item = NULL, notes = NULL`;

/** $1 id, $2 owner, $3 outcome. */
export const FINISH = `UPDATE $schema.queue SET ${FINISHED}, outcome = $3
  WHERE id = $1 AND owner = $2 AND (state = 'waiting' OR outcome = $3) RETURNING id`;

export const DROP = `UPDATE $schema.queue SET ${FINISHED}, outcome = 'dropped' WHERE id = $1 AND state <> 'finished'`;

/** A finished item that came from another storage has its key only in its record. */
export const LIST_TO_ERASE = `SELECT id, record FROM $schema.queue WHERE session = $session OR (session = '' AND strpos(record, $keyField) > 0) OR id = ANY ($ids)`;

export const ERASE = `UPDATE $schema.queue SET ${FINISHED}, outcome = 'dropped', lane = '', session = '', channel = NULL, record = bare.record
  FROM unnest($ids::text[], $records::text[]) AS bare (id, record) WHERE queue.id = bare.id`;

export const FORGET = 'DELETE FROM $schema.queue WHERE id = $1';
export const CANCEL = `UPDATE $schema.queue SET cancelled = true WHERE id = ANY ($1) AND state = 'waiting'`;

export const REVIVE = `UPDATE $schema.queue SET state = 'waiting', notes = $2, number = nextval('$schema.queue_numbers'), owner = NULL, started = false, cancelled = false
  WHERE id = $1 AND state = 'dead'`;

/** $1 kind, $2 state, $3 session. A null matches any. */
export const LIST = `SELECT ${ITEM} FROM $schema.queue WHERE state <> 'finished'
  AND kind = coalesce($1, kind) AND state = coalesce($2, state) AND session = coalesce($3, session) ORDER BY number`;

export const COUNTS = `SELECT count(*) FILTER (WHERE state = 'waiting' AND kind <> 'reply')::int AS waiting,
    count(*) FILTER (WHERE state = 'waiting' AND kind = 'reply')::int AS undelivered, count(*) FILTER (WHERE state = 'dead')::int AS dead
  FROM $schema.queue WHERE state <> 'finished'`;

export const DEPTH = `SELECT count(*)::int AS depth FROM $schema.queue WHERE lane = $1 AND state = 'waiting'`;

export const SWEEP: string = `WITH expired AS (DELETE FROM $schema.leases WHERE ${IS_ABANDONED})
  DELETE FROM $schema.queue WHERE state = 'finished' AND finished_at < now() - interval '7 days'
    AND NOT EXISTS (SELECT FROM $schema.queue parent WHERE parent.id = queue.parent AND parent.state <> 'finished')`;

/** A row without a record has only the digest of its id, which is of no use to another storage. */
export const LIST_FINISHED = `SELECT outcome, record FROM $schema.queue WHERE state = 'finished' AND record <> '{}' ORDER BY finished_at`;

/** The first nine values are those of `ADD`. */
export const LOAD = `INSERT INTO $schema.queue (id, kind, lane, session, channel, parent, record, item, notes, state, cancelled)
  VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT (id) DO NOTHING`;

export const LOAD_FINISHED = `INSERT INTO $schema.queue (id, parent, outcome, record, kind, state, lane, session, finished_at)
  SELECT *, 'message', 'finished', '', '', now() FROM unnest($1::text[], $2::text[], $3::text[], $4::text[]) ON CONFLICT (id) DO NOTHING`;
