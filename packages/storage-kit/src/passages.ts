// Also exported on its own, for a worker thread that must start quickly.
import type { SimilarPassage } from '@threadkeep/sdk';

/** The ids that each transcript of a `SearchIndex` has for its passages. */
export const IDS_PER_TRANSCRIPT: number = 2 ** 24;

export const passageId = (transcript: number, ordinal: number): number => transcript * IDS_PER_TRANSCRIPT + ordinal;
export const transcriptOfPassage = (id: number): number => Math.floor(id / IDS_PER_TRANSCRIPT);
export const ordinalOfPassage = (id: number): number => id % IDS_PER_TRANSCRIPT;

/** Keeps the `limit` passages whose vectors have the largest cosine with a query's. */
export class NearestPassages {
  readonly #queryNorm: number;
  #kept: SimilarPassage[] = [];

  constructor(
    private readonly query: Int8Array,
    private readonly limit: number,
  ) {
    this.#queryNorm = Math.sqrt(query.reduce((sum, value) => sum + value * value, 0));
  }

  /** @param bytes The vectors of passages in a row, the first of which has `firstId`. */
  offer(firstId: number, bytes: Uint8Array): void {
    const { query } = this;
    const values = new Int8Array(bytes.buffer, bytes.byteOffset, bytes.length);
    for (let start = 0; start < values.length; start += query.length) {
      let product = 0;
      let squares = 0;
      for (let index = 0; index < query.length; index++) {
        const value = values[start + index]!;
        product += value * query[index]!;
        squares += value * value;
      }
      const similarity = product / (Math.sqrt(squares) * this.#queryNorm) || 0;
      this.#kept.push({ id: firstId + start / query.length, similarity });
    }
    if (this.#kept.length > 4 * this.limit) this.#kept = this.best();
  }

  best(): SimilarPassage[] {
    return this.#kept.sort((a, b) => b.similarity - a.similarity || b.id - a.id).slice(0, this.limit);
  }
}
