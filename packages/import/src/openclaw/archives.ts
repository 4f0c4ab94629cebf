import { createHash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import { type Line, splitLines } from '@threadkeep/storage-jsonl';
import { fieldsOf } from '@threadkeep/util';
import { type Fields, parseFields } from './fields.js';
import { unpack } from './zstd.js';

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

/** The first of an archive's copies that has this hash. The frames of archives have no checksum of their own. */
export async function intactCopy(
  sha256: unknown,
  copies: (() => Promise<Bytes | undefined> | Bytes | undefined)[],
): Promise<Bytes> {
  let why = 'its archive is missing';
  for (const find of copies) {
    const bytes = await find();
    if (bytes === undefined) continue;
    const hash = createHash('sha256');
    for await (const chunk of chunksOf(bytes)) hash.update(chunk);
    if (hash.digest('hex') === sha256) return bytes;
    why = 'its archive does not have the recorded SHA-256';
  }
  throw new Error(why);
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
