// A transcript holds a file as a line of text that names it, with what is known of it. pi reads that as plain text.
import type { FileContent, ImageContent } from '@threadkeep/sdk';
import { LRUCache } from 'lru-cache';
import { base64Of, type FileData, headOf, lengthOf } from './file-data.js';

/** Providers charge from about 250 to 3,000 tokens for a page. The first usage that covers a file corrects the guess. */
const TOKENS = { perPage: 800, linked: 1000, least: 100, mostByBytes: 20_000 };
const BYTES_PER_TOKEN = { text: 4, other: 100 };

/** The parameters with which storage services sign a link: S3, Google Cloud, CloudFront, Azure, Discord and others. */
const SIGNING =
  /^(x-(amz|goog|oss|cos)-.+|.*(signature|token|hmac|accesskeyid|accessid)|expires(_?at)?|exp|sign?|jwt|auth_?key|policy|key-pair-id|s[veptr]|spr|sk\w+|ex|is|hm)$/i;
/** Short names such as `se` and `is` count only in a link that has one of these. */
const SIGNED = /[?&]([\w-]*(signature|token|hmac)|sign?|jwt|auth_?key|hm)=/i;

/** Each call reads the whole history, so a PDF's pages are counted once, under its hash. */
const pageCounts = new LRUCache<string, number>({ max: 10_000, ttl: 3_600_000 });

/** A link without its signature. Apps sign a link anew for each request, and it is still the same file. */
export function unsignedLink(link: string): string {
  const start = link.indexOf('?');
  if (start < 0 || !SIGNED.test(link)) return link;
  const parameters = link.slice(start + 1).split('&');
  const kept = parameters.filter((parameter) => !SIGNING.test(parameter.split('=')[0] ?? ''));
  return link.slice(0, start) + (kept.length > 0 ? `?${kept.join('&')}` : '');
}

/** 0 if it is no PDF, or keeps its pages in compressed streams. */
function countPages(data: FileData): number {
  if (!base64Of(data, 0, 8).startsWith('JVBER')) return 0;
  const source = Buffer.from(base64Of(data), 'base64').toString('latin1');
  return source.match(/\/Type\s*\/Page\b/g)?.length ?? 0;
}

/** A file as a format finds it in a message. It has either data or, unless the provider keeps it, a link. */
export interface FoundFile {
  /** Words that tell it from other files. Stored messages are recognised by them, so they must never change. */
  names: readonly (string | undefined)[];
  mediaType?: string;
  /** Its bytes, and a hash that changes whenever they do. */
  data?: { source: FileData; hash: string };
  /** Without its signature. */
  link?: string;
}

/** The block for any file but an image with its data. It never holds the file's bytes. */
export function fileBlock({ names, mediaType, data, link }: FoundFile): FileContent {
  const text = `[File: ${names.filter(Boolean).join(', ')}]`;
  if (!data) return { type: 'text', text, file: { ...(link && { link }), tokens: TOKENS.linked } };
  const [, type = mediaType] = /^data:([^;,]*)/.exec(headOf(data.source)) ?? [];
  const bytes = Math.floor(lengthOf(data.source) * 0.75);
  const pages = pageCounts.get(data.hash) ?? countPages(data.source);
  pageCounts.set(data.hash, pages);
  if (pages > 0) return { type: 'text', text, file: { bytes, pages, tokens: pages * TOKENS.perPage } };
  const tokens = type?.startsWith('text/')
    ? bytes / BYTES_PER_TOKEN.text
    : Math.min(bytes / BYTES_PER_TOKEN.other, TOKENS.mostByBytes);
  return { type: 'text', text, file: { bytes, tokens: Math.max(TOKENS.least, Math.ceil(tokens)) } };
}

/** A name that tells only the kind of file. Some APIs take no file without one. */
export const plainFileName = (name: unknown): string => `file${/\.\w{1,5}$/.exec(String(name))?.[0] ?? ''}`;

/** The image in a `data:` URL, if it holds one. */
export function inlineImage(url: string): ImageContent | undefined {
  const [head, mimeType] = /^data:(image\/[\w.+-]+);base64,/.exec(url) ?? [];
  return head && mimeType ? { type: 'image', data: url.slice(head.length), mimeType } : undefined;
}

/** One transparent pixel. A computer call takes no result but a screenshot. */
export const BLANK_SCREEN =
  'data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAAC0lEQVR4nGNgAAIAAAUAAXpeqz8AAAAASUVORK5CYII=';
