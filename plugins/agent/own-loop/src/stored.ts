import { isDeepStrictEqual } from 'node:util';
import { base64Of, headOf } from '@threadkeep/formats';
import type { ImageContent, Message, MessageFormat, ModelMessage } from '@threadkeep/sdk';
import { imagesOf, toModelMessage } from '@threadkeep/transcript';
import { isObject, mapLeaves } from '@threadkeep/util';
import type { Item } from './items.js';

/** A message with the caller's own form of it, where pi's format cannot hold all of that. */
type Stored = Message & { native?: { format: string; messages: unknown } };

const BYTES = '$threadkeep.bytes';
const ADDRESS = '$threadkeep.url';
const IMAGE = '$threadkeep.image';

/** Stands in the caller's form for an image whose data is in the message's content, so that it is stored once. */
interface ImageReference {
  /** Among the message's images. */
  index: number;
  /** Of its base64. */
  length: number;
  /** What the caller had before the base64, as in a data URL. Absent if it gave bytes. */
  head?: string;
}

/** Decoding or joining makes a copy of a file, which every later call would otherwise make again. */
const restored = new WeakMap<object, unknown>();

const decoded = (base64: string): Uint8Array => new Uint8Array(Buffer.from(base64, 'base64'));

function toJson(value: unknown, images: readonly ImageContent[] = []): unknown {
  const marked = mapLeaves(value, (leaf) => {
    if (leaf instanceof URL) return { [ADDRESS]: leaf.href };
    const isBytes = leaf instanceof Uint8Array;
    if (!isBytes && typeof leaf !== 'string') return leaf;
    const base64 = base64Of(leaf);
    const index = images.findIndex(({ data }) => data === base64 && data !== '');
    if (index < 0) return isBytes ? { [BYTES]: base64 } : leaf;
    return { [IMAGE]: { index, length: base64.length, ...(!isBytes && { head: headOf(leaf) }) } };
  });
  return JSON.parse(JSON.stringify(marked));
}

function restoreImage(image: ImageContent, { head }: ImageReference): unknown {
  if (head === undefined) return decoded(image.data);
  const url = head + image.data;
  // The same text, but now a part of the URL, so that memory holds it once.
  Reflect.set(image, 'data', url.slice(head.length));
  return url;
}

/** @param onMissing Called for an image that the message no longer has. */
function fromJson(value: unknown, images: readonly ImageContent[], onMissing: () => void): unknown {
  if (Array.isArray(value)) return value.map((each) => fromJson(each, images, onMissing));
  if (!isObject(value)) return value;
  const { [BYTES]: bytes, [ADDRESS]: address, [IMAGE]: marker } = value;
  if (typeof address === 'string' && URL.canParse(address)) return new URL(address);
  if (typeof bytes === 'string' && !restored.has(value)) restored.set(value, decoded(bytes));
  if (isObject(marker)) {
    const reference = marker as unknown as ImageReference;
    const image = images[reference.index];
    if (!image || image.data.length !== reference.length) return onMissing();
    if (!restored.has(value)) restored.set(value, restoreImage(image, reference));
  }
  if (restored.has(value)) return restored.get(value);
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, fromJson(each, images, onMissing)]));
}

/** The message to store. It shares no object with the caller, who may change its own. */
export function toStored<Native>(
  format: MessageFormat<Native>,
  { message, native }: Item<Native>,
  timestamp: number,
): ModelMessage {
  const images = imagesOf(message);
  const messages = toJson(native, images);
  // Writing a message anew copies its images into data URLs, so one with images always keeps the caller's form.
  const isPlain = images.length === 0 && isDeepStrictEqual(messages, toJson(format.write(message)));
  return {
    ...(toJson(message) as ModelMessage),
    timestamp,
    ...(!isPlain && { native: { format: format.id, messages } }),
  };
}

/** A message in the caller's format, by its content alone. */
export function written<Native>(format: MessageFormat<Native>, message: Message): Native[] {
  const shown = toModelMessage(message);
  return shown ? format.write(shown) : [];
}

/** A stored message as the caller gave it, unless an edit has replaced its images since. */
export function toNative<Native>(format: MessageFormat<Native>, message: Stored): Native[] {
  if (!message.native || ![format.id, ...(format.alsoReads ?? [])].includes(message.native.format))
    return written(format, message);
  let isWhole = true;
  const native = fromJson(message.native.messages, imagesOf(message), () => (isWhole = false));
  return isWhole ? (native as Native[]) : written(format, message);
}
