import { agentIdOf, type Artifact, type TranscriptHeader, type Upkeep } from '@threadkeep/sdk';
import { isThreadOf } from '@threadkeep/storage-kit';
import { type Database, digest } from './database.js';
import type { Transcripts } from './transcripts.js';

/** Sizes are those of the JSON, not of PostgreSQL's pages. */
const ARTIFACTS = `SELECT t.id, CASE WHEN archived THEN 'archive' ELSE 'transcript' END AS kind, bytes, modified_at AS "modifiedAt", s.key,
    coalesce(s.transcript = t.id, false) AS current, coalesce(s.transcript = t.id AND l.until > now(), false) AS locked
  FROM $schema.transcripts t LEFT JOIN $schema.sessions s ON s.id = t.session LEFT JOIN $schema.leases l ON l.id = t.session WHERE t.agent = $1`;
const REMOVE = `DELETE FROM $schema.transcripts t WHERE agent = $1 AND id = ANY ($2) AND NOT EXISTS (SELECT FROM $schema.sessions s WHERE s.id = t.session AND s.transcript = t.id) RETURNING id`;

/** Ends the id of each of a key's transcripts. After a deletion, nothing else says whose they were. */
export const idSuffix = (key: string): string => `:${digest(key).slice(0, 12)}`;

/** Selects a key's transcripts, those of its deleted sessions too. It takes the values of `ownedBy`. */
export const OWNED: string = `(session = $session OR (session IS NULL AND agent = $agent AND right(transcripts.id, 13) = $suffix))`;

export const ownedBy = (key: string): Record<string, string> => ({
  session: digest(key),
  agent: agentIdOf(key),
  suffix: idSuffix(key),
});

const LIST = `SELECT id, session_id, header FROM $schema.transcripts WHERE ${OWNED} ORDER BY number`;

const DELETED_THREADS = `SELECT header FROM $schema.transcripts WHERE session IS NULL AND agent = $1 AND header ~ ':(thread|topic):'`;

/** A header that came from files names its parent by a path, which holds the id. */
const CHILDREN = `WITH own AS MATERIALIZED (SELECT session_id FROM $schema.transcripts WHERE ${OWNED})
  SELECT header, s.key FROM $schema.transcripts t LEFT JOIN $schema.sessions s ON s.id = t.session
  WHERE strpos(header, '"parentSession"') > 0 AND EXISTS (SELECT FROM own WHERE strpos(header, own.session_id) > 0)`;

export function upkeepIn(database: Database, transcripts: Transcripts): Upkeep {
  const list = (key: string): Promise<{ id: string; session_id: string; header: string }[]> =>
    database.query(LIST, ownedBy(key));
  return {
    async artifacts(agentId) {
      const transcripts = await database.query<Omit<Artifact, 'key'> & { key: string | null }>(ARTIFACTS, [agentId]);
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

    async *dump(key) {
      for (const { id, session_id: sessionId, header } of await list(key)) {
        const records: unknown[] = [JSON.parse(header)];
        for await (const { entry } of transcripts.scan(id, 0)) records.push(entry);
        yield { name: id, sessionId, records };
      }
    },

    async forks(key) {
      const ids = new Set((await list(key)).map((each) => each.session_id));
      const found = new Set<string>();
      for (const child of await database.query<{ header: string; key: string | null }>(CHILDREN, ownedBy(key))) {
        const { parentSession = '', sessionKey } = JSON.parse(child.header) as TranscriptHeader;
        const parentId = parentSession.replace(/^.*(Z_|[/\\])|(-topic-.*|\.jsonl.*)$/g, '');
        const childKey = child.key ?? sessionKey;
        if (childKey && childKey !== key && ids.has(parentId)) found.add(childKey);
      }
      for (const { header } of await database.query<{ header: string }>(DELETED_THREADS, [agentIdOf(key)])) {
        const { sessionKey = '' } = JSON.parse(header) as TranscriptHeader;
        if (isThreadOf(key, sessionKey)) found.add(sessionKey);
      }
      return [...found];
    },
  };
}
