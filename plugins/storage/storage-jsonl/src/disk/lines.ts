import type { FileHandle } from 'node:fs/promises';
import { MAX_ENTRY_BYTES } from '@threadkeep/storage-kit';
import { ifMissing, isObject, parseJson } from '@threadkeep/util';
import { withFile } from './durable.js';

/** Small enough that parsing one chunk does not hold up other sessions. */
const CHUNK_BYTES = 128 * 2 ** 10;
const NEWLINE = 0x0a;

/** One line of a file, and the byte at which it starts. */
export interface Line {
  offset: number;
  /** Undefined for a line longer than `MAX_ENTRY_BYTES`, which is never held in memory. */
  text: string | undefined;
}

/** Gathers a line that may span chunks. */
class Pieces {
  #pieces: Buffer[] = [];
  #bytes = 0;

  add(piece: Buffer, side: 'push' | 'unshift'): void {
    this.#bytes += piece.length;
    if (this.#bytes > MAX_ENTRY_BYTES) this.#pieces = [];
    else this.#pieces[side](piece);
  }

  take(offset: number): Line {
    const bytes = this.#pieces.length === 1 ? this.#pieces[0] : Buffer.concat(this.#pieces);
    // Trimming takes a byte-order mark too.
    const text = this.#bytes > MAX_ENTRY_BYTES ? undefined : bytes?.toString().trimStart();
    this.#pieces = [];
    this.#bytes = 0;
    return { offset, text };
  }
}

async function readChunk(file: FileHandle, from: number, to: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(to - from), 0, to - from, from);
  return buffer.subarray(0, bytesRead);
}

/** The lines in a stream of bytes that starts at the offset `first`. */
export async function* splitLines(chunks: AsyncIterable<Buffer> | Iterable<Buffer>, first = 0): AsyncGenerator<Line> {
  const pieces = new Pieces();
  let [offset, from] = [first, first];
  for await (const chunk of chunks) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      pieces.add(chunk.subarray(start, end), 'push');
      yield pieces.take(offset);
      start = end + 1;
      offset = from + start;
    }
    pieces.add(chunk.subarray(start), 'push');
    from += chunk.length;
  }
  yield pieces.take(offset);
}

/** The lines in a file's first `size` bytes, from the one that starts at `first`. */
export function linesForward(file: FileHandle, size: number, first = 0): AsyncGenerator<Line> {
  async function* chunks(): AsyncGenerator<Buffer> {
    for (let from = first; from < size; from += CHUNK_BYTES)
      yield readChunk(file, from, Math.min(size, from + CHUNK_BYTES));
  }
  return splitLines(chunks(), first);
}

/** The same lines, last first, a chunk's worth at a time. The next chunk is read while one is parsed. */
export async function* linesBackward(file: FileHandle, size: number): AsyncGenerator<Line[]> {
  const pieces = new Pieces();
  const readUpTo = (to: number): Promise<Buffer> => readChunk(file, Math.max(0, to - CHUNK_BYTES), to);
  let next = readUpTo(size);
  try {
    for (let to = size; to > 0; to -= CHUNK_BYTES) {
      const from = Math.max(0, to - CHUNK_BYTES);
      const lines: Line[] = [];
      let chunk = await next;
      next = readUpTo(from);
      for (let cut = chunk.lastIndexOf(NEWLINE); cut >= 0; cut = chunk.lastIndexOf(NEWLINE)) {
        pieces.add(chunk.subarray(cut + 1), 'unshift');
        lines.push(pieces.take(from + cut + 1));
        chunk = chunk.subarray(0, cut);
      }
      pieces.add(chunk, 'unshift');
      yield lines;
    }
    yield [pieces.take(0)];
  } finally {
    await next.catch(() => {});
  }
}

/** The object on a file's first line; empty if there is none. */
export async function firstRecord(path: string): Promise<Record<string, unknown>> {
  const record = await withFile(path, 'r', async (file) => {
    for await (const { text = '' } of linesForward(file, (await file.stat()).size))
      if (text.trim()) return parseJson(text);
    return undefined;
  }).catch(ifMissing);
  return isObject(record) ? record : {};
}
