// A caller may send its whole history with every call. Hashing or encoding each old file again would make a turn cost
// as much as all the bytes behind it, so a large file is read whole when it is new, and later known by a sample.
import { createHash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import type { ImageContent } from '@threadkeep/sdk';
import { hashOf, mapLeaves } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';

/** A file's bytes, as they are, as base64 or as a data URL. */
export type FileData = Uint8Array | string;

/** Shorter data is hashed whole each time. */
const LARGE = 32_768;
/** In characters of base64. All are multiples of 4, so that bytes and their base64 give the same sample. */
const SAMPLE = { ends: 256, pieces: 8, piece: 32 };
/** Keys and values are hashes, so the count bounds the bytes. */
const REMEMBERED = { max: 10_000, ttl: 24 * 3_600_000 };
/** Marks a sample that two files share. Those are hashed whole each time. */
const AMBIGUOUS = '';

const digestsBySample = new LRUCache<string, string>(REMEMBERED);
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

const sha256 = (text: string): string => createHash('sha256').update(text).digest('base64');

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

function digestOf(data: FileData): string {
  if (lengthOf(data) < LARGE) return sha256(base64Of(data));
  const sample = sampleOf(data);
  const known = digestsBySample.get(sample);
  if (known) return known;
  const digest = sha256(base64Of(data));
  if (known !== AMBIGUOUS) digestsBySample.set(sample, digest);
  return digest;
}

/**
 * Reads the files in a caller's new messages whole. True if one has the sample of another file, so that what was
 * read of the messages before may be wrong.
 */
export function findLookalikes(messages: unknown): boolean {
  let isFound = false;
  mapLeaves(messages, (leaf) => {
    if (!isLarge(leaf) || digestOf(leaf) === sha256(base64Of(leaf))) return;
    digestsBySample.set(sampleOf(leaf), AMBIGUOUS);
    isFound = true;
  });
  return isFound;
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
export const imageDigest = (block: ImageContent): string => digestOf(unencoded.get(block) ?? block.data);
