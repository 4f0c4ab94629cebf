import {
  agentIdOf,
  type Host,
  type IndexedTranscript,
  isThreadkeepError,
  messageOf,
  normalizeAgentId,
  type SearchIndex,
  type SimilarPassage,
} from '@threadkeep/sdk';
import { isWithin, withDeadline } from '@threadkeep/util';
import { Embedder, type QueryVector } from './embedder.js';
import { MEANING_BASELINE } from './rank.js';
import type { EmbeddingSettings } from './settings.js';
import { VectorFiller } from './vectors.js';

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
    this.#filler = new VectorFiller(host.use('storage'), index, this.#embedder);
  }

  /** Embeds all that lacks a vector, and fails if the model does. */
  async catchUp(scope: readonly IndexedTranscript[], signal: AbortSignal): Promise<void> {
    const allowed = this.#allowed(scope);
    if (allowed.length > 0) await this.#filler.fill(allowed, await this.#embedder.query('test', signal), signal);
  }

  async similarTo(text: string, scope: readonly IndexedTranscript[], signal: AbortSignal): Promise<Similar> {
    const { model, timeoutMs } = this.settings;
    const allowed = this.#allowed(scope);
    if (allowed.length === 0 || !text.trim()) return { passages: [] };
    if (isWithin(SLOW_MODEL_PAUSE_MS, this.#wasSlowAt, this.host.clock))
      return { passages: [], shortfall: `${model} was too slow a moment ago.` };

    let query: QueryVector | undefined;
    let shortfall: string | undefined;
    try {
      await withDeadline({ ms: timeoutMs, what: `Embedding with ${model}`, signal }, async (limited) => {
        query = await this.#embedder.query(text, limited);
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

  #allowed(scope: readonly IndexedTranscript[]): IndexedTranscript[] {
    const agentIds = this.settings.agents?.map((id) => normalizeAgentId(id));
    return scope.filter(({ key, passages }) => passages > 0 && (agentIds?.includes(agentIdOf(key)) ?? true));
  }
}
