import type { IncomingMessage, ServerResponse } from 'node:http';
import { JsonScan } from '@threadkeep/formats/openai-chat';
import { HttpError, type HttpRequest, type HttpRoute } from '@threadkeep/sdk';

const USUAL_BODY_BYTES = 2 ** 20;
const MAX_HELD_BYTES = 256 * 2 ** 20;
const UPLOAD_MS = 120_000;

/** For each route, the size of the bodies whose requests are under way. */
const heldBytes = new WeakMap<HttpRoute, number>();

const tooLarge = (what: string): HttpError => new HttpError(413, 'request_too_large', `The body ${what}.`);

/** Leaves the connection open after a refusal, so that a client which is still sending can read it. */
function receive(request: IncomingMessage, onChunk: (chunk: Buffer) => void): Promise<void> {
  let timer: NodeJS.Timeout;
  return new Promise<void>((resolve, reject) => {
    const late = `The body did not arrive within ${UPLOAD_MS / 1000} seconds.`;
    timer = setTimeout(() => reject(new HttpError(408, 'request_timeout', late)), UPLOAD_MS);
    const cutShort = (): void => reject(new HttpError(400, 'invalid_request', 'The body was cut short.'));
    if (request.destroyed) cutShort();
    request.on('end', resolve).on('close', cutShort);
    request.on('data', (chunk: Buffer) => {
      try {
        onChunk(chunk);
      } catch (error) {
        request.removeAllListeners('data');
        reject(error as Error);
      }
    });
  }).finally(() => {
    clearTimeout(timer);
    request.removeAllListeners('data');
  });
}

/** Reads a body under the limits on its size, time and depth. Fastify's own parsers limit only the size. */
export async function readBody(
  route: HttpRoute,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<Pick<HttpRequest, 'bytes' | 'json'>> {
  const { maxBodyBytes = USUAL_BODY_BYTES } = route;
  const overSize = `is larger than ${maxBodyBytes} bytes`;
  if (Number(request.headers['content-length']) > maxBodyBytes) throw tooLarge(overSize);
  if ((request.headers['content-encoding'] ?? 'identity') !== 'identity')
    throw new HttpError(415, 'unsupported_encoding', 'Send the body uncompressed.');

  const scan = new JsonScan();
  const chunks: Buffer[] = [];
  let size = 0;
  response.once('close', () => heldBytes.set(route, (heldBytes.get(route) ?? 0) - size));
  await receive(request, (chunk) => {
    const held = (heldBytes.get(route) ?? 0) + chunk.length;
    if (size + chunk.length > maxBodyBytes) throw tooLarge(overSize);
    if (held > Math.max(MAX_HELD_BYTES, maxBodyBytes)) {
      const message = `The bodies of the requests under way fill their ${MAX_HELD_BYTES / 2 ** 20} MiB.`;
      throw new HttpError(429, 'rate_limit_exceeded', message, { retryAfterMs: 1000 });
    }
    heldBytes.set(route, held);
    size += chunk.length;
    chunks.push(chunk);
    if (!scan.excess) scan.add(chunk);
  });

  const bytes = Buffer.concat(chunks.splice(0));
  function json(): unknown {
    if (scan.excess) throw tooLarge(scan.excess);
    try {
      return JSON.parse(bytes.toString());
    } catch {
      throw new HttpError(400, 'invalid_request', 'The body is not valid JSON.');
    }
  }
  return { bytes, json };
}
