import { pacer } from '@threadkeep/util';
import { type IndexedTranscript, isThreadkeepError, messageOf, type SearchIndex, type Storage } from '@threadkeep/sdk';
import { ordinalOfPassage, SqliteIndex } from '@threadkeep/storage-kit';
import { type Hit, type HitLimits, type PlacedHit, readHits } from './hits.js';
import { Indexer } from './indexer.js';
import { Meaning } from './meaning.js';
import type { Bookmark } from './messages.js';
import { parseSource } from './passages.js';
import { findMatches, parseQuery, withoutWriters } from './query.js';
import { rank, type ScoreScale } from './rank.js';
import type { RecallApi } from './settings.js';
import { forgetWords } from './terms.js';

/** A hit's bookmark lies this many passages before it, which usually takes in the messages that are read around it. */
const BOOKMARK_LEAD = 64;

/** One session, several, or all those of some agents. */
export type Sessions = { key: string } | { keys: readonly string[] } | { agentIds: readonly string[] };

interface SearchRequest extends HitLimits {
  text: string;
  sessions: Sessions;
  /** Only these of the sessions' keys. */
  only?: ReadonlySet<string>;
  /** For a search that must be quick: what the index was last found to hold. It goes by words, and indexes nothing. */
  indexed?: IndexedTranscript[];
  /** The share of the query that a hit must match. */
  leastCoverage?: number;
  signal: AbortSignal;
}

export interface SearchResult {
  scale: ScoreScale;
  hits: Hit[];
  total: number;
  /** For each hit. */
  bookmarks: Bookmark[];
  /** Why some or all of the history was searched by words alone, though an embedding model is set. */
  shortfall?: string;
}

/** Fills and searches one index. */
class Searcher {
  readonly #storage: Storage;
  readonly #indexer: Indexer;
  readonly #meaning: Meaning | undefined;

  constructor(
    api: RecallApi,
    private readonly index: SearchIndex,
    { embeds, closing }: { embeds: boolean; closing: AbortSignal },
  ) {
    const { embedding } = api.options;
    this.#storage = api.use('storage');
    this.#indexer = new Indexer(this.#storage, index);
    this.#meaning = embeds && embedding ? new Meaning(api, index, embedding, closing) : undefined;
  }

  indexWords(sessions: Sessions, signal: AbortSignal): Promise<IndexedTranscript[]> {
    if ('key' in sessions) return this.#indexer.updateKey(sessions.key, signal);
    if ('keys' in sessions) return this.#indexer.updateKeys(sessions.keys, signal);
    return this.#indexer.updateAgents(sessions.agentIds, signal);
  }

  /** Indexes the words of all the sessions first, which an outage of the embedding model must not hold up. */
  async catchUp(all: readonly Sessions[], signal: AbortSignal): Promise<IndexedTranscript[]> {
    const scopes: IndexedTranscript[][] = [];
    for (const sessions of all) scopes.push(await this.indexWords(sessions, signal));
    await this.#meaning?.catchUp(scopes.flat(), signal);
    return scopes.flat();
  }

  async search(request: SearchRequest): Promise<SearchResult> {
    const { stale, ...result } = await this.#searchOnce(request);
    if (stale.length === 0) return result;
    await this.index.remove(stale);
    if (request.indexed) throw new Error('The transcript has changed since it was indexed.');
    return this.#searchOnce(request);
  }

  async #searchOnce(request: SearchRequest): Promise<SearchResult & { stale: number[] }> {
    const { text, sessions, only, signal } = request;
    const [indexed, query] = await Promise.all([
      request.indexed ?? this.indexWords(sessions, signal),
      parseQuery(text),
    ]);
    const scope = only ? indexed.filter(({ key }) => only.has(key)) : indexed;
    const matches = await findMatches(this.index, scope, query, request.indexed ? 'quick' : 'thorough');
    const meaning = query.isIdentifier || request.indexed ? undefined : this.#meaning;
    const similar = await meaning?.similarTo(withoutWriters(text, query, matches), scope, signal);
    // A turn waits for a search of what is indexed already, so that one gives way to no other.
    const pace = request.indexed ? undefined : pacer();
    const { ranking, scale } = await rank(scope, query, matches, similar?.passages ?? [], pace);
    const limits = { ...request, leastScore: request.leastCoverage && request.leastCoverage / scale.perQuery };
    const { hits, total, stale } = await readHits(this.#storage, this.index, { query, scope, ranking }, limits);
    const bookmarks = await this.#bookmarks(hits);
    return { hits: hits.map(({ hit }) => hit), total, scale, bookmarks, shortfall: similar?.shortfall, stale };
  }

  async #bookmarks(hits: readonly PlacedHit[]): Promise<Bookmark[]> {
    const leadOf = ({ passageId }: PlacedHit): number[] =>
      ordinalOfPassage(passageId) > BOOKMARK_LEAD ? [passageId - BOOKMARK_LEAD] : [];
    const sources = await this.index.sources(hits.flatMap(leadOf));
    return hits.map((placed) => {
      const [source] = leadOf(placed).map((id) => sources.get(id));
      return { transcriptId: placed.transcript.transcriptId, position: source ? parseSource(source).position : 0 };
    });
  }
}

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
