import {
  type IndexedTranscript,
  messageOf,
  type PassageBatch,
  type Postings,
  type SearchIndex,
  type SimilarPassage,
  type TermPattern,
  ThreadkeepError,
  type VectorBatch,
} from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import { Thread } from './thread.js';
import type { Operations } from './worker/operations.js';

export { SqliteReader, type SqliteRow } from './reader.js';

/** After this long without a call, a file is closed and left to other processes. */
const CLOSE_AFTER_MS = 500;
/** After this long more, its thread ends and gives its memory back. */
const STOP_AFTER_MS = 5000;

/** Where an index lasts. */
export interface IndexLocation {
  path: string;
  /** Makes the folder and keeps other processes out, until the function that it gives is called. */
  lock(purpose: 'search' | 'erasure'): Promise<() => void>;
  /** Whether the storage still has what a batch was read from. It is asked under the lock, so an erasure cannot pass it. */
  isStored(batch: PassageBatch): Promise<boolean>;
}

/** A search index on SQLite's FTS5, in a file or, without a location, in memory. Nothing is loaded before the first call. */
export class SqliteIndex implements SearchIndex {
  readonly #thread: Thread;
  readonly #calls = new Lanes();
  #unlock: (() => void) | undefined;
  #idle: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(private readonly location?: IndexLocation) {
    this.#thread = new Thread(location?.path);
  }

  async transcripts(key?: string): Promise<IndexedTranscript[]> {
    return JSON.parse(await this.#call('transcripts', key)) as IndexedTranscript[];
  }

  addPassages(batch: PassageBatch): Promise<IndexedTranscript | undefined> {
    return this.#whileLocked('search', async () => {
      if (this.location && !(await this.location.isStored(batch))) return undefined;
      return (await this.#thread.send({ method: 'addPassages', args: [batch] })) as IndexedTranscript | undefined;
    });
  }

  addVectors(model: string, batches: readonly VectorBatch[]): Promise<void> {
    return this.#call('addVectors', model, batches);
  }

  remove(scope: readonly number[]): Promise<void> {
    return this.#call('remove', scope);
  }

  find(scope: readonly number[], patterns: readonly TermPattern[], limit: number): Promise<Postings[]> {
    return this.#call('find', scope, patterns, limit);
  }

  nearest(scope: readonly number[], model: string, vector: Int8Array, limit: number): Promise<SimilarPassage[]> {
    return this.#call('nearest', scope, model, vector, limit);
  }

  sources(ids: readonly number[]): Promise<Map<number, string>> {
    return this.#call('sources', ids);
  }

  /** Leaves nothing of a key in the index's bytes. */
  async erase(key: string): Promise<void> {
    await this.#whileLocked('erasure', () => this.#thread.send({ method: 'erase', args: [key] }));
  }

  /** The bytes that it takes. */
  size(): Promise<number> {
    return this.#call('size');
  }

  /** Closes the file now, which also rids it of the bytes of what was removed. The next call opens it again. */
  release(): Promise<void> {
    return this.#calls.run('', async () => {
      const unlock = this.#unlock;
      this.#unlock = undefined;
      try {
        if (unlock && this.#thread.isRunning) await this.#thread.send({ method: 'close', args: [] });
      } finally {
        unlock?.();
      }
    });
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#idle);
    await this.#releaseQuietly();
    await this.#thread.stop();
  }

  async #call<Method extends keyof Operations>(
    method: Method,
    ...args: Parameters<Operations[Method]>
  ): Promise<ReturnType<Operations[Method]>> {
    const result = await this.#whileLocked('search', () => this.#thread.send({ method, args }));
    return result as ReturnType<Operations[Method]>;
  }

  #whileLocked<Result>(purpose: 'search' | 'erasure', work: () => Promise<Result>): Promise<Result> {
    return this.#calls.run('', async () => {
      if (this.#isClosed) throw new ThreadkeepError('CLOSED', 'The search index is closed.');
      clearTimeout(this.#idle);
      try {
        this.#unlock ??= await this.location?.lock(purpose).catch((cause: unknown) => {
          throw new ThreadkeepError('INDEX_UNAVAILABLE', `Cannot open the search index: ${messageOf(cause)}`, {
            cause,
          });
        });
        return await work();
      } finally {
        if (this.location && !this.#isClosed) this.#idle = setTimeout(() => this.#rest(), CLOSE_AFTER_MS);
      }
    });
  }

  #rest(): void {
    void this.#releaseQuietly();
    this.#idle = setTimeout(() => void this.#calls.run('', () => this.#thread.stop()), STOP_AFTER_MS).unref();
  }

  /** What a failed close leaves undone is found and done at the next. */
  #releaseQuietly(): Promise<void> {
    return this.release().catch(() => {});
  }
}
