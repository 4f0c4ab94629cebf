import type { Host, TranscriptInfo, TranscriptRef } from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import { type Occurrences, Postings } from './postings.js';
import { recollect, type Recollection } from './records.js';
import { hashOf } from './terms.js';

interface Index {
  postings: Postings;
  /** The last entry read. */
  last?: { id: string; position: number };
  /** Its transcript had ended when it was read. */
  isFinal?: boolean;
}

/** What one transcript has for a query: the occurrences of each term, and a little about every message. */
export interface Shelf extends Pick<Postings, 'lengths' | 'writers' | 'positions' | 'idHashes'> {
  ref: Required<TranscriptRef>;
  occurrences: Occurrences[];
}

/** The indexes of transcripts, kept in memory up to a size and brought up to date when used. */
export class Library {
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

  /** One shelf for each of the key's transcripts, newest first. */
  async look(key: string, terms: readonly number[], signal: AbortSignal): Promise<Shelf[]> {
    const shelves: Shelf[] = [];
    for (const info of await this.host.use('storage').transcripts(key)) {
      const postings = await this.#lanes.run(key, () => this.#update(key, info, new Set(terms), signal));
      const { lengths, writers, positions, idHashes } = postings;
      shelves.push({
        ref: { key, transcriptId: info.transcriptId },
        lengths,
        writers,
        positions,
        idHashes,
        occurrences: terms.map((term) => postings.find(term)),
      });
    }
    return shelves;
  }

  /** The text comes from the storage each time, so what a cleanup has removed stays removed. */
  async read({ ref, positions, idHashes }: Shelf, message: number): Promise<Recollection | undefined> {
    const position = positions[message];
    if (position === undefined) return undefined;
    for await (const { entry } of this.host.use('storage').scanFrom(ref, position))
      return hashOf(entry.id) === idHashes[message] ? recollect(entry) : undefined;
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
      const found = isInStep && recollect(entry);
      // An index that outgrows the limit is finished for this query alone, and is not kept.
      if (found) await postings.add(found, position, postings.bytes > this.maxBytes ? wanted : undefined);
      [index.last, isInStep] = [{ id: entry.id, position }, true];
    }
    // Someone has edited the file, and the positions mean nothing now.
    if (!isInStep) return this.#update(key, info, wanted, signal);
    this.#indexes.set(name, { ...index, isFinal: info.endedAt !== undefined });
    return postings;
  }
}
