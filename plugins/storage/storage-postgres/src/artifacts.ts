import type { Artifact, Upkeep } from '@threadkeep/sdk';
import type { Database } from './database.js';

const LIST = `SELECT t.id, CASE WHEN archived THEN 'archive' ELSE 'transcript' END AS kind, bytes, modified_at AS "modifiedAt", s.key,
    coalesce(s.transcript = t.id, false) AS current, coalesce(s.transcript = t.id AND l.until > now(), false) AS locked
  FROM $schema.transcripts t LEFT JOIN $schema.sessions s ON s.id = t.session LEFT JOIN $schema.leases l ON l.id = t.session WHERE t.agent = $1`;
const REMOVE = `DELETE FROM $schema.transcripts t WHERE agent = $1 AND id = ANY ($2) AND NOT EXISTS (SELECT FROM $schema.sessions s WHERE s.id = t.session AND s.transcript = t.id) RETURNING id`;

/** Sizes are those of the JSON, not of PostgreSQL's pages. */
export function artifactsIn(database: Database): Omit<Upkeep, 'dump' | 'forks'> {
  return {
    async artifacts(agentId) {
      const transcripts = await database.query<Omit<Artifact, 'key'> & { key: string | null }>(LIST, [agentId]);
      const [rows] = await database.query<{ bytes: number }>(
        'SELECT coalesce(sum(octet_length(fields)), 0)::float8 AS bytes FROM $schema.sessions WHERE agent = $1',
        [agentId],
      );
      const store: Artifact = {
        id: 'sessions',
        kind: 'store',
        bytes: rows?.bytes ?? 0,
        modifiedAt: 0,
        current: false,
        pinned: true,
      };
      return [store, ...transcripts.map((artifact) => ({ ...artifact, key: artifact.key ?? undefined }))];
    },
    removeArtifacts: async (agentId, ids) =>
      (await database.query<{ id: string }>(REMOVE, [agentId, ids])).map(({ id }) => id),
    // A row and its transcript change in one transaction, so they cannot disagree.
    check: async () => [],
  };
}
