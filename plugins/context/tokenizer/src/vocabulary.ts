// A hash table of tokens in one buffer, so that it is ready as soon as it is read. It starts with where each bucket
// starts. A bucket is a run of records: a byte for the token's length, three for its rank, and the token.

const BUCKETS = 2 ** 16;
const START_BYTES = 4;
const RANK_BYTES = 3;
const HEAD_BYTES = 1 + RANK_BYTES;
const NO_RANK = Infinity;

/** FNV-1a, folded to 16 bits. */
function bucketOf(bytes: Uint8Array, start: number, end: number): number {
  let hash = 0x811c9dc5 | 0;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ (bytes[at] as number), 0x01000193);
  return (hash ^ (hash >>> 16)) & (BUCKETS - 1);
}

/** @param tokens In the order of their ranks. */
export function packVocabulary(tokens: readonly Uint8Array[]): Buffer {
  const buckets = Array.from({ length: BUCKETS }, (): Buffer[] => []);
  for (const [rank, token] of tokens.entries()) {
    const record = Buffer.alloc(HEAD_BYTES + token.length);
    record.writeUInt8(token.length);
    record.writeUIntLE(rank, 1, RANK_BYTES);
    record.set(token, HEAD_BYTES);
    buckets[bucketOf(token, 0, token.length)]?.push(record);
  }
  const starts = Buffer.alloc((BUCKETS + 1) * START_BYTES);
  let start = starts.length;
  for (const [bucket, records] of [...buckets, []].entries()) {
    starts.writeUInt32LE(start, bucket * START_BYTES);
    for (const record of records) start += record.length;
  }
  return Buffer.concat([starts, ...buckets.flat()]);
}

/** The lowest of some numbers that change: a binary tree in which each node is the lower of its children. */
class Lowest {
  readonly #nodes: number[] = [];

  constructor(private readonly size: number) {
    for (let node = 0; node < 2 * size; node++) this.#nodes.push(Infinity);
  }

  get lowest(): number {
    return this.#nodes[1] as number;
  }

  set(place: number, value: number): void {
    const nodes = this.#nodes;
    let lower = value;
    for (let node = this.size + place; node >= 1 && nodes[node] !== lower; node >>= 1) {
      nodes[node] = lower;
      lower = Math.min(lower, nodes[node ^ 1] as number);
    }
  }
}

export class Vocabulary {
  readonly #view: DataView;

  constructor(private readonly table: Uint8Array) {
    this.#view = new DataView(table.buffer, table.byteOffset, table.length);
  }

  /** The tokens in one piece of a text's UTF-8. */
  count(text: Uint8Array, start: number, end: number): number {
    return this.#rank(text, start, end) === NO_RANK ? this.#merge(text.subarray(start, end)) : 1;
  }

  /** Byte-pair encoding: neighbours are merged, the lowest rank first, for as long as two of them make a token. */
  #merge(bytes: Uint8Array): number {
    const { length } = bytes;
    // A part is known by its first byte. It ends where the next starts.
    const next: number[] = [];
    const previous: number[] = [];
    const merges = new Lowest(length);
    /** A merge is its rank and its place in one number, so that the leftmost wins a tie. */
    const noteMerge = (start: number, end: number | undefined): void =>
      merges.set(start, end === undefined ? NO_RANK : this.#rank(bytes, start, end) * length + start);
    for (let at = 0; at < length; at++) {
      next.push(at + 1);
      previous.push(at - 1);
      if (at + 2 <= length) noteMerge(at, at + 2);
    }
    let parts = length;
    for (; merges.lowest !== NO_RANK; parts--) {
      const start = merges.lowest % length;
      const absorbed = next[start] as number;
      const end = next[absorbed] as number;
      next[start] = end;
      if (end < length) previous[end] = start;
      merges.set(absorbed, NO_RANK);
      noteMerge(start, next[end]);
      if (start > 0) noteMerge(previous[start] as number, end);
    }
    return parts;
  }

  #rank(bytes: Uint8Array, start: number, end: number): number {
    const { table } = this;
    const length = end - start;
    const slot = bucketOf(bytes, start, end) * START_BYTES;
    const bucketEnd = this.#view.getUint32(slot + START_BYTES, true);
    for (let at = this.#view.getUint32(slot, true); at < bucketEnd; at += HEAD_BYTES + (table[at] as number)) {
      if (table[at] !== length) continue;
      let same = 0;
      while (same < length && table[at + HEAD_BYTES + same] === bytes[start + same]) same++;
      if (same === length) return this.#view.getUint32(at, true) >>> 8;
    }
    return NO_RANK;
  }
}
