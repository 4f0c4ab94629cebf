import type {
  IndexedTranscript,
  PassageBatch,
  Postings,
  SimilarPassage,
  TermPattern,
  VectorBatch,
} from '@threadkeep/sdk';
import { IDS_PER_TRANSCRIPT, NearestPassages, passageId, transcriptOfPassage } from '../../passages.js';
import type { IndexFile } from './index-file.js';

const TRANSCRIPTS = `SELECT json_group_array(json_object('number', number, 'key', key, 'transcriptId', transcript_id,
  'sessionId', session_id, 'revision', revision, 'cursor', cursor, 'passages', passages, 'embedded', embedded,
  'model', model)) AS json FROM transcripts`;

const VECTORS = `SELECT first_id, bytes FROM json_each(?) AS scope
  CROSS JOIN transcripts ON number = scope.value AND model = ?
  CROSS JOIN vectors ON first_id >= number * ${IDS_PER_TRANSCRIPT} AND first_id < (number + 1) * ${IDS_PER_TRANSCRIPT}`;

const idRange = (transcript: number): [number, number] => [passageId(transcript, 0), passageId(transcript + 1, -1)];

/** In quotation marks, a term is never read as FTS5's syntax. */
const quoted = (term: string): string => `"${term.replaceAll('"', '""')}"`;

const expressionOf = ({ terms, prefixes = [] }: TermPattern): string =>
  [...terms.map(quoted), ...prefixes.map((prefix) => `${quoted(prefix)}*`)].join(' OR ');

/** What the worker can be asked. See `SearchIndex`. Long lists cross from the wasm as JSON, which is far quicker than rows. */
export class Operations {
  constructor(private readonly file: IndexFile) {}

  /** As JSON, which also crosses between threads quicker than objects do. */
  transcripts(key?: string): string {
    const { database } = this.file;
    const row = key === undefined ? database.get(TRANSCRIPTS) : database.get(`${TRANSCRIPTS} WHERE key = ?`, [key]);
    return row?.json as string;
  }

  addPassages({ after, passages, ...reached }: PassageBatch): IndexedTranscript | undefined {
    const { database } = this.file;
    const { key, transcriptId, sessionId, revision, cursor } = reached;
    const known = database.get(
      'SELECT number, cursor, passages, embedded, model FROM transcripts WHERE key = ? AND transcript_id = ?',
      [key, transcriptId],
    ) as Pick<IndexedTranscript, 'number' | 'cursor' | 'passages' | 'embedded' | 'model'> | null;
    if (known?.cursor !== after) return undefined;

    const start = known?.passages ?? 0;
    const end = start + passages.length;
    return this.#transaction(() => {
      const { lastInsertRowid } = database.run(
        `INSERT INTO transcripts (number, key, transcript_id, session_id, revision, cursor, passages)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE SET revision = ?5, cursor = ?6, passages = ?7`,
        [known?.number ?? null, key, transcriptId, sessionId, revision, cursor, end],
      );
      const number = known?.number ?? Number(lastInsertRowid);
      const insert = (into: string, values: string[]): unknown =>
        database.run(`INSERT INTO ${into} SELECT CAST(? AS INT) + key, value FROM json_each(?)`, [
          passageId(number, start),
          JSON.stringify(values),
        ]);
      const sources = passages.map(({ source }) => source);
      const terms = passages.map((passage) => passage.terms);
      insert('passages (id, source)', sources);
      insert('words (rowid, terms)', terms);
      return { embedded: 0, model: '', ...known, ...reached, number, passages: end };
    });
  }

  addVectors(model: string, batches: readonly VectorBatch[]): void {
    const { database } = this.file;
    this.#transaction(() => {
      for (const { number, transcriptId, start, vectors } of batches) {
        const { changes } = database.run(
          `UPDATE transcripts SET model = :model, embedded = :end
           WHERE number = :number AND transcript_id = :id AND iif(model = :model, embedded, 0) = :start`,
          { ':model': model, ':end': start + vectors.length, ':number': number, ':id': transcriptId, ':start': start },
        );
        if (changes === 0) continue;
        if (start === 0) database.run('DELETE FROM vectors WHERE first_id BETWEEN ? AND ?', idRange(number));
        const bytes = Buffer.concat(vectors.map((vector) => Buffer.from(vector)));
        database.run('INSERT INTO vectors VALUES (?, ?)', [passageId(number, start), bytes]);
      }
    });
  }

  /** The bytes go when the file is closed. */
  remove(scope: readonly number[]): void {
    const { database } = this.file;
    this.#transaction(() => {
      for (const number of scope) {
        const ids = idRange(number);
        database.run('DELETE FROM words WHERE rowid IN (SELECT id FROM passages WHERE id BETWEEN ? AND ?)', ids);
        database.run('DELETE FROM passages WHERE id BETWEEN ? AND ?', ids);
        database.run('DELETE FROM vectors WHERE first_id BETWEEN ? AND ?', ids);
        database.run('DELETE FROM transcripts WHERE number = ?', [number]);
        database.run('INSERT OR IGNORE INTO remains VALUES (1)');
      }
    });
  }

  /** Removes a key's transcripts and their bytes. If that fails, as on a full disk, the whole index goes. */
  erase(key: string): void {
    try {
      const rows = this.file.database.all('SELECT number FROM transcripts WHERE key = ?', [key]);
      this.remove(rows.map(({ number }) => number as number));
      this.file.scrub();
    } catch {
      this.file.destroy();
    }
  }

  find(scope: readonly number[], patterns: readonly TermPattern[], limit: number): Postings[] {
    const wanted = new Set(scope);
    const [lowest] = idRange(scope.reduce((a, b) => Math.min(a, b), scope[0] ?? 0));
    const [, highest] = idRange(scope.reduce((a, b) => Math.max(a, b), 0));
    return patterns.map((pattern) => {
      const row = this.file.database.get(
        `SELECT json_group_array(rowid) AS json FROM words
         WHERE words MATCH ? AND rowid BETWEEN CAST(? AS INT) AND CAST(? AS INT)`,
        [expressionOf(pattern), lowest, highest],
      );
      const ids = (JSON.parse(row?.json as string) as number[]).filter((id) => wanted.has(transcriptOfPassage(id)));
      return { count: ids.length, ids: ids.slice(-limit) };
    });
  }

  nearest(scope: readonly number[], model: string, vector: Int8Array, limit: number): SimilarPassage[] {
    const nearest = new NearestPassages(vector, limit);
    const statement = this.file.database.prepare(VECTORS);
    try {
      for (const row of statement.iterate([JSON.stringify(scope), model]))
        nearest.offer(Number(row.first_id), row.bytes as Uint8Array);
    } finally {
      statement.finalize();
    }
    return nearest.best();
  }

  sources(ids: readonly number[]): Map<number, string> {
    const select = 'SELECT id, source FROM passages WHERE id IN (SELECT value FROM json_each(?))';
    const rows = this.file.database.all(select, [JSON.stringify(ids)]);
    return new Map(rows.map(({ id, source }) => [Number(id), source as string]));
  }

  /** The bytes in use. */
  size(): number {
    const select = `SELECT (page_count - freelist_count) * page_size AS bytes
      FROM pragma_page_count, pragma_freelist_count, pragma_page_size`;
    return Number(this.file.database.get(select)?.bytes);
  }

  close(): void {
    this.file.close();
  }

  /** After a failure the worker disconnects, which rolls it back. */
  #transaction<Result>(work: () => Result): Result {
    this.file.database.exec('BEGIN');
    const result = work();
    this.file.database.exec('COMMIT');
    return result;
  }
}
