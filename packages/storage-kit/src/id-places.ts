/** Two halves of an id's hash, and its place plus one. A slot of zeros is free. */
const SLOT = 3;

/**
 * The place of each of a transcript's ids. It keeps 64-bit hashes in one typed array, since a `Map` of a million
 * UUIDs takes over 100 MB.
 */
export class IdPlaces {
  #slots = new Int32Array(64 * SLOT);
  #count = 0;

  get(id: string): number | undefined {
    const stored = this.#slots[this.#find(...hash(id)) + 2];
    return stored ? stored - 1 : undefined;
  }

  set(id: string, place: number): void {
    if (++this.#count * SLOT > 0.75 * this.#slots.length) this.#grow();
    const [high, low] = hash(id);
    this.#slots.set([high, low, place + 1], this.#find(high, low));
  }

  #find(high: number, low: number): number {
    const slots = this.#slots;
    let at = ((low >>> 0) % (slots.length / SLOT)) * SLOT;
    while (slots[at + 2] && (slots[at] !== high || slots[at + 1] !== low)) at = (at + SLOT) % slots.length;
    return at;
  }

  #grow(): void {
    const old = this.#slots;
    this.#slots = new Int32Array(2 * old.length);
    for (let at = 0; at < old.length; at += SLOT)
      if (old[at + 2]) this.#slots.set(old.subarray(at, at + SLOT), this.#find(old[at] ?? 0, old[at + 1] ?? 0));
  }
}

function hash(id: string): [number, number] {
  let [high, low] = [0x811c9dc5 | 0, id.length];
  for (let index = 0; index < id.length; index++) {
    const code = id.charCodeAt(index);
    high = Math.imul(high ^ code, 0x01000193);
    low = Math.imul(low ^ code, 0x5bd1e995);
    low ^= low >>> 15;
  }
  return [high, low];
}
