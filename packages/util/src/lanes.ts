const ignore = (): void => {};

/** Runs work one piece at a time for each key, in arrival order. Different keys never wait for each other. */
export class Lanes {
  readonly #tails = new Map<string, Promise<void>>();

  /** Whether work is running or waiting under the key. */
  has(key: string): boolean {
    return this.#tails.has(key);
  }

  run<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const result = (this.#tails.get(key) ?? Promise.resolve()).then(work);
    const tail = result.then(ignore, ignore);
    this.#tails.set(key, tail);
    void tail.then(() => this.#tails.get(key) === tail && this.#tails.delete(key));
    return result;
  }
}
