// A caller may send its whole history with every call. Hashing or encoding each old file again would make a turn cost
// as much as all the bytes behind it, so a large file is read whole when it is new, and its session then knows it by a sample.
import { createHash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import type { ImageContent } from '@threadkeep/sdk';
import { hashOf, mapLeaves, memoized } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';

/** A file's bytes, as they are, as base64 or as a data URL. */
export type FileData = Uint8Array | string;

/** Shorter data is hashed whole each time. */
const LARGE = 32_768;
/** In characters of base64. All are multiples of 4, so that bytes and their base64 give the same sample. */
const SAMPLE = { ends: 256, pieces: 8, piece: 32 };
/** Keys and values are hashes, so the count bounds the bytes. */
const REMEMBERED = { max: 10_000, ttl: 24 * 3_600_000 };
const hashesByDigests = new LRUCache<string, string>(REMEMBERED);
const unencoded = new WeakMap<ImageContent, Uint8Array>();

const isLarge = (value: unknown): value is FileData =>
  (typeof value === 'string' || value instanceof Uint8Array) && value.length >= LARGE;

const bufferOf = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** What a data URL has before its base64. Empty for other data. */
export const headOf = (data: FileData): string =>
  (typeof data === 'string' && data.startsWith('data:') && /^[^,]{0,200},/.exec(data.slice(0, 256))?.[0]) || '';

/** The length of the data's base64. */
export const lengthOf = (data: FileData): number =>
  typeof data === 'string' ? data.length - headOf(data).length : 4 * Math.ceil(data.length / 3);

/** The data's base64, or the part between two multiples of 4. */
export function base64Of(data: FileData, from = 0, to = Infinity): string {
  if (typeof data === 'string') return data.slice(headOf(data).length).slice(from, to);
  return bufferOf(data).toString('base64', from * 0.75, to * 0.75);
}

const wholeDigest = (data: FileData): string => createHash('sha256').update(base64Of(data)).digest('base64');

function sampleOf(data: FileData): string {
  const source = typeof data === 'string' ? base64Of(data) : bufferOf(data);
  const length = lengthOf(data);
  function pieceAt(place: number, size: number): string {
    const from = place - (place % 4);
    if (typeof source === 'string') return source.slice(from, from + size);
    return source.toString('base64', from * 0.75, (from + size) * 0.75);
  }
  let sample = pieceAt(0, SAMPLE.ends) + pieceAt(length - SAMPLE.ends, SAMPLE.ends);
  for (let piece = 1; piece < SAMPLE.pieces; piece++) sample += pieceAt((length * piece) / SAMPLE.pieces, SAMPLE.piece);
  return `${length} ${crc32(sample)}`;
}

/** How large files are told apart while messages are being read. Reading never waits, so no two readers meet. */
let largeDigest = wholeDigest;

const digestOf = (data: FileData): string => (lengthOf(data) < LARGE ? wholeDigest(data) : largeDigest(data));

/** Runs `read` with large files told apart by `digest`, or else by their samples alone, which lookalikes share. */
export function readingFilesBy<Result>(read: () => Result, digest: (data: FileData) => string = sampleOf): Result {
  const outer = largeDigest;
  largeDigest = digest;
  try {
    return read();
  } finally {
    largeDigest = outer;
  }
}

/** The large files of one session's history. Two of them may have one sample, so they are also known by their order. */
export class KnownFiles {
  readonly #digests = new Map<string, string[]>();

  /** @param newIn The part of the result whose files may have taken the place of known ones. Those are read whole. */
  read<Result>(read: () => Result, newIn: (result: Result) => unknown): Result {
    const met = new Map<string, string[]>();
    const result = readingFilesBy(read, (data) => {
      const sample = sampleOf(data);
      const earlier = met.get(sample) ?? [];
      const digest = this.#digests.get(sample)?.[earlier.length] ?? wholeDigest(data);
      met.set(sample, [...earlier, digest]);
      return digest;
    });
    let isMistaken = false;
    mapLeaves(newIn(result), (leaf) => {
      const wasKnown = isLarge(leaf) && this.#digests.has(sampleOf(leaf));
      if (wasKnown && !met.get(sampleOf(leaf))?.includes(wholeDigest(leaf))) isMistaken = true;
    });
    if (isMistaken) this.forget();
    else for (const [sample, digests] of met) this.#digests.set(sample, digests);
    return isMistaken ? this.read(read, newIn) : result;
  }

  forget(): void {
    this.#digests.clear();
  }
}

/**
 * `hashOf(value)` for a value with files in it, without reading those that are known.
 * @param hashed What is hashed in the value's place, if that is costly to make.
 */
export function hashWithFiles(value: unknown, hashed?: () => unknown): string {
  const digests = mapLeaves(value, (leaf) => (isLarge(leaf) ? [typeof leaf, headOf(leaf), digestOf(leaf)] : leaf));
  const key = hashOf(digests, hashed !== undefined);
  const hash = hashesByDigests.get(key) ?? hashOf(hashed ? hashed() : value);
  hashesByDigests.set(key, hash);
  return hash;
}

/** An image's block. Bytes are encoded only if its `data` is read. */
export function imageBlock(data: FileData, mimeType: string): ImageContent {
  if (typeof data === 'string') return { type: 'image', data, mimeType };
  let base64: string | undefined;
  const block: ImageContent = {
    type: 'image',
    get data() {
      return (base64 ??= base64Of(data));
    },
    mimeType,
  };
  unencoded.set(block, data);
  return block;
}

/** A short text that two images share only if they have the same bytes. */
export const imageDigest: (block: ImageContent) => string = memoized((block) =>
  digestOf(unencoded.get(block) ?? block.data),
);
