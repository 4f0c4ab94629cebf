/** Up to this many new keys are looked through one by one, which costs less than sorting them in. */
const MAX_UNSORTED = 256;

/** Finds a map's keys by their start. Nothing is sorted before the first query. */
export class SortedKeys {
  #sorted: string[] | undefined;
  readonly #added = new Set<string>();

  /** Report every later key of `map` with `noteAdded`. */
  constructor(private readonly map: ReadonlyMap<string, unknown>) {}

  noteAdded(key: string): void {
    if (this.#sorted) this.#added.add(key);
  }

  /** Keys that have left the map may be among them. */
  startingWith(prefix: string): string[] {
    const sorted = this.#current();
    let first = 0;
    for (let end = sorted.length; first < end; ) {
      const middle = (first + end) >>> 1;
      if (sorted[middle]! < prefix) first = middle + 1;
      else end = middle;
    }
    const found = new Set([...this.#added].filter((key) => key.startsWith(prefix)));
    for (let place = first; sorted[place]?.startsWith(prefix); place++) found.add(sorted[place]!);
    return [...found];
  }

  #current(): string[] {
    this.#sorted ??= [...this.map.keys()].sort();
    if (this.#added.size > MAX_UNSORTED) {
      const kept = this.#sorted.filter((key) => this.map.has(key) && !this.#added.has(key));
      this.#sorted = [...kept, ...this.#added].sort();
      this.#added.clear();
    }
    return this.#sorted;
  }
}
