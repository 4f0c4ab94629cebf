import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { type ImageContent, messageOf } from '@threadkeep/sdk';
import { sliceText } from '@threadkeep/transcript';
import { retry, withDeadline } from '@threadkeep/util';
import type { Account } from './account.js';
import type { Attachment, FileLocation } from './platform.js';
import { framed, named } from './quotes.js';

const MAX_REDIRECTS = 3;
const TRIES = 3;

/** Why a file is of no use. The model is told, so it holds no address. */
class Unusable extends Error {}

interface Bounds {
  fileOrigins: readonly string[];
  maxBytes: number;
  signal: AbortSignal;
}

/** Each address is checked, since a sender may have chosen it, and the headers carry a token. */
async function fetchWithin({ url, headers }: FileLocation, { fileOrigins, signal }: Bounds): Promise<Response> {
  let address = new URL(url);
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const { origin } = address;
    if (!fileOrigins.some((allowed) => new URL(allowed).origin === origin))
      throw new Unusable('it is stored elsewhere');
    const response = await fetch(address, { headers, signal, redirect: 'manual' });
    if (response.ok) return response;
    await response.body?.cancel();
    const location = response.headers.get('location');
    if (!location) throw new Error(`The download failed with HTTP ${response.status}.`);
    address = new URL(location, address);
  }
  throw new Unusable('it is stored elsewhere');
}

async function fetchBytes(attachment: Attachment, location: FileLocation, bounds: Bounds): Promise<Buffer> {
  const response = await fetchWithin(location, bounds);
  const isPage = response.headers.get('content-type')?.startsWith('text/html');
  // A token that may not read files gets a sign-in page, with the status 200.
  if (isPage && !/html?$/i.test(`${attachment.mimeType}`) && !/\.html?$/i.test(attachment.name ?? '')) {
    await response.body?.cancel();
    throw new Unusable('the bot may not read it');
  }
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > bounds.maxBytes) throw new Unusable('it is too large');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** A file's bytes, from the platform's own hosts, and never more than `maxBytes` of them. */
async function download(
  attachment: Attachment,
  locate: NonNullable<Attachment['locate']>,
  bounds: Bounds,
): Promise<Buffer> {
  if ((attachment.size ?? 1) > bounds.maxBytes) throw new Unusable('it is too large');
  return retry(async () => fetchBytes(attachment, await locate(), bounds), {
    firstMs: 200,
    longestMs: 1000,
    signal: bounds.signal,
    shouldRetry: (error, failures) => failures < TRIES && !(error instanceof Unusable),
  });
}

const HEAP_MB = 256;

// As source text, so that it needs no file of its own in a bundle. unpdf is pinned, since later versions need Node 22.
const READER = `
  const { parentPort, workerData: { library, bytes, chars } } = require('node:worker_threads');
  import(library).then(async ({ getDocumentProxy }) => {
    const pdf = await getDocumentProxy(bytes, { verbosity: 0, isEvalSupported: false });
    let text = '';
    for (let page = 1; page <= pdf.numPages && text.length <= chars; page++) {
      const { items } = await (await pdf.getPage(page)).getTextContent();
      text += items.map(({ str = '', hasEOL }) => str + (hasEOL ? '\\n' : '')).join('') + '\\n\\n';
    }
    parentPort.postMessage(text.trim());
  });`;

/** The text of a PDF's first pages, until it is past `chars`. A thread of its own keeps a hostile file from stalling the gateway. */
async function pdfText(bytes: Buffer, chars: number, signal: AbortSignal): Promise<string> {
  const workerData = { library: import.meta.resolve('unpdf'), bytes: new Uint8Array(bytes), chars };
  const resourceLimits = { maxOldGenerationSizeMb: HEAP_MB };
  const worker = new Worker(READER, { eval: true, execArgv: [], workerData, resourceLimits });
  const [text] = (await once(worker, 'message', { signal })
    .catch(() => Promise.reject(new Unusable('it is damaged, locked or too complex')))
    .finally(() => worker.on('error', () => {}).terminate())) as [string];
  if (!text) throw new Unusable('it has only pictures');
  return text;
}

const LIMITS = { files: 10, megabytes: 50, documentChars: 100_000, ms: 20_000 };
const IMAGE = /^image\/(png|jpeg|gif|webp)\b/i;
const TEXT = /^text\/|^application\/(.+\+)?(json|x-ndjson|xml|x-yaml|yaml|toml|javascript|x-sh|sql)\b/i;
/** Platforms call what they do not know `application/octet-stream`. */
const TEXT_NAME =
  /\.(txt|md|csv|tsv|log|jsonl?|ya?ml|toml|ini|xml|html?|css|sql|sh|[cm]?[jt]sx?|py|rb|go|rs|java|kt|cs|cpp|[ch]|diff|patch)$/i;

/** What the model gets of a message's attachments. */
interface Opened {
  images: ImageContent[];
  /** One for each attachment, with its text if it has any. */
  notes: string[];
}

function formatOf({ mimeType = '', name = '' }: Attachment): 'image' | 'pdf' | 'text' | undefined {
  if (IMAGE.test(mimeType)) return 'image';
  if (mimeType === 'application/pdf' || /\.pdf$/i.test(name)) return 'pdf';
  return TEXT.test(mimeType) || TEXT_NAME.test(name) ? 'text' : undefined;
}

function plainText(bytes: Buffer): string {
  const text = new TextDecoder().decode(bytes);
  if (text.includes('\0')) throw new Unusable('it is not UTF-8 text');
  return text;
}

function describeDocument(what: string, text: string): string {
  const start = sliceText(text, 0, LIMITS.documentChars);
  return framed(start === text ? `${what}.` : `${what}. Only its first ${start.length} characters follow.`, start);
}

/** Downloads what a model can use. Whatever goes wrong with a file, the model is told of it, and the message goes on. */
export async function openAttachments(
  account: Account,
  attachments: readonly Attachment[],
  stop: AbortSignal,
): Promise<Opened> {
  const opened: Opened = { images: [], notes: [] };
  const ends = performance.now() + LIMITS.ms;
  let maxBytes = Math.min(account.settings.mediaMaxMb, LIMITS.megabytes) * 2 ** 20;
  const inTime = <Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result> =>
    withDeadline({ ms: Math.max(1, Math.round(ends - performance.now())), what: 'Opening it', signal: stop }, work);

  async function open(attachment: Attachment, what: string, index: number): Promise<string> {
    const format = formatOf(attachment);
    const platform = await account.platform();
    const { ref } = attachment;
    const locate = attachment.locate?.bind(attachment) ?? (ref ? platform.locate?.bind(platform, ref) : undefined);
    if (!format || !locate) return `[${what}, which you cannot open.]`;
    if (index >= LIMITS.files) throw new Unusable('there are too many');
    const { fileOrigins = [] } = platform;
    const bytes = await inTime((signal) => download(attachment, locate, { fileOrigins, maxBytes, signal }));
    maxBytes -= bytes.length;
    if (format === 'text') return describeDocument(what, plainText(bytes));
    if (format === 'pdf')
      return describeDocument(what, await inTime((signal) => pdfText(bytes, LIMITS.documentChars, signal)));
    opened.images.push({ type: 'image', data: bytes.toString('base64'), mimeType: attachment.mimeType ?? '' });
    return `[${what}.]`;
  }

  for (const [index, attachment] of attachments.entries()) {
    const { kind, name } = attachment;
    const what = `Attached: ${kind}${name ? ` ${named(name)}` : ''}`;
    try {
      opened.notes.push(await open(attachment, what, index));
    } catch (error) {
      // Unacknowledged, the message comes again after the restart, and its file can be fetched then.
      stop.throwIfAborted();
      account.api.log.info(`A file was not opened. ${account.describe(error)}`);
      opened.notes.push(
        `[${what}, which you cannot open: ${error instanceof Unusable ? messageOf(error) : 'its download failed'}.]`,
      );
    }
  }
  return opened;
}
