import {
  agentIdOf,
  type Host,
  type IndexedTranscript,
  isThreadkeepError,
  type Message,
  messageOf,
  normalizeAgentId,
  type SearchIndex,
  type SimilarPassage,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { isScreening, screenMessages, textOf } from '@threadkeep/transcript';
import { isWithin, withDeadline } from '@threadkeep/util';
import { MEANING_BASELINE } from './rank.js';
import type { EmbeddingSettings } from './settings.js';
import { Embedder, type QueryVector, VectorFiller } from './vectors.js';

/** After the model was too slow for a query, searches do not wait for it again for this long. */
const SLOW_MODEL_PAUSE_MS = 30_000;

/** The passages that mean most nearly what a query does. */
export interface Similar {
  passages: SimilarPassage[];
  /** Why some or all of the history was searched by words alone. */
  shortfall?: string;
}

/** Search by meaning in one index. Whatever becomes of the model, a search gets an answer in time. */
export class Meaning {
  readonly #embedder: Embedder;
  readonly #filler: VectorFiller;
  #wasSlowAt: number | undefined;

  /** @param closing Ends the embedding that goes on after the search that began it. */
  constructor(
    private readonly host: Host,
    private readonly index: SearchIndex,
    private readonly settings: EmbeddingSettings,
    private readonly closing: AbortSignal,
  ) {
    this.#embedder = new Embedder(host, settings);
    this.#filler = new VectorFiller(host, index, this.#embedder);
  }

  /** Embeds all that lacks a vector, and fails if the model does. */
  async catchUp(scope: readonly IndexedTranscript[], signal: AbortSignal): Promise<void> {
    const allowed = this.#allowed(scope);
    if (allowed.length > 0) await this.#filler.fill(allowed, await this.#embedder.query('test', signal), signal);
  }

  async similarTo(text: string, scope: readonly IndexedTranscript[], signal: AbortSignal): Promise<Similar> {
    const { model, timeoutMs } = this.settings;
    const allowed = this.#allowed(scope);
    const [first] = allowed;
    if (!first || !text.trim()) return { passages: [] };
    if (isWithin(SLOW_MODEL_PAUSE_MS, this.#wasSlowAt, this.host.clock))
      return { passages: [], shortfall: `${model} was too slow a moment ago.` };

    let query: QueryVector | undefined;
    let shortfall: string | undefined;
    try {
      await withDeadline({ ms: timeoutMs, what: `Embedding with ${model}`, signal }, async (limited) => {
        query = await this.#embedder.query(await this.#screened(text, first.key), limited);
        await this.#filler.fill(allowed, query, this.closing);
      });
    } catch (error) {
      signal.throwIfAborted();
      if (!query && isThreadkeepError(error, 'TIMEOUT')) this.#wasSlowAt = this.host.clock.now();
      shortfall = messageOf(error);
      this.host.log.info(`A search went by words alone, in part or in all. ${shortfall}`);
    }
    if (!query) return { passages: [], shortfall };
    const numbers = allowed.map(({ number }) => number);
    return { passages: await this.index.nearest(numbers, query.space, query.vector, 2 * MEANING_BASELINE), shortfall };
  }

  /** A query goes to the model as a user's message in the session would. */
  async #screened(text: string, key: string): Promise<string> {
    if (!isScreening(this.host)) return text;
    const asked: Message = { role: 'user', content: [{ type: 'text', text }], timestamp: 0 };
    const [shown] = await screenMessages(this.host, await this.#embedder.screening(key), [asked]);
    if (shown) return textOf(shown);
    throw new ThreadkeepError('QUERY_REMOVED', 'A plugin keeps the query from the embedding model.');
  }

  #allowed(scope: readonly IndexedTranscript[]): IndexedTranscript[] {
    const agentIds = this.settings.agents?.map((id) => normalizeAgentId(id));
    return scope.filter(({ key, passages }) => passages > 0 && (agentIds?.includes(agentIdOf(key)) ?? true));
  }
}
