import type { ImageContent, ModelMessage, ModelTraits } from '@threadkeep/sdk';
import { imagesOf } from '@threadkeep/transcript';
import { memoized } from '@threadkeep/util';
import { imageSize } from 'image-size';
import { mended } from './variants.js';

const MAX_SIDE = 8000;
/** Above this many, providers lower their other limits or refuse. */
const MAX_IMAGES = 20;
const MAX_TOTAL_CHARS = 18_000_000;
const MIME_TYPES: Record<string, string> = {
  png: 'image/png',
  jpg: 'image/jpeg',
  gif: 'image/gif',
  webp: 'image/webp',
};

const inspect = memoized((image: ImageContent): { bytes: number; mimeType?: string; side: number } => {
  const data = Buffer.from(image.data, 'base64');
  try {
    const { width, height, type = '' } = imageSize(data);
    return { bytes: data.length, mimeType: MIME_TYPES[type], side: Math.max(width, height) };
  } catch {
    return { bytes: data.length, side: 0 };
  }
});

/** Puts a note in place of each image that the provider would refuse, and of the oldest when there are too many. */
export function limitImages(
  messages: readonly ModelMessage[],
  { maxImages = MAX_IMAGES, maxImageBytes }: ModelTraits,
): readonly ModelMessage[] {
  const refused = new Map<ImageContent, string>();
  let shown: ImageContent[] = [];
  for (const image of messages.flatMap(imagesOf)) {
    const { bytes, mimeType, side } = inspect(image);
    if (!mimeType) refused.set(image, 'it is not a PNG, JPEG, GIF or WebP');
    else if (bytes > maxImageBytes || side > MAX_SIDE) refused.set(image, 'it is too large');
    else shown.push(image);
    const areTooMany = shown.length > Math.min(maxImages, MAX_IMAGES);
    if (areTooMany || shown.reduce((sum, { data }) => sum + data.length, 0) > MAX_TOTAL_CHARS) {
      // Dropping an image invalidates the prompt cache, so drop the older half at once.
      const half = Math.ceil(shown.length / 2);
      for (const old of shown.slice(0, half)) refused.set(old, 'there are too many');
      shown = shown.slice(half);
    }
  }

  return messages.map((message) => {
    const images = imagesOf(message);
    if (images.every((image) => !refused.has(image) && inspect(image).mimeType === image.mimeType)) return message;
    return mended(message, `images ${images.map((image) => refused.get(image)).join()}`, () => {
      const content = (message.content as ImageContent[]).map((block) => {
        if (block.type !== 'image') return block;
        return refused.has(block)
          ? { type: 'text', text: `[An image is left out: ${refused.get(block)}.]` }
          : { ...block, mimeType: inspect(block).mimeType };
      });
      return { ...message, content } as ModelMessage;
    });
  });
}
