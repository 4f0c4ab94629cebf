import { statSync } from 'node:fs';
import { chmod, copyFile, mkdtemp, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { ThreadkeepError } from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import { Thread } from './thread.js';
import type { Request } from './worker/main.js';
import type { Page } from './worker/queries.js';

export type SqliteRow = Record<string, unknown>;

/**
 * Reads another program's database, with what its write-ahead log holds, and changes nothing beside it. SQLite writes
 * next to the name that it opens, so it is given a link in a private folder, and a copy of the log.
 */
export class SqliteReader {
  readonly #requests = new Lanes();
  #opened: Promise<{ folder: string; thread: Thread }> | undefined;
  #queries = 0;

  constructor(readonly path: string) {}

  /** Holds only a page of rows in memory. Rows before a damaged one are given, and then it fails. */
  async *rows(sql: string, ...values: (string | number)[]): AsyncGenerator<SqliteRow> {
    const id = this.#queries++;
    let page = (await this.#send({ method: 'start', args: [id, sql, values] })) as Page;
    try {
      for (; !page.isLast; page = (await this.#send({ method: 'next', args: [id] })) as Page) yield* page.rows;
      yield* page.rows;
      if (page.failure) throw new ThreadkeepError('DATABASE_UNREADABLE', page.failure);
    } finally {
      if (!page.isLast) await this.#send({ method: 'end', args: [id] });
    }
  }

  async all(sql: string, ...values: (string | number)[]): Promise<SqliteRow[]> {
    const rows: SqliteRow[] = [];
    for await (const row of this.rows(sql, ...values)) rows.push(row);
    return rows;
  }

  /** Gives its thread's memory back. A later query opens it again. */
  async close(): Promise<void> {
    const opened = await this.#opened?.catch(() => undefined);
    if (opened?.thread.isRunning) await this.#send({ method: 'close', args: [] }).catch(() => {});
    this.#opened = undefined;
    await opened?.thread.stop();
    if (opened) await rm(opened.folder, { recursive: true, force: true });
  }

  #send(request: Request): Promise<unknown> {
    return this.#requests.run('', async () => (await (this.#opened ??= this.#open())).thread.send(request));
  }

  async #open(): Promise<{ folder: string; thread: Thread }> {
    const folder = await mkdtemp(join(tmpdir(), 'threadkeep-read-'));
    const name = join(folder, 'database');
    // A link takes a privilege on Windows.
    await (process.platform === 'win32' ? copyFile : symlink)(resolve(this.path), name);
    if (statSync(`${this.path}-wal`, { throwIfNoEntry: false })?.isFile()) {
      await copyFile(`${this.path}-wal`, `${name}-wal`);
      await chmod(`${name}-wal`, 0o600);
    }
    const thread = new Thread(name, false);
    // Once the files are open they need no names, and a kill then leaves no copy. A failure shows in the first query.
    await thread.send({ method: 'start', args: [-1, 'PRAGMA user_version', []] }).catch(() => {});
    if (process.platform !== 'win32') await rm(folder, { recursive: true, force: true });
    return { folder, thread };
  }
}
