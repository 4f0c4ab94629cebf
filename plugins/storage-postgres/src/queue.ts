import type { IdentifiedMessage, Queue } from '@threadkeep/sdk';
import { type Database, digest } from './database.js';
import type { Leases } from './leases.js';

const SWEEP_MS = 3_600_000;

const PUT = `INSERT INTO inbox (id, owner, message) VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET id = $1 RETURNING owner, finished_at IS NOT NULL AS finished`;
// Messages that are ours already, but that we do not know of, come from a statement whose answer was lost.
const RECLAIM = `WITH taken AS (
    UPDATE inbox SET owner = $1 WHERE id IN (
      SELECT id FROM inbox WHERE finished_at IS NULL
        AND CASE WHEN owner = $1 THEN id <> ALL ($2) ELSE NOT EXISTS (SELECT FROM leases WHERE leases.id = inbox.owner::text AND until > now()) END
      FOR UPDATE)
    AND pg_try_advisory_xact_lock(hashtext(current_schema()))
    RETURNING id, number, message)
  SELECT id, message FROM taken ORDER BY number`;
const SWEEP = `WITH expired AS (DELETE FROM leases WHERE until < now() - interval '1 day') DELETE FROM inbox WHERE finished_at < now() - interval '7 days'`;

/** Each waiting message belongs to one process, until that one's own lease runs out. */
export function queueIn(database: Database, leases: Leases): Queue {
  const { owner } = leases;
  /** What this process is handling, or is about to. */
  const known = new Set<string>();
  let sweptAt = -Infinity;

  return {
    async put(message) {
      const id = digest(message.id);
      await leases.announce();
      if (known.has(id)) return 'waiting';
      known.add(id);
      const [stored] = await database
        .query<{ owner: string; finished: boolean }>(PUT, [id, owner, JSON.stringify(message)])
        .catch((error: unknown) => {
          known.delete(id);
          throw error;
        });
      if (stored?.owner === owner && !stored.finished) return 'new';
      known.delete(id);
      return stored?.finished ? 'finished' : 'waiting';
    },

    owns: async (id) =>
      (
        await database.query('SELECT FROM inbox WHERE id = $1 AND owner = $2 AND finished_at IS NULL', [
          digest(id),
          owner,
        ])
      ).length > 0,

    async finish(id, options) {
      const change = options?.forget ? 'DELETE FROM inbox' : 'UPDATE inbox SET finished_at = now(), message = NULL';
      await database
        .query(`${change} WHERE id = $1 AND owner = $2`, [digest(id), owner])
        .finally(() => known.delete(digest(id)));
    },

    async reclaim() {
      await leases.announce();
      if (performance.now() > sweptAt + SWEEP_MS)
        await database.query(SWEEP, []).then(() => (sweptAt = performance.now()));
      const taken = (
        await database.query<{ id: string; message: string }>(RECLAIM, [owner, [...known]], { once: true })
      ).filter(({ id }) => !known.has(id));
      for (const { id } of taken) known.add(id);
      return taken.map(({ message }) => JSON.parse(message) as IdentifiedMessage);
    },
  };
}
