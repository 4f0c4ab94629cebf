import { statSync } from 'node:fs';
import { messageOf, ThreadkeepError } from '@threadkeep/sdk';
import { SqliteReader } from '@threadkeep/storage-kit';
import type { ImportReport } from './report.js';

/** The newest schemas that are known, those of OpenClaw 2026.9.6. */
const NEWEST = { agent: 23, shared: 18 };

/** One of OpenClaw's databases. Queries name their tables, so those with credentials are never read. */
export class Database extends SqliteReader {
  version = 0;
  #tables = new Set<unknown>();

  constructor(
    path: string,
    readonly name: string,
  ) {
    super(path);
  }

  has(table: string): boolean {
    return this.#tables.has(table);
  }

  async columnsOf(table: string): Promise<unknown[]> {
    return (await this.all('SELECT name FROM pragma_table_info(?)', table)).map(({ name }) => name);
  }

  /** Fails with `UNKNOWN_SCHEMA` unless the table has these columns. */
  async require(table: string, columns: string): Promise<void> {
    const present = this.has(table) ? await this.columnsOf(table) : [];
    const missing = columns.split(' ').find((column) => !present.includes(column));
    if (missing) throw this.#unknown(`has schema ${this.version}, but no column ${table}.${missing}`);
  }

  /** False, and reported, if it cannot be read at all. Fails with `UNKNOWN_SCHEMA` if it is newer than we know. */
  async inspect(kind: keyof typeof NEWEST, report: ImportReport): Promise<boolean> {
    try {
      const tables = await this.all("SELECT name FROM sqlite_schema WHERE type = 'table'");
      this.#tables = new Set(tables.map(({ name }) => name));
      const versions = [
        ...(await this.all('SELECT user_version AS version FROM pragma_user_version')),
        ...(this.has('schema_meta')
          ? await this.all("SELECT schema_version AS version FROM schema_meta WHERE meta_key = 'primary'")
          : []),
      ];
      this.version = Math.max(...versions.map(({ version }) => Number(version)));
      if (this.version === 0 && this.#tables.size === 0) throw new Error('it is empty');
    } catch (error) {
      report.problems.push(`${this.name} cannot be read: ${messageOf(error)}.`);
      return false;
    }
    if (statSync(`${this.path}-journal`, { throwIfNoEntry: false })?.size)
      report.problems.push(
        `${this.name} has a write that was cut short. Start and stop OpenClaw, which undoes it, and run this again.`,
      );
    if (this.version <= NEWEST[kind] && this.version > 0) return true;
    throw this.#unknown(`has schema ${this.version}, and this Threadkeep knows 1 to ${NEWEST[kind]}`);
  }

  #unknown(what: string): ThreadkeepError {
    return new ThreadkeepError(
      'UNKNOWN_SCHEMA',
      `${this.path} ${what}. Nothing was imported. Update Threadkeep, or import a backup that OpenClaw 2026.9.6 or an earlier release wrote.`,
    );
  }
}
