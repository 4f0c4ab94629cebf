import { createHash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import { type Line, splitLines } from '@threadkeep/storage-jsonl';
import { fieldsOf } from '@threadkeep/util';
import { Decompress } from 'fzstd';
import xxhash from 'xxhash-wasm';
import { type Fields, parseFields } from './history.js';

/** The decoder moves its whole window for each block. zstd's levels up to 19 need 8 MiB. */
const MAX_WINDOW_BYTES = 8 * 2 ** 20;
/** Four bytes can stand for 128 KiB, so this much input gives at most 32 MiB at once. */
const STEP_BYTES = 1024;
const HAS_CHECKSUM = 0b100;

const hasher = await xxhash();

/** Returns a function that takes the next bytes, or nothing at the end, and gives what they decode to. */
function decoder(maxBytes: number): (bytes?: Uint8Array) => Generator<Buffer> {
  let blocks: Buffer[] = [];
  let total = 0;
  const stream: Decompress = new Decompress((block) => {
    const frame = Reflect.get(stream, 's') as { w?: Uint8Array } | undefined;
    if ((frame?.w?.length ?? 0) > MAX_WINDOW_BYTES) throw new Error('it needs a window of more than 8 MiB');
    total += block.length;
    if (total > maxBytes) throw new Error(`it unpacks to more than ${maxBytes} bytes`);
    if (block.length > 0) blocks.push(Buffer.from(block.buffer, block.byteOffset, block.length));
  });
  return function* (bytes = new Uint8Array()) {
    let start = 0;
    do {
      stream.push(bytes.subarray(start, start + STEP_BYTES), bytes.length === 0);
      yield* blocks;
      blocks = [];
    } while ((start += STEP_BYTES) < bytes.length);
  };
}

/** Fails once more than `maxBytes` have come out. */
async function* unpack(chunks: AsyncIterable<Uint8Array> | Uint8Array[], maxBytes: number): AsyncGenerator<Buffer> {
  const decode = decoder(maxBytes);
  for await (const chunk of chunks) if (chunk.length > 0) yield* decode(chunk);
  yield* decode();
}

/** One small frame, whose checksum is verified here because the decoder skips it. */
export function unpackFrame(frame: Uint8Array, maxBytes: number): Buffer {
  const decode = decoder(maxBytes);
  const bytes = Buffer.concat([...decode(frame), ...decode()]);
  if ((frame[4] ?? 0) & HAS_CHECKSUM) {
    const stated = Buffer.from(frame.subarray(-4)).readUInt32LE();
    if (Number(BigInt.asUintN(32, hasher.h64Raw(bytes))) !== stated) throw new Error('its checksum is wrong');
  }
  return bytes;
}

/** An archive may unpack to the larger of these. Transcripts shrink by about ten. */
const UNPACKED = { bytes: 256 * 2 ** 20, ratio: 1000 };

/** A file's path, or the bytes themselves. */
export type Bytes = string | Uint8Array;

const chunksOf = (bytes: Bytes): AsyncIterable<Buffer> | Buffer[] =>
  typeof bytes === 'string' ? createReadStream(bytes) : [Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)];

export function linesOf(bytes: Bytes, isPacked: boolean): AsyncIterable<Line> {
  const size = typeof bytes === 'string' ? statSync(bytes).size : bytes.length;
  const chunks = chunksOf(bytes);
  return splitLines(isPacked ? unpack(chunks, Math.max(UNPACKED.bytes, size * UNPACKED.ratio)) : chunks);
}

/** The frames of archives have no checksum of their own, so the database records this. */
export async function sha256Of(bytes: Bytes): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of chunksOf(bytes)) hash.update(chunk);
  return hash.digest('hex');
}

/** The events of a cold archive, each with its `seq` as the offset. */
export async function* coldEvents(bytes: Bytes, { event_count: stated }: Fields): AsyncGenerator<Line> {
  let count = 0;
  for await (const { text } of linesOf(bytes, true)) {
    if (text === '') continue;
    const record = parseFields(text);
    if (record?.kind === 'header' && record.version !== 1) throw new Error('its archive is of an unknown version');
    if (record?.kind !== 'event') continue;
    const { seq, event_json: json } = fieldsOf(record.row);
    yield { offset: Number(seq), text: String(json) };
    count++;
  }
  if (count < Number(stated)) throw new Error(`its archive has ${count} of ${Number(stated)} events`);
}
