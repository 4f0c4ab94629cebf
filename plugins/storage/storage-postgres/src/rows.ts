import type { SessionRow, Storage, TranscriptHeader, TranscriptRef } from '@threadkeep/sdk';
import { toKeptBoundary, toMessageCount } from '@threadkeep/storage-kit';
import { keptBranch } from '@threadkeep/transcript';
import { type Database, digest } from './database.js';
import type { Head, Transcripts } from './transcripts.js';

/** A session's row and its current transcript; neither, if there is no such session. */
export type Current = { row: SessionRow; head: Head } | { row?: undefined; head?: undefined };

const HEAD = 't.id, t.header, t.length, t.bytes, t.leaf';
const TRANSCRIPTS = `SELECT id AS "transcriptId", session_id AS "sessionId", started_at AS "startedAt", ended_at AS "endedAt"
  FROM $schema.transcripts WHERE session = $1 ORDER BY number DESC`;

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
      const where = 'FROM $schema.sessions WHERE agent = $1 AND updated_at >= $2 AND starts_with(key, $3)';
      const [rows, [counted]] = await Promise.all([
        database.query<{ key: string; fields: string }>(
          `SELECT key, fields ${where} ORDER BY updated_at DESC OFFSET $4 LIMIT $5`,
          [agentId, updatedSince, keyPrefix, offset, Number.isFinite(limit) ? limit : null],
        ),
        database.query<{ total: number }>(`SELECT count(*)::int AS total ${where}`, [agentId, updatedSince, keyPrefix]),
      ]);
      return {
        rows: rows.map(({ key, fields }) => ({ key, row: JSON.parse(fields) as SessionRow })),
        total: counted?.total ?? 0,
      };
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
