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
  type VectorBatch,
} from '@threadkeep/sdk';
import { passageId } from '@threadkeep/storage-kit';
import { isScreening, type Screening, screenMessages, sliceText, textOf } from '@threadkeep/transcript';
import { isWithin, Lanes, withDeadline } from '@threadkeep/util';
import { Embedder, type QueryVector } from './embedder.js';
import { parseSource, readPassages, type Source } from './passages.js';
import { MEANING_BASELINE } from './rank.js';
import { screenRecalled } from './screened.js';
import type { EmbeddingSettings } from './settings.js';

/** After the model was too slow for a query, searches do not wait for it again for this long. */
const SLOW_MODEL_PAUSE_MS = 30_000;
const BATCH_PASSAGES = 32;

/** The passages that mean most nearly what a query does. */
export interface Similar {
  passages: SimilarPassage[];
  /** Why some or all of the history was searched by words alone. */
  shortfall?: string;
}

/** The next passages of one transcript that lack vectors. */
interface Pending {
  transcript: IndexedTranscript;
  start: number;
  texts: string[];
}

/** Search by meaning in one index. Whatever becomes of the model, a search gets an answer in time. */
export class Meaning {
  readonly #embedder: Embedder;
  readonly #batches = new Lanes();
  /** How far each transcript has come since the callers that are still at work read it from the index. */
  readonly #progress = new Map<string, number>();
  /** That of the transcript which is being filled, as long as it has not grown. */
  #screening?: { id: string; screening: Screening };
  #callers = 0;
  #wasSlowAt: number | undefined;

  /** @param closing Ends the embedding that goes on after the search that began it. */
  constructor(
    private readonly host: Host,
    private readonly index: SearchIndex,
    private readonly settings: EmbeddingSettings,
    private readonly closing: AbortSignal,
  ) {
    this.#embedder = new Embedder(host, settings);
  }

  /** Embeds all that lacks a vector, and fails if the model does. */
  async catchUp(scope: readonly IndexedTranscript[], signal: AbortSignal): Promise<void> {
    const allowed = this.#allowed(scope);
    if (allowed.length > 0) await this.#fill(allowed, await this.#embedder.query('test', signal), signal);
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
        await this.#fill(allowed, query, this.closing);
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

  /**
   * Gives passages their vectors, from the newest transcript on. Callers that overlap take turns by the batch, and
   * embed nothing twice.
   * @param like Any vector of the model.
   */
  async #fill(scope: readonly IndexedTranscript[], like: QueryVector, signal: AbortSignal): Promise<void> {
    const waiting = scope
      .filter((transcript) => this.#done(transcript, like.space) < transcript.passages)
      .sort((a, b) => a.number - b.number);
    this.#callers++;
    try {
      while (waiting.length > 0) await this.#batches.run('', () => this.#fillBatch(waiting, like, signal));
    } finally {
      if (--this.#callers === 0) this.#progress.clear();
      this.#screening = undefined;
    }
  }

  #done({ number, model, embedded }: IndexedTranscript, space: string): number {
    return Math.max(this.#progress.get(`${space} ${number}`) ?? 0, model === space ? embedded : 0);
  }

  async #fillBatch(waiting: IndexedTranscript[], { space, vector }: QueryVector, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const pending = await this.#takeBatch(waiting, space);
    const texts = pending.flatMap((each) => each.texts);
    if (texts.length === 0) return;
    const vectors = await this.#embedder.documents(texts, vector.length, signal);
    const batches = pending.map(
      ({ transcript: { number, transcriptId }, start, texts: { length } }): VectorBatch => ({
        number,
        transcriptId,
        start,
        vectors: vectors.splice(0, length),
      }),
    );
    await this.index.addVectors(space, batches);
    for (const batch of batches) this.#progress.set(`${space} ${batch.number}`, batch.start + batch.vectors.length);
  }

  /** Takes from `waiting` the transcripts that the batch finishes, and those that have changed or gone meanwhile. */
  async #takeBatch(waiting: IndexedTranscript[], space: string): Promise<Pending[]> {
    const pending: Pending[] = [];
    let room = BATCH_PASSAGES;
    for (let transcript = waiting.at(-1); transcript && room > 0; transcript = waiting.at(-1)) {
      const start = this.#done(transcript, space);
      const count = Math.min(room, transcript.passages - start);
      const texts = count > 0 ? await this.#read(transcript, start, count) : [];
      if (texts.length < count || start + count >= transcript.passages) waiting.pop();
      if (texts.length > 0) pending.push({ transcript, start, texts });
      room -= texts.length;
    }
    return pending;
  }

  async #read(transcript: IndexedTranscript, start: number, count: number): Promise<string[]> {
    const ids = Array.from({ length: count }, (_, more) => passageId(transcript.number, start + more));
    const stored = await this.index.sources(ids);
    const sources = ids.flatMap((id) => stored.get(id) ?? []).map(parseSource);
    const passages = sources.length === count ? await readPassages(this.host.use('storage'), transcript, sources) : [];
    if (!isScreening(this.host)) return passages.map(({ text }) => text);
    const messages = [...new Set(passages.map(({ message }) => message))];
    const id = `${transcript.number} ${transcript.passages}`;
    const screening =
      this.#screening?.id === id ? this.#screening.screening : await this.#embedder.screening(transcript.key);
    this.#screening = { id, screening };
    const shown = await screenRecalled(this.host, screening, messages);
    // A changed message is cut at the same places. Every passage needs a text, also one that is gone.
    return passages.map(({ message }, index) => {
      const { start, end } = sources[index] as Source;
      return sliceText(shown[messages.indexOf(message)]?.text ?? '', start, end).trim() || '-';
    });
  }
}
