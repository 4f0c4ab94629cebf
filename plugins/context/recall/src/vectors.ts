// Calls the embedding model, and gives indexed passages their vectors.
import {
  type Host,
  type IndexedTranscript,
  isModelError,
  type SearchIndex,
  ThreadkeepError,
  type VectorBatch,
} from '@threadkeep/sdk';
import { passageId } from '@threadkeep/storage-kit';
import { isScreening, type Screening, sliceText } from '@threadkeep/transcript';
import { hashOf, Lanes, withDeadline } from '@threadkeep/util';
import { parseSource, readPassages, type Source } from './passages.js';
import { screenRecalled } from './screened.js';
import type { EmbeddingSettings } from './settings.js';

const REQUEST_DEADLINE = { ms: 120_000, what: 'The embedding model' };
/** A text that is refused even at this length is not refused for its length. */
const SHORTEST_CHARS = 64;
const BATCH_PASSAGES = 32;

/** A vector for a query, and the name of the space that it lies in. Vectors of different spaces cannot be compared. */
export interface QueryVector {
  vector: Int8Array;
  space: string;
}

/** A byte for each number. Scaling changes no cosine. */
function quantize(values: readonly number[]): Int8Array {
  const largest = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  return Int8Array.from(values, (value) => Math.round((127 * value) / largest));
}

/** llama.cpp reports a text that is too long as an error of its own. */
const isAboutText = (error: unknown): boolean =>
  isModelError(error) &&
  (['overflow', 'invalid_request', 'refused'].includes(error.kind) || /too (large|long)/.test(error.message));

/** The embedding model that the user chose for recall. */
export class Embedder {
  constructor(
    private readonly host: Host,
    private readonly settings: EmbeddingSettings,
  ) {}

  /** How a session's text is passed through the plugins' taps before this model reads it. */
  async screening(key: string): Promise<Screening> {
    const [provider = '', ...id] = this.settings.model.split('/');
    const reader = { provider, id: id.join('/'), api: 'embeddings', contextWindow: Infinity };
    return { session: await this.host.read(key), readers: [reader] };
  }

  /** The size is part of the space, since a local server answers under any name with the model that it has. */
  async query(text: string, signal: AbortSignal): Promise<QueryVector> {
    const { model, queryPrefix, documentPrefix } = this.settings;
    const [vector = new Int8Array()] = await this.#shortening(text, (fitting) =>
      this.#embed([queryPrefix + fitting], 'query', signal),
    );
    return { vector, space: hashOf(model, documentPrefix, vector.length).slice(0, 12) };
  }

  /** A text that the model refuses must not hold up the others, so it gets a vector that is like nothing. */
  async documents(texts: readonly string[], size: number, signal: AbortSignal): Promise<Int8Array[]> {
    const embed = async (some: readonly string[]): Promise<Int8Array[]> => {
      const prefixed = some.map((text) => this.settings.documentPrefix + text);
      const vectors = await this.#embed(prefixed, 'document', signal);
      if (vectors[0]?.length === size) return vectors;
      throw new ThreadkeepError('MODEL_CHANGED', `${this.settings.model} has changed the size of its vectors.`);
    };
    const [first = ''] = texts;
    try {
      return await (texts.length > 1 ? embed(texts) : this.#shortening(first, (fitting) => embed([fitting])));
    } catch (error) {
      if (!isAboutText(error)) throw error;
    }
    if (texts.length === 1) {
      // Fails if the model now refuses everything.
      await embed(['test']);
      return [new Int8Array(size)];
    }
    const half = Math.ceil(texts.length / 2);
    const earlier = await this.documents(texts.slice(0, half), size, signal);
    return [...earlier, ...(await this.documents(texts.slice(half), size, signal))];
  }

  /** Halves a text until the model takes it. */
  async #shortening(text: string, embed: (text: string) => Promise<Int8Array[]>): Promise<Int8Array[]> {
    try {
      return await embed(text);
    } catch (error) {
      if (!isAboutText(error) || text.length <= SHORTEST_CHARS) throw error;
      return this.#shortening(sliceText(text, 0, Math.ceil(text.length / 2)), embed);
    }
  }

  async #embed(texts: readonly string[], purpose: 'query' | 'document', signal: AbortSignal): Promise<Int8Array[]> {
    const embed = this.host.find('models')?.embed;
    if (!embed) throw new ThreadkeepError('NO_MODEL', 'No loaded plugin can call an embedding model.');
    const request = { model: this.settings.model, texts, purpose };
    const vectors = await withDeadline({ ...REQUEST_DEADLINE, signal }, (limited) =>
      embed(request, { signal: limited }),
    );
    return vectors.map(quantize);
  }
}

/** The next passages of one transcript that lack vectors. */
interface Pending {
  transcript: IndexedTranscript;
  start: number;
  texts: string[];
}

/** Gives indexed passages their vectors. Callers that overlap take turns by the batch, and embed nothing twice. */
export class VectorFiller {
  readonly #batches = new Lanes();
  /** How far each transcript has come since the callers that are still at work read it from the index. */
  readonly #progress = new Map<string, number>();
  /** That of the transcript which is being filled, as long as it has not grown. */
  #screening?: { id: string; screening: Screening };
  #callers = 0;

  constructor(
    private readonly host: Host,
    private readonly index: SearchIndex,
    private readonly embedder: Embedder,
  ) {}

  /** Starts with the newest transcript. @param like Any vector of the model. */
  async fill(scope: readonly IndexedTranscript[], like: QueryVector, signal: AbortSignal): Promise<void> {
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
    const vectors = await this.embedder.documents(texts, vector.length, signal);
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
      this.#screening?.id === id ? this.#screening.screening : await this.embedder.screening(transcript.key);
    this.#screening = { id, screening };
    const shown = await screenRecalled(this.host, screening, messages);
    // A changed message is cut at the same places. Every passage needs a text, also one that is gone.
    return passages.map(({ message }, index) => {
      const { start, end } = sources[index] as Source;
      return sliceText(shown[messages.indexOf(message)]?.text ?? '', start, end).trim() || '-';
    });
  }
}
