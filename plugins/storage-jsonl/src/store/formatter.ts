import { pacer } from '@threadkeep/transcript';
import type { Rows } from './edits.js';

const ROWS_PER_WRITE = 800;

function encode(key: string, row: unknown): Buffer {
  const text = `,\n  ${JSON.stringify(key)}: ${JSON.stringify(row, null, 2).replaceAll('\n', '\n  ')}`;
  // Outside Node's shared pool, where one small buffer would keep a large one alive.
  const bytes = Buffer.allocUnsafeSlow(Buffer.byteLength(text));
  bytes.write(text);
  return bytes;
}

/** Turns a store's rows into its file. It keeps each row's bytes, so only the rows that changed are encoded again. */
export class Formatter {
  readonly #encoded = new Map<string, Buffer>();
  #changed: Set<string> | undefined;

  constructor(private readonly rows: Rows) {}

  touch(key: string): void {
    this.#changed?.add(key);
  }

  /** The file, in pieces. A row that changes meanwhile may appear in its later state, which replaying the journal allows for. */
  async *format(): AsyncGenerator<Buffer | string> {
    const [changed, pause] = [this.#changed ?? [...this.rows.keys()], pacer()];
    this.#changed = new Set();
    for (const key of changed) {
      if (this.rows.has(key)) this.#encoded.set(key, encode(key, this.rows.get(key)));
      else this.#encoded.delete(key);
      await pause();
    }
    const all = [...this.#encoded.values()];
    yield '{';
    // The first row goes without its comma.
    for (let start = 0; start < all.length; start += ROWS_PER_WRITE)
      yield Buffer.concat(all.slice(start, start + ROWS_PER_WRITE)).subarray(start === 0 ? 1 : 0);
    yield '\n}\n';
  }
}
