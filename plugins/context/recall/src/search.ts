import type { IndexedTranscript, SearchIndex, Storage } from '@threadkeep/sdk';
import { ordinalOfPassage } from '@threadkeep/storage-kit';
import { type Hit, type PlacedHit, readHits } from './hits.js';
import { Indexer } from './indexer.js';
import { findMatches, withoutWriters } from './matches.js';
import { Meaning } from './meaning.js';
import { parseSource } from './passages.js';
import { parseQuery } from './query.js';
import { rank } from './rank.js';
import type { Bookmark } from './read.js';
import type { RecallApi } from './settings.js';

/** A hit's bookmark lies this many passages before it, which usually takes in the messages that are read around it. */
const BOOKMARK_LEAD = 64;

/** One session, or all those of some agents. */
export type Sessions = { key: string } | { agentIds: readonly string[] };

/** What to look for, and where. */
export interface SearchRequest {
  text: string;
  sessions: Sessions;
  limit: number;
  /** The ids of entries that are of no use as hits. */
  except?: readonly string[];
  /** Only these of the sessions' keys. */
  only?: ReadonlySet<string>;
  /** Counts the matches past `limit`, up to this many. */
  countTo?: number;
  signal: AbortSignal;
}

export interface SearchResult {
  hits: Hit[];
  total: number;
  /** For each hit. */
  bookmarks: Bookmark[];
  /** Why some or all of the history was searched by words alone, though an embedding model is set. */
  shortfall?: string;
}

/** Fills and searches one index. */
export class Searcher {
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
    return this.#searchOnce(request);
  }

  async #searchOnce(request: SearchRequest): Promise<SearchResult & { stale: number[] }> {
    const { text, sessions, only, limit, countTo, signal } = request;
    const [indexed, query] = await Promise.all([this.indexWords(sessions, signal), parseQuery(text)]);
    const scope = only ? indexed.filter(({ key }) => only.has(key)) : indexed;
    const matches = await findMatches(this.index, scope, query);
    const meaning = query.isIdentifier ? undefined : this.#meaning;
    const similar = await meaning?.similarTo(withoutWriters(text, query, matches), scope, signal);
    const ranking = await rank(scope, query, matches, similar?.passages ?? []);
    const except = new Set(request.except);
    const { hits, total, stale } = await readHits(this.#storage, this.index, {
      query,
      scope,
      ranking,
      limit,
      except,
      countTo,
    });
    const bookmarks = await this.#bookmarks(hits);
    return { hits: hits.map(({ hit }) => hit), total, bookmarks, shortfall: similar?.shortfall, stale };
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
