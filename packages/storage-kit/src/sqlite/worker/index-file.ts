import { existsSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { Database } from 'node-sqlite3-wasm';

/** Raise it with any change below. A file of another version is deleted, and built again. */
const SCHEMA_VERSION = 1;

/** Terms arrive ready, so the tokenizer only splits at spaces: it takes all that is not ASCII for letters. */
const SCHEMA = `
  CREATE TABLE transcripts (
    number INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, transcript_id TEXT NOT NULL, session_id TEXT NOT NULL,
    revision TEXT NOT NULL, cursor TEXT NOT NULL, passages INT NOT NULL,
    embedded INT NOT NULL DEFAULT 0, model TEXT NOT NULL DEFAULT '', UNIQUE (key, transcript_id));
  CREATE TABLE passages (id INTEGER PRIMARY KEY, source TEXT NOT NULL);
  CREATE VIRTUAL TABLE words USING fts5 (
    terms, content = '', contentless_delete = 1, detail = none, tokenize = "ascii tokenchars '-_./:@~^#?'");
  -- A row holds the vectors of several passages in a row, since reading a row costs more than comparing it.
  CREATE TABLE vectors (first_id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
  -- Has a row while the file still holds the bytes of something that was removed.
  CREATE TABLE remains (present INT PRIMARY KEY);`;

/**
 * The binding locks by making a folder, and takes its own lock for another writer's. After a crash it would therefore
 * never play a rollback journal back. A write-ahead log is recovered, and needs exclusive mode here.
 */
const SETTINGS = `PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
  PRAGMA cache_size = -8000;`;

/** Failures that say nothing about the file's content. */
const ENVIRONMENT = /disk is full|I\/O error|unable to open|readonly|out of memory/;

const remove = (path: string): void => rmSync(path, { force: true, recursive: true });

/** The database, in memory or in a file. The caller keeps other processes out while it is open. */
export class IndexFile {
  #database: Database | undefined;

  constructor(private readonly path: string | undefined) {}

  /** Opens it if need be. A file that cannot be trusted is replaced by an empty one. */
  get database(): Database {
    if (this.#database) return this.#database;
    if (this.#wasTamperedWith()) this.destroy();
    try {
      return this.#open();
    } catch (error) {
      this.recover(error);
      return this.#open();
    }
  }

  /** Deletes the database after a failure, unless the failure was the machine's. */
  recover(error: unknown): void {
    if (ENVIRONMENT.test(String(error))) this.#disconnect();
    else this.destroy();
  }

  destroy(): void {
    this.#disconnect();
    if (!this.path) return;
    for (const suffix of ['-wal', '', '.new', '.new-journal', '.stamp']) remove(this.path + suffix);
  }

  /** Rewrites the file without what was removed, which stays in FTS5's segments, in free pages and in the log. */
  scrub(): void {
    const { database, path } = this;
    if (!database.get('SELECT 1 FROM remains')) return;
    database.exec(`INSERT INTO words (words) VALUES ('optimize')`);
    if (!path) return database.exec('DELETE FROM remains');
    for (const suffix of ['.new', '.new-journal', '.new.lock']) remove(path + suffix);
    database.run('VACUUM INTO ?', [`${path}.new`]);
    this.#disconnect();
    remove(`${path}-wal`);
    renameSync(`${path}.new`, path);
    this.database.exec('DELETE FROM remains');
  }

  close(): void {
    if (!this.#database || !this.path) return;
    this.scrub();
    this.#disconnect();
    writeFileSync(`${this.path}.stamp`, this.#stamp(), { mode: 0o600 });
  }

  #open(): Database {
    // A process that was killed has left the binding's lock. Without a stamp, the next start trusts the log.
    if (this.path) for (const suffix of ['.lock', '.stamp']) remove(this.path + suffix);
    const database = (this.#database = new Database(this.path));
    database.exec(SETTINGS);
    if (database.get('PRAGMA user_version')?.user_version === SCHEMA_VERSION) return database;
    if (database.get('SELECT 1 FROM sqlite_schema')) throw new Error('The index is of another version.');
    database.exec(`BEGIN; ${SCHEMA} PRAGMA user_version = ${SCHEMA_VERSION}; COMMIT`);
    return database;
  }

  #disconnect(): void {
    const database = this.#database;
    this.#database = undefined;
    database?.close();
  }

  /** SQLite keeps no checksums, so changed bytes could hide words without any error. */
  #wasTamperedWith(): boolean {
    const stampFile = `${this.path}.stamp`;
    return Boolean(this.path) && existsSync(stampFile) && readFileSync(stampFile, 'utf8') !== this.#stamp();
  }

  #stamp(): string {
    const stats = statSync(this.path ?? '', { throwIfNoEntry: false });
    return `${stats?.size} ${Math.floor(stats?.mtimeMs ?? 0)}`;
  }
}
