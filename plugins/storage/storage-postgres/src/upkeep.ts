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

const HEADERS = `SELECT header, (SELECT key FROM $schema.sessions WHERE id = session) FROM $schema.transcripts`;
/** The headers that have the same parent or the same thread's chat as one of `$examples`. */
const LINKED = `${HEADERS} WHERE $schema.header_links(header) && $schema.header_links($examples)`;
const ALL_LINKED = `${HEADERS} WHERE header ~ '"parentSession"|:(thread|topic):'`;

/** @param isIndexed False for an older schema, which a kernel that only reads leaves as it is. */
export function upkeepIn(database: Database, transcripts: Transcripts, isIndexed: boolean): Upkeep {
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
      const examples = JSON.stringify([
        { sessionKey: `${key}:thread:` },
        ...[...ids].map((id) => ({ parentSession: id })),
      ]);
      type Child = { header: string; key: string | null };
      for (const child of await database.query<Child>(isIndexed ? LINKED : ALL_LINKED, { examples })) {
        const { parentSession = '', sessionKey = '' } = JSON.parse(child.header) as TranscriptHeader;
        // A header that came from files names its parent by a path, which holds the id.
        const parentId = parentSession.replace(/^.*(Z_|[/\\])|(-topic-.*|\.jsonl.*)$/g, '');
        const childKey = child.key ?? sessionKey;
        const isDeletedThread = child.key === null && isThreadOf(key, sessionKey);
        if (childKey && childKey !== key && (ids.has(parentId) || isDeletedThread)) found.add(childKey);
      }
      return [...found];
    },
  };
}
