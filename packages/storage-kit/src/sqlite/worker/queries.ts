import { Database, type JSValue, type Statement } from 'node-sqlite3-wasm';

const PAGE_BYTES = 256 * 2 ** 10;

export interface Page {
  rows: Record<string, unknown>[];
  isLast: boolean;
  /** Why the rows after these cannot be read. */
  failure?: string;
}

const sizeOf = (value: unknown): number =>
  typeof value === 'string' || value instanceof Uint8Array ? value.length : 8;

/** Reads another program's database, a page at a time. */
export class Queries {
  readonly #open = new Map<number, { statement: Statement; rows: Iterator<Record<string, unknown>> }>();
  #database: Database | undefined;

  constructor(private readonly path: string | undefined) {}

  start(id: number, sql: string, values: JSValue[]): Page {
    if (!this.#database) {
      this.#database = new Database(this.path, { readOnly: true });
      // The binding has no shared memory, so it reads a write-ahead log only in exclusive mode.
      this.#database.exec('PRAGMA locking_mode = EXCLUSIVE; PRAGMA trusted_schema = OFF');
    }
    const statement = this.#database.prepare(sql);
    this.#open.set(id, { statement, rows: statement.iterate(values) });
    return this.next(id);
  }

  next(id: number): Page {
    const page: Page = { rows: [], isLast: false };
    try {
      for (let bytes = 0; bytes < PAGE_BYTES && !page.isLast; ) {
        const step = this.#open.get(id)?.rows.next();
        if (step?.done !== false) page.isLast = true;
        else {
          page.rows.push(step.value);
          for (const value of Object.values(step.value)) bytes += sizeOf(value);
        }
      }
    } catch (error) {
      Object.assign(page, { isLast: true, failure: String(error) });
    }
    if (page.isLast) this.end(id);
    return page;
  }

  end(id: number): void {
    const statement = this.#open.get(id)?.statement;
    this.#open.delete(id);
    try {
      statement?.finalize();
    } catch {
      // It repeats the failure of the last step, which the page holds.
    }
  }

  close(): void {
    for (const id of this.#open.keys()) this.end(id);
    this.#database?.close();
    this.#database = undefined;
  }
}
