import { basename } from 'node:path';
import { messageOf } from '@threadkeep/sdk';
import type { Line } from '@threadkeep/storage-jsonl';
import type { SqliteRow } from '@threadkeep/storage-kit';
import { type Bytes, coldEvents, linesOf, sha256Of, unpackFrame } from './archives.js';
import type { Database } from './database.js';
import { type Histories, type History, keyUnder, parseFields, type SourceTranscript } from './history.js';
import type { ImportReport } from './report.js';
import type { SourceFolder } from './source-folder.js';

/** The agent schemas that moved the sessions in, and that renamed their tables. */
const SINCE = { sessions: 4, nodes: 14 };
/** OpenClaw compresses no larger event. */
const MAX_PACKED_EVENT_BYTES = 4 * 2 ** 20;
/** No JSON, so that it is reported and bridged as a broken line is. */
const UNREADABLE = 'unreadable';
const ARCHIVES = 'session_transcript_archives';
const COLD = 'session_transcript_cold_archives';
const PENDING = 'session_pending_inputs';

const tablesOf = ({ version }: Database): Record<'nodes' | 'current' | 'windows', string> =>
  version >= SINCE.nodes
    ? { nodes: 'session_nodes', current: 'current_session_id', windows: 'session_windows' }
    : { nodes: 'session_entries', current: 'session_id', windows: 'sessions' };

export const holdsSessions = (database: Database): boolean => database.version >= SINCE.sessions;

/** Fails with `UNKNOWN_SCHEMA` if a table lacks what is read here. */
export async function checkSessionTables(database: Database): Promise<void> {
  const { nodes, current, windows } = tablesOf(database);
  await database.require(nodes, `session_key ${current} entry_json updated_at`);
  await database.require(windows, 'session_id session_key created_at');
  await database.require('transcript_events', 'session_id seq event_json');
  const archive = 'session_id archive_name archive_sha256 archive_blob';
  if (database.has(ARCHIVES)) await database.require(ARCHIVES, `${archive} session_key reason encoding created_at`);
  if (database.has(COLD)) await database.require(COLD, `${archive} event_count last_seq`);
}

function textOf({ event_json: json, event_zstd: frame }: SqliteRow): string {
  if (typeof json === 'string') return json;
  try {
    return unpackFrame(frame as Uint8Array, MAX_PACKED_EVENT_BYTES).toString();
  } catch {
    return UNREADABLE;
  }
}

function groupByKey(rows: readonly SqliteRow[]): Map<unknown, SqliteRow[]> {
  const groups = new Map<unknown, SqliteRow[]>();
  for (const row of rows) {
    const group = groups.get(row.session_key) ?? [];
    groups.set(row.session_key, group);
    group.push(row);
  }
  return groups;
}

/** The sessions in an agent's database. */
export class DatabaseSessions implements Histories {
  count = 0;
  /** Files with these ids are copies of what the database has. */
  readonly sessionIds = new Set<unknown>();
  #eventColumns = 'seq, event_json';
  #cold = new Map<unknown, SqliteRow>();
  #pending = new Map<unknown, SqliteRow[]>();
  /** By key, oldest first: the windows and archives that are no session's current transcript. */
  #earlier = new Map<unknown, SqliteRow[]>();
  #deleted = new Map<unknown, SqliteRow[]>();

  constructor(
    private readonly database: Database,
    private readonly agentId: string,
    /** Where its archives are. */
    private readonly folder: string,
    private readonly source: SourceFolder,
    private readonly report: ImportReport,
  ) {}

  async load(): Promise<this> {
    const { database } = this;
    const { nodes, current, windows } = tablesOf(database);
    if ((await database.columnsOf('transcript_events')).includes('event_zstd')) this.#eventColumns += ', event_zstd';
    const live = await this.#optional(nodes, `session_key, ${current} AS id`, "WHERE entry_json <> '{}'");
    const [liveKeys, liveIds] = [new Set(live.map((row) => row.session_key)), new Set(live.map((row) => row.id))];
    const stored = [
      ...(await this.#optional(windows, 'session_id, session_key, created_at')),
      ...(await this.#optional(
        ARCHIVES,
        'rowid AS row, session_id, session_key, created_at, reason, encoding, archive_name, archive_sha256',
        'ORDER BY length(archive_blob)',
      )),
    ].sort((a, b) => Number(a.created_at) - Number(b.created_at));
    for (const id of [...liveIds, ...stored.map((row) => row.session_id)]) this.sessionIds.add(id);

    // A node whose entry is empty only holds on to the windows of a session that is gone.
    const isDeleted = (row: SqliteRow): boolean => row.reason === 'deleted' || !liveKeys.has(row.session_key);
    const past = stored.filter((row) => row.archive_name !== undefined || !liveIds.has(row.session_id));
    this.#deleted = groupByKey(past.filter(isDeleted));
    this.#earlier = groupByKey(past.filter((row) => !isDeleted(row)));
    const cold = await this.#optional(
      COLD,
      'rowid AS row, session_id, archive_name, archive_sha256, event_count, last_seq',
    );
    this.#cold = new Map(cold.map((row) => [row.session_id, row]));
    const pending = await this.#optional(PENDING, '*', "WHERE state <> 'cancelled' ORDER BY seq");
    this.#pending = groupByKey(pending.filter((row) => !row.consumed_event_id));
    this.count = live.length + this.#deleted.size;
    return this;
  }

  async *each(): AsyncGenerator<History> {
    for (const [key, stored] of this.#deleted) {
      const transcripts = stored.map((row) => this.#transcript(row));
      const row = { updatedAt: stored.at(-1)?.created_at };
      yield { key: keyUnder(this.agentId, String(key)), isDeleted: true, row, transcripts, revision: stored.length };
    }
    const { nodes, current } = tablesOf(this.database);
    const columns = `session_key, ${current} AS session_id, entry_json, updated_at`;
    for await (const node of this.#readable(nodes, columns, "WHERE entry_json <> '{}'")) {
      const key = keyUnder(this.agentId, String(node.session_key));
      const entry = parseFields(node.entry_json);
      if (!entry) this.report.problems.push(`${key}: its settings are damaged, so it has only its transcripts.`);
      const unanswered = (this.#pending.get(node.session_key) ?? []).map((row) => parseFields(row.message_json));
      if (unanswered.includes(undefined)) this.report.problems.push(`${key}: a waiting message is damaged.`);
      const [last] = await this.database
        .all('SELECT max(seq) AS seq FROM transcript_events WHERE session_id = ?', String(node.session_id))
        // Damage is reported when the events are read.
        .catch(() => []);
      yield {
        key,
        isDeleted: false,
        row: { updatedAt: node.updated_at, ...entry },
        transcripts: [...(this.#earlier.get(node.session_key) ?? []), node].map((row) => this.#transcript(row)),
        unanswered: unanswered.filter((message) => message !== undefined),
        revision: [node.session_id, last?.seq ?? this.#cold.get(node.session_id)?.last_seq, unanswered.length],
      };
    }
  }

  /** A table that is absent has no rows. One that is damaged gives those that can be read. */
  async *#readable(table: string, columns: string, rest = ''): AsyncGenerator<SqliteRow> {
    try {
      if (this.database.has(table)) yield* this.database.rows(`SELECT ${columns} FROM ${table} ${rest}`);
    } catch (error) {
      this.report.problems.push(`${this.database.name}: ${table} is damaged. ${messageOf(error)}.`);
    }
  }

  async #optional(table: string, columns: string, rest?: string): Promise<SqliteRow[]> {
    const rows: SqliteRow[] = [];
    for await (const row of this.#readable(table, columns, rest)) rows.push(row);
    return rows;
  }

  #transcript(row: SqliteRow): SourceTranscript {
    const sessionId = String(row.session_id);
    if (row.archive_name === undefined)
      return { sessionId, name: `transcript ${sessionId}`, isEvents: true, lines: () => this.#events(sessionId) };
    return { sessionId, name: `archive of ${sessionId}`, lines: () => this.#archived(row) };
  }

  async *#archived(row: SqliteRow): AsyncGenerator<Line> {
    yield* linesOf(await this.#bytesOf(ARCHIVES, row, '.'), row.encoding !== 'identity');
  }

  async *#events(sessionId: string): AsyncGenerator<Line> {
    const cold = this.#cold.get(sessionId);
    const from = 'FROM transcript_events WHERE session_id = ? AND seq';
    let after = -1;
    // A transcript that was restored from its archive has its first rows again.
    const firstRow = `SELECT 1 ${from} <= ? LIMIT 1`;
    if (cold && (await this.database.all(firstRow, sessionId, Number(cold.last_seq))).length === 0) {
      yield* coldEvents(await this.#bytesOf(COLD, cold, 'cold'), cold);
      after = Number(cold.last_seq);
    }
    const events = this.database.rows(`SELECT ${this.#eventColumns} ${from} > ? ORDER BY seq`, sessionId, after);
    for await (const row of events) yield { offset: Number(row.seq), text: textOf(row) };
  }

  /** A copy of an archive that has the recorded hash. The file comes first, since it can be streamed. */
  async #bytesOf(table: string, row: SqliteRow, subfolder: string): Promise<Bytes> {
    const path = this.source.file(this.folder, subfolder, basename(String(row.archive_name)));
    if (path && (await sha256Of(path)) === row.archive_sha256) return path;
    const [found] = await this.database.all(`SELECT archive_blob FROM ${table} WHERE rowid = ?`, Number(row.row));
    const blob = found?.archive_blob instanceof Uint8Array ? found.archive_blob : undefined;
    if (blob && (await sha256Of(blob)) === row.archive_sha256) return blob;
    throw new Error(path || blob ? 'its archive does not have the recorded SHA-256' : 'its archive is missing');
  }
}
