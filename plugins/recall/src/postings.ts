import { pacer } from '@threadkeep/util';
import { type IndexedMessage, searchable, writerOf } from './records.js';
import { hashOf, WORDS_BETWEEN_PAUSES, wordsOf } from './terms.js';

// A posting is one double: 32 bits of term, 15 of message within the segment, 6 of count. Sorted, a segment
// needs no dictionary. General search libraries keep objects for each term, and need many times the text's size.
const COUNTS = 2 ** 6;
const MESSAGES = 2 ** 15;
const TERM = MESSAGES * COUNTS;
/** Small enough to sort without holding up a turn. */
const SEGMENT_POSTINGS = 2 ** 15;

/** The messages that hold one term, and how often. */
export type Occurrences = { message: number; count: number }[];

function firstAtLeast(sorted: Float64Array, least: number): number {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle]! < least) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Which terms occur in which messages of one transcript. Messages are numbered in the order added. */
export class Postings {
  readonly positions: number[] = [];
  readonly idHashes: number[] = [];
  readonly lengths: number[] = [];
  /** The first term of each writer's name; 0 if it is unknown. */
  readonly writers: number[] = [];
  readonly #segments: { first: number; postings: Float64Array }[] = [];
  readonly #pause = pacer();
  #open = { first: 0, postings: [] as number[] };
  #count = 0;

  get bytes(): number {
    return 8 * (this.#count + 4 * this.lengths.length) + 1024;
  }

  /** @param only Leaves out every other term, which saves the room that they would take. */
  async add(found: IndexedMessage, position: number, only?: ReadonlySet<number>): Promise<void> {
    const counts = new Map<number, number>();
    let length = 0;
    let words = 0;
    for (const { terms, isStop } of wordsOf(searchable(found))) {
      for (const term of terms) if (!only || only.has(term)) counts.set(term, (counts.get(term) ?? 0) + 1);
      if (!isStop) length++;
      if (words++ % WORDS_BETWEEN_PAUSES === 0) await this.#pause();
    }
    const message = this.lengths.length;
    if (this.#open.postings.length >= SEGMENT_POSTINGS || message - this.#open.first >= MESSAGES) {
      this.#segments.push({ first: this.#open.first, postings: Float64Array.from(this.#open.postings).sort() });
      this.#open = { first: message, postings: [] };
    }
    for (const [term, count] of counts)
      this.#open.postings.push(term * TERM + (message - this.#open.first) * COUNTS + Math.min(count, COUNTS - 1));
    this.#count += counts.size;
    this.lengths.push(length);
    this.positions.push(position);
    this.idHashes.push(hashOf(found.entryId));
    this.writers.push([...wordsOf(writerOf(found))][0]?.terms[0] ?? 0);
  }

  find(term: number): Occurrences {
    const from = term * TERM;
    const to = (term + 1) * TERM;
    const found: Occurrences = [];
    const take = (first: number, posting: number): unknown =>
      found.push({ message: first + Math.floor((posting - from) / COUNTS), count: (posting - from) % COUNTS });
    for (const { first, postings } of this.#segments)
      for (const posting of postings.subarray(firstAtLeast(postings, from), firstAtLeast(postings, to)))
        take(first, posting);
    for (const posting of this.#open.postings) if (posting >= from && posting < to) take(this.#open.first, posting);
    return found;
  }
}
