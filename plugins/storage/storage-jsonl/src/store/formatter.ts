import type { FileHandle } from 'node:fs/promises';
import { pacer, sumOf } from '@threadkeep/util';
import { skipSpaces } from './blanking.js';
import type { Rows } from './edits.js';

const ROW_START = Buffer.from(',\n  "');
const ROWS_PER_WRITE = 4096;

function encode(key: string, row: unknown): Buffer {
  const text = `,\n  ${JSON.stringify(key)}: ${JSON.stringify(row, null, 2).replaceAll('\n', '\n  ')}`;
  // Outside Node's shared pool, where one small buffer would keep a large one alive.
  const bytes = Buffer.allocUnsafeSlow(Buffer.byteLength(text));
  bytes.write(text);
  return bytes;
}

/** Each row's bytes in a file of plain JSON that is laid out as we write it; undefined for any other layout. */
async function splitRows(file: Buffer, keys: readonly string[]): Promise<Map<string, Buffer> | undefined> {
  const pace = pacer();
  const rows = new Map<string, Buffer>();
  let start = 0;
  for (const key of keys) {
    const opening = `${start === 0 ? '{' : ','}\n  ${JSON.stringify(key)}: `;
    const next = file.indexOf(ROW_START, start + 1);
    const end = next < 0 ? file.lastIndexOf('\n}') : next;
    if (end < start || file.toString('utf8', start, start + Buffer.byteLength(opening)) !== opening) return undefined;
    // The spaces that an erasure left of the next row are not kept.
    rows.set(key, file.subarray(start, skipSpaces(file, end - 1, -1) + 1));
    start = end;
    await pace();
  }
  return file.includes(ROW_START, start) ? undefined : rows;
}

/** Turns a store's rows into its file. It keeps each row's bytes, so only the rows that changed are encoded again. */
export class Formatter {
  #encoded = new Map<string, Buffer>();
  #changed = new Set<string>();
  #source?: { file?: Buffer; keys: string[] };

  /** @param file The plain JSON that the rows were just read from. Report every later change with `touch`. */
  constructor(
    private readonly rows: Rows,
    file?: Buffer,
  ) {
    this.#source = { file, keys: [...rows.keys()] };
  }

  touch(key: string): void {
    this.#changed.add(key);
  }

  /** A row that changes meanwhile may appear in its later state, which replaying the journal allows for. */
  async write(file: FileHandle): Promise<void> {
    const unencoded = await this.#unencoded();
    const changed = [...unencoded, ...this.#changed];
    const pace = pacer();
    this.#changed = new Set();
    for (const key of changed) {
      if (this.rows.has(key)) this.#encoded.set(key, encode(key, this.rows.get(key)));
      else this.#encoded.delete(key);
      await pace();
    }
    const all = [...this.#encoded.values()];
    // The first row goes without its comma.
    all.splice(0, 1, Buffer.from('{'), all[0]?.subarray(1) ?? Buffer.from(' '));
    all.push(Buffer.from('\n}\n'));
    for (let start = 0; start < all.length; start += ROWS_PER_WRITE) {
      const pieces = all.slice(start, start + ROWS_PER_WRITE);
      const { bytesWritten } = await file.writev(pieces);
      // On a full disk the write ends short, and only the next one says why.
      if (bytesWritten < sumOf(pieces, ({ length }) => length))
        await file.writeFile(Buffer.concat(pieces).subarray(bytesWritten));
    }
  }

  /** Before the first write, takes over what it can from the file, and returns the keys that are left. */
  async #unencoded(): Promise<string[]> {
    const { file, keys = [] } = this.#source ?? {};
    const found = file && (await splitRows(file, keys));
    this.#source = undefined;
    if (!found) return keys;
    this.#encoded = found;
    // The first and the last are encoded anew, since they touch the file's braces.
    return [...keys.slice(0, 1), ...keys.slice(-1)];
  }
}
