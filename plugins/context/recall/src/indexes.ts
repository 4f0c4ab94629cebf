import { isThreadkeepError, messageOf } from '@threadkeep/sdk';
import { SqliteIndex } from '@threadkeep/storage-kit';
import { Searcher } from './search.js';
import type { RecallApi } from './settings.js';
import { forgetWords } from './terms.js';

/** The storage's index, and one in memory for a storage that has none or cannot use it just now. */
export class Indexes {
  /** What the index in memory takes. */
  bytesInMemory = 0;
  readonly #lasting: Searcher | undefined;
  #inMemory: { index: SqliteIndex; searcher: Searcher } | undefined;
  #usersInMemory = 0;

  constructor(
    private readonly api: RecallApi,
    private readonly closing: AbortSignal,
  ) {
    const { searchIndex } = api.use('storage');
    this.#lasting = searchIndex && new Searcher(api, searchIndex, { embeds: true, closing });
  }

  get isLasting(): boolean {
    return this.#lasting !== undefined;
  }

  /** For work that is of use only in the index that later searches will use. */
  async useUsual<Result>(work: (searcher: Searcher) => Promise<Result>): Promise<Result> {
    const lasting = this.#lasting;
    const attempt = (): Promise<Result> => (lasting ? work(lasting) : this.#useInMemory(work));
    try {
      return await attempt();
    } catch (error) {
      if (!isThreadkeepError(error, 'INDEX_FAILED')) throw error;
      // An index that was found damaged has emptied itself.
      this.api.log.warn(`${messageOf(error)}. Trying again.`);
      return await attempt();
    } finally {
      forgetWords();
    }
  }

  /** For a search, which must answer also on a full disk, or while another process has the index. */
  async useAny<Result>(work: (searcher: Searcher) => Promise<Result>): Promise<Result> {
    try {
      return await this.useUsual(work);
    } catch (error) {
      const isIndexError = isThreadkeepError(error, 'INDEX_FAILED') || isThreadkeepError(error, 'INDEX_UNAVAILABLE');
      if (!this.#lasting || !isIndexError) throw error;
      this.api.log.warn(`Searching without the stored index. ${messageOf(error)}`);
      return this.#useInMemory(work);
    }
  }

  /** Takes an erased key out of memory. A lasting index is the storage's to erase. */
  async forget(key: string): Promise<void> {
    if (this.#inMemory) await this.#useInMemory((searcher) => searcher.indexWords({ key }, this.closing));
  }

  async close(): Promise<void> {
    const index = this.#inMemory?.index;
    this.#inMemory = undefined;
    this.bytesInMemory = 0;
    await index?.close();
  }

  async #useInMemory<Result>(work: (searcher: Searcher) => Promise<Result>): Promise<Result> {
    this.closing.throwIfAborted();
    if (!this.#inMemory) {
      const index = new SqliteIndex();
      const searcher = new Searcher(this.api, index, { embeds: !this.#lasting, closing: this.closing });
      this.#inMemory = { index, searcher };
    }
    const { index, searcher } = this.#inMemory;
    this.#usersInMemory++;
    try {
      const result = await work(searcher);
      this.bytesInMemory = await index.size();
      return result;
    } finally {
      const isKept = !this.#lasting && this.bytesInMemory <= this.api.options.maxIndexBytes;
      if (--this.#usersInMemory === 0 && !isKept) await this.close();
    }
  }
}
