import { existsSync, writeFileSync } from 'node:fs';
import { type FileHandle, open, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isThreadkeepError, ThreadkeepError } from '@threadkeep/sdk';
import { type QueueLog, type QueueOperation, QueueState } from '@threadkeep/storage-kit';
import { ifMissing, isObject, Lanes, parseJson } from '@threadkeep/util';
import { cannot, ensureFolder, PRIVATE_FILE, replaceFile, syncFolders } from './disk/durable.js';
import { lockFile } from './disk/file-lock.js';
import { stampAt } from './disk/stamp.js';
import { readOldInbox, withCurrentKind } from './upgrade.js';

/** A log that has grown by this much, and to twice its size, is rewritten without what is finished. */
const REWRITE_BYTES = 4_000_000;
const OPERATIONS_PER_LINE = 100;
/** Long enough to take over the lock of a process that has died in another container. */
const LOCK_WAIT_MS = 3000;

/** The operations in a queue's log. A torn line was never acknowledged, and is left out. */
async function* readOperations(path: string): AsyncGenerator<QueueOperation> {
  const file = await open(path).catch(ifMissing);
  if (!file) return;
  try {
    for await (const line of file.readLines()) {
      // Trimming takes a byte-order mark too.
      const operations = parseJson(line.trim());
      if (Array.isArray(operations)) yield* operations.filter(isObject) as QueueOperation[];
    }
  } finally {
    await file.close();
  }
}

/** The queue's log: a JSON list of operations on each line. Concurrent writes share one sync. One process at a time writes it. */
export class FileQueueLog implements QueueLog {
  readonly #path: string;
  readonly #oldInboxPath: string;
  #opened?: Promise<QueueState>;
  #unlock?: () => void;
  #lastRead?: { stamp: string; state: Promise<QueueState> };
  #file?: FileHandle;
  /** The bytes that were acknowledged, and how many of them the last rewrite left. */
  #size = { now: 0, rewritten: 0 };
  readonly #writes = new Lanes();
  #batch?: { operations: QueueOperation[]; written: Promise<void> };
  #isClosed = false;

  constructor(private readonly folder: string) {
    this.#path = join(folder, 'queue.jsonl');
    this.#oldInboxPath = join(folder, 'inbox.jsonl');
  }

  /** A process that only looks takes no lock, and sees what the writer has stored. */
  read(): Promise<QueueState> {
    if (this.#opened) return this.#opened;
    const stamp = stampAt(this.#path) + stampAt(this.#oldInboxPath);
    if (this.#lastRead?.stamp !== stamp) this.#lastRead = { stamp, state: this.#load() };
    return this.#lastRead.state.catch((error: unknown) => {
      this.#lastRead = undefined;
      throw error;
    });
  }

  open(): Promise<QueueState> {
    this.#opened ??= this.#lockAndLoad().catch((error: unknown) => {
      this.#opened = undefined;
      this.#unlock?.();
      throw error;
    });
    return this.#opened;
  }

  write(operations: QueueOperation[]): Promise<void> {
    if (this.#isClosed) return Promise.reject(new ThreadkeepError('CLOSED', 'The storage is closed.'));
    if (!this.#batch) {
      const batch: QueueOperation[] = [];
      const written = this.#writes.run('', () => this.#flush(batch)).catch(cannot('write the queue'));
      this.#batch = { operations: batch, written };
    }
    for (const operation of operations) this.#batch.operations.push(operation);
    return this.#batch.written;
  }

  compact(): Promise<void> {
    return this.#writes.run('', async () => this.#rewrite(await this.open())).catch(cannot('rewrite the queue'));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.allSettled([this.#opened, this.#writes.run('', async () => {})]);
    await this.#file?.close();
    this.#unlock?.();
  }

  async #lockAndLoad(): Promise<QueueState> {
    if (this.#isClosed) throw new ThreadkeepError('CLOSED', 'The storage is closed.');
    await ensureFolder(this.folder).catch(cannot('open the queue'));
    const wait = { until: performance.now() + LOCK_WAIT_MS };
    this.#unlock = await lockFile(`${this.#path}.lock`, Infinity, wait).catch((error: unknown) => {
      if (!isThreadkeepError(error, 'SESSION_BUSY')) return cannot('open the queue')(error);
      throw new ThreadkeepError(
        'GATEWAY_RUNNING',
        `Another process already serves this state directory, and holds ${this.#path}.lock. Stop it, or use another --state-dir.`,
      );
    });
    this.#lastRead = undefined;
    return this.#load();
  }

  async #load(): Promise<QueueState> {
    const state = new QueueState();
    try {
      // The older file comes first: once this one has its messages, it is only waiting to be removed.
      for (const operation of await readOldInbox(this.#oldInboxPath)) state.apply(operation);
      for await (const operation of readOperations(this.#path)) state.apply(withCurrentKind(operation));
    } catch (error) {
      cannot(`read ${this.#path}`)(error);
    }
    return state;
  }

  async #flush(operations: QueueOperation[]): Promise<void> {
    const state = await this.open();
    this.#batch = undefined;
    const grown = this.#size.now - this.#size.rewritten;
    // A disk too full for a second copy may still take an append, so this failure alone stops nothing.
    if (grown > Math.max(REWRITE_BYTES, this.#size.rewritten))
      await this.#rewrite(state).catch(() => (this.#size.rewritten = this.#size.now));
    if (!this.#file && existsSync(this.#oldInboxPath)) await this.#rewrite(state);
    await this.#append(operations);
    for (const operation of operations) state.apply(operation);
  }

  async #append(operations: readonly QueueOperation[]): Promise<void> {
    // A line that a crash or a failed write tore must not swallow this one.
    const line = Buffer.from(`${this.#file ? '' : '\n'}${JSON.stringify(operations)}\n`);
    const file = this.#file ?? (await this.#openFile());
    try {
      // Writing to the page cache takes less than a trip to the thread pool would.
      writeFileSync(file.fd, line);
      await file.datasync();
      this.#size.now += line.length;
    } catch (error) {
      // These operations were refused, and must not come back at the next start.
      await file.truncate(this.#size.now).catch(() => {});
      await this.#closeFile();
      throw error;
    }
  }

  async #openFile(): Promise<FileHandle> {
    const file = await open(this.#path, 'a', PRIVATE_FILE);
    try {
      this.#size.now = (await file.stat()).size;
      await syncFolders(this.folder);
    } catch (error) {
      await file.close();
      throw error;
    }
    this.#file = file;
    return file;
  }

  async #closeFile(): Promise<void> {
    const file = this.#file;
    this.#file = undefined;
    await file?.close();
  }

  async #rewrite(state: QueueState): Promise<void> {
    const operations = state.snapshot();
    let bytes = 0;
    function* lines(): Generator<string> {
      for (let start = 0; start < operations.length; ) {
        // An item can be large, so each has a line of its own.
        const batch = operations.slice(start, start + OPERATIONS_PER_LINE);
        const group = batch.some((operation) => 'add' in operation) ? batch.slice(0, 1) : batch;
        const line = `${JSON.stringify(group)}\n`;
        start += group.length;
        bytes += Buffer.byteLength(line);
        yield line;
      }
    }
    await this.#closeFile();
    await replaceFile(this.#path, lines());
    this.#size = { now: bytes, rewritten: bytes };
    for (const path of [this.#oldInboxPath, `${this.#oldInboxPath}.tmp`]) await rm(path, { force: true });
    await syncFolders(this.folder);
  }
}
