import type { Host, TranscriptInfo, TranscriptRef } from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import { type Occurrences, Postings } from './postings.js';
import { toIndexedMessage, type IndexedMessage } from './records.js';
import { hashOf } from './terms.js';

interface Index {
  postings: Postings;
  /** The last entry read. */
  last?: { id: string; position: number };
  /** Its transcript had ended when it was read. */
  isFinal?: boolean;
}

/** A query's result in one transcript: where each term occurs, and the per-message data that ranking needs. */
export interface TranscriptMatches extends Pick<Postings, 'lengths' | 'writers' | 'positions' | 'idHashes'> {
  ref: Required<TranscriptRef>;
  occurrences: Occurrences[];
}

/** The indexes of transcripts, kept in memory up to a size and brought up to date when used. */
export class TranscriptIndexes {
  readonly #indexes: LRUCache<string, Index>;
  readonly #lanes = new Lanes();

  constructor(
    private readonly host: Host,
    private readonly maxBytes: number,
  ) {
    this.#indexes = new LRUCache({ maxSize: maxBytes, sizeCalculation: ({ postings }) => postings.bytes });
  }

  get bytes(): number {
    return this.#indexes.calculatedSize;
  }

  /** Updates the index of each of the key's transcripts and looks `terms` up in it. Newest transcript first. */
  async lookUp(key: string, terms: readonly number[], signal: AbortSignal): Promise<TranscriptMatches[]> {
    const transcripts: TranscriptMatches[] = [];
    for (const info of await this.host.use('storage').transcripts(key)) {
      const postings = await this.#lanes.run(key, () => this.#update(key, info, new Set(terms), signal));
      const { lengths, writers, positions, idHashes } = postings;
      transcripts.push({
        ref: { key, transcriptId: info.transcriptId },
        lengths,
        writers,
        positions,
        idHashes,
        occurrences: terms.map((term) => postings.find(term)),
      });
    }
    return transcripts;
  }

  /** Drops the key's indexes, after any update that is under way. */
  forget(key: string): Promise<void> {
    return this.#lanes.run(key, async () => {
      for (const name of Array.from(this.#indexes.keys())) if (name.startsWith(`${key}\n`)) this.#indexes.delete(name);
    });
  }

  /** The text comes from the storage each time, so what a cleanup has removed stays removed. */
  async read({ ref, positions, idHashes }: TranscriptMatches, message: number): Promise<IndexedMessage | undefined> {
    const position = positions[message];
    if (position === undefined) return undefined;
    for await (const { entry } of this.host.use('storage').scanFrom(ref, position))
      return hashOf(entry.id) === idHashes[message] ? toIndexedMessage(entry) : undefined;
    return undefined;
  }

  async #update(
    key: string,
    info: TranscriptInfo,
    wanted: ReadonlySet<number>,
    signal: AbortSignal,
  ): Promise<Postings> {
    const name = `${key}\n${info.transcriptId}`;
    const index = this.#indexes.get(name) ?? { postings: new Postings() };
    const { postings, last } = index;
    if (index.isFinal) return postings;
    this.#indexes.delete(name);

    let isInStep = !last;
    for await (const { entry, position } of this.host
      .use('storage')
      .scanFrom({ key, transcriptId: info.transcriptId }, last?.position ?? 0)) {
      signal.throwIfAborted();
      if (!isInStep && entry.id !== last?.id) break;
      // A resumed scan starts with the last entry that is already indexed.
      const found = isInStep ? toIndexedMessage(entry) : undefined;
      // An index that outgrows the limit is finished for this query alone, and is not kept.
      if (found) await postings.add(found, position, postings.bytes > this.maxBytes ? wanted : undefined);
      index.last = { id: entry.id, position };
      isInStep = true;
    }
    // The last indexed entry has moved, so the file was edited. Index it again from the start.
    if (!isInStep) return this.#update(key, info, wanted, signal);
    this.#indexes.set(name, { ...index, isFinal: info.endedAt !== undefined });
    return postings;
  }
}
