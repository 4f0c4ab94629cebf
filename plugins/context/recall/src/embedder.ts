// Calls the embedding model.
import { type Host, isModelError, ThreadkeepError } from '@threadkeep/sdk';
import { type Screening, sliceText } from '@threadkeep/transcript';
import { hashOf, withDeadline } from '@threadkeep/util';
import type { EmbeddingSettings } from './settings.js';

const REQUEST_DEADLINE = { ms: 120_000, what: 'The embedding model' };
/** A text that is refused even at this length is not refused for its length. */
const SHORTEST_CHARS = 64;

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
