import { Decompress } from 'fzstd';
import xxhash from 'xxhash-wasm';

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
export async function* unpack(
  chunks: AsyncIterable<Uint8Array> | Uint8Array[],
  maxBytes: number,
): AsyncGenerator<Buffer> {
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
