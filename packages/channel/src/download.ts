import { retry } from '@threadkeep/util';
import type { Attachment, FileLocation } from './platform.js';

const MAX_REDIRECTS = 3;
const TRIES = 3;

/** Why a file is of no use. The model is told, so it holds no address. */
export class Unusable extends Error {}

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

async function fetchBytes(attachment: Attachment, bounds: Bounds): Promise<Buffer> {
  const location = await attachment.locate?.();
  const response = location && (await fetchWithin(location, bounds));
  const isPage = response?.headers.get('content-type')?.startsWith('text/html');
  // A token that may not read files gets a sign-in page, with the status 200.
  if (isPage && !/html?$/i.test(`${attachment.mimeType}`) && !/\.html?$/i.test(attachment.name ?? '')) {
    await response?.body?.cancel();
    throw new Unusable('the bot may not read it');
  }
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response?.body ?? []) {
    size += chunk.length;
    if (size > bounds.maxBytes) throw new Unusable('it is too large');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** A file's bytes, from the platform's own hosts, and never more than `maxBytes` of them. */
export async function download(attachment: Attachment, bounds: Bounds): Promise<Buffer> {
  if ((attachment.size ?? 1) > bounds.maxBytes) throw new Unusable('it is too large');
  return retry(() => fetchBytes(attachment, bounds), {
    firstMs: 200,
    longestMs: 1000,
    signal: bounds.signal,
    shouldRetry: (error, failures) => failures < TRIES && !(error instanceof Unusable),
  });
}
