import type { KeyedRow, SessionRow, Storage, TranscriptHeader, TranscriptRef } from '@threadkeep/sdk';
import { toKeptBoundary, toMessageCount } from '@threadkeep/storage-kit';
import { keptBranch } from '@threadkeep/transcript';
import { type Database, digest, startsWith } from './database.js';
import type { Head, Transcripts } from './transcripts.js';

/** A session's row and its current transcript; neither, if there is no such session. */
export type Current = { row: SessionRow; head: Head } | { row?: undefined; head?: undefined };

const HEAD = 't.id, t.header, t.length, t.bytes, t.leaf';
const TRANSCRIPTS = `SELECT id AS "transcriptId", session_id AS "sessionId", started_at AS "startedAt", ended_at AS "endedAt"
  FROM $schema.transcripts WHERE session = $1 ORDER BY number DESC`;

const IS_LISTED = 'agent = $agentId AND updated_at >= $updatedSince';
const PAGE = 'ORDER BY updated_at DESC, id OFFSET $offset LIMIT $limit';

/** The total comes in a row of its own if the page is empty. */
const withTotal = (table: string, columns: string): string => `SELECT total, key, fields
  FROM (SELECT count(*)::int AS total FROM ${table} WHERE ${IS_LISTED}) AS counted LEFT JOIN (
    SELECT ${columns} FROM (SELECT * FROM ${table} WHERE ${IS_LISTED} ${PAGE}) AS chosen) AS page ON true
  ORDER BY updated_at DESC, id`;

const LIST = withTotal('$schema.sessions', '*');

/**
 * The keys are found first, or the planner might walk all of the agent's rows by time. The index has only the
 * start of each key, since a whole one may not fit.
 */
const LIST_BY_PREFIX = `WITH matching AS MATERIALIZED (
    SELECT id, key, agent, updated_at FROM $schema.sessions
    WHERE ${startsWith('left(key, 256)', 'left($keyPrefix, 256)')} AND starts_with(key, $keyPrefix))
  ${withTotal('matching', '*, (SELECT fields FROM $schema.sessions WHERE id = chosen.id)')}`;

const LINKED = `SELECT key, fields FROM $schema.sessions WHERE $schema.row_links(fields) && $schema.row_links($link)
  UNION SELECT key, fields FROM $schema.sessions WHERE id = ANY (ARRAY(
    SELECT session FROM $schema.transcripts WHERE session_id = (
      SELECT session_id FROM $schema.transcripts WHERE id = (SELECT transcript FROM $schema.sessions WHERE id = $session))))`;

type StoredRow = { key: string; fields: string };

const toKeyedRow = ({ key, fields }: StoredRow): KeyedRow => ({ key, row: JSON.parse(fields) as SessionRow });

export async function linkedRows(database: Database, key: string): Promise<KeyedRow[]> {
  const values = { link: JSON.stringify({ spawnedBy: key }), session: digest(key) };
  return (await database.query<StoredRow>(LINKED, values)).map(toKeyedRow);
}

export async function readCurrent(database: Database, key: string): Promise<Current> {
  const [found] = await database.query<Head & { fields: string }>(
    `SELECT s.fields, ${HEAD} FROM $schema.sessions s JOIN $schema.transcripts t ON t.id = s.transcript WHERE s.id = $1`,
    [digest(key)],
  );
  if (!found) return {};
  const { fields, ...head } = found;
  return { row: JSON.parse(fields) as SessionRow, head };
}

type Reads = Omit<Storage, 'acquire' | 'commit' | 'remove' | 'erase' | 'describe'>;

/** @param held The state of a session that this process holds, which nobody else can change. */
export function rowsIn(
  database: Database,
  transcripts: Transcripts,
  held: (key: string) => Current | undefined,
): Reads {
  const current = async (key: string): Promise<Current> => held(key) ?? readCurrent(database, key);

  async function headOf({ key, transcriptId }: TranscriptRef): Promise<Head | undefined> {
    if (transcriptId === undefined) return (await current(key)).head;
    const heldHead = held(key)?.head;
    if (heldHead?.id === transcriptId) return heldHead;
    const [head] = await database.query<Head>(
      `SELECT ${HEAD} FROM $schema.transcripts t WHERE id = $1 AND session = $2`,
      [transcriptId, digest(key)],
    );
    return head;
  }

  const scanFrom: Reads['scanFrom'] = async function* (ref, from) {
    const head = await headOf(ref);
    if (head) yield* transcripts.scan(head.id, from);
  };

  return {
    get: async (key) => (await current(key)).row,

    async list(agentId, { offset = 0, limit = Infinity, updatedSince = -Infinity, keyPrefix = '' } = {}) {
      // PostgreSQL refuses this character, so no key has it.
      if (keyPrefix.includes('\0')) return { rows: [], total: 0 };
      const values = { agentId, updatedSince, keyPrefix, offset, limit: Number.isFinite(limit) ? limit : null };
      const found = await database.query<StoredRow & { total: number }>(keyPrefix ? LIST_BY_PREFIX : LIST, values);
      return { rows: found.filter(({ key }) => key !== null).map(toKeyedRow), total: found[0]?.total ?? 0 };
    },

    agents: async () =>
      (await database.query<{ agent: string }>('SELECT DISTINCT agent FROM $schema.sessions', []))
        .map(({ agent }) => agent)
        .sort(),

    async transcripts(key) {
      type Row = { transcriptId: string; sessionId: string; startedAt: number | null; endedAt: number | null };
      const rows = await database.query<Row>(TRANSCRIPTS, [digest(key)]);
      return rows.map((row) => ({ ...row, startedAt: row.startedAt ?? undefined, endedAt: row.endedAt ?? undefined }));
    },

    async readContext(ref) {
      const head = await headOf(ref);
      if (!head) return { branch: [], bytes: 0 };
      const branch = keptBranch(await transcripts.branch(head, toKeptBoundary, true));
      return { transcriptId: head.id, header: JSON.parse(head.header) as TranscriptHeader, branch, bytes: head.bytes };
    },

    async readTail(ref, limit) {
      const head = limit > 0 && (await headOf(ref));
      return head ? transcripts.branch(head, toMessageCount(limit), false) : [];
    },

    // Entries never change, so their number tells all.
    async revisions(refs) {
      const rows = await database.query<{ revision: string }>(
        `SELECT coalesce(length::text, 'missing') AS revision FROM unnest($1::text[]) WITH ORDINALITY AS wanted (id, place)
         LEFT JOIN $schema.transcripts USING (id) ORDER BY place`,
        [refs.map(({ transcriptId }) => transcriptId)],
      );
      return rows.map(({ revision }) => revision);
    },

    scanFrom,
    async *scan(ref) {
      for await (const { entry } of scanFrom(ref, 0)) yield entry;
    },
  };
}
