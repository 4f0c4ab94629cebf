// Serves the registered HTTP routes: checks access, reads the body, and turns failures into responses.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { addAbortSignal, Duplex, type Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { JsonScan } from '@threadkeep/formats/wire';
import {
  type Host,
  HttpError,
  type HttpRequest,
  type HttpRoute,
  isHttpError,
  messageOf,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { parseJson } from '@threadkeep/util';
import Fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import type { Hub } from './connection.js';
import { describeError } from './errors.js';
import { bearerOf, isOwnOrigin, isToken } from './handshake.js';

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
async function readBody(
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
    const value = parseJson(bytes.toString());
    if (value === undefined) throw new HttpError(400, 'invalid_request', 'The body is not valid JSON.');
    return value;
  }
  return { bytes, json };
}

/** Node takes no longer request head. */
const LONGEST_PARAM = 16_384;
/** How long a client that reads slowly may hold up a shutdown. */
const FLUSH_MS = 30_000;
const NO_ENDPOINT =
  'Nothing is served under /sessions/. That needs the plugin "endpoint", and gateway.endpoint.enabled.';

const foreignOrigin = (): HttpError =>
  new HttpError(403, 'origin_not_allowed', 'origin not allowed; add it to gateway.controlUi.allowedOrigins');

const shuttingDown = (): HttpError =>
  new HttpError(503, 'shutting_down', 'The gateway is shutting down. Send the request again.', { retryAfterMs: 1000 });

function checkAccess(hub: Hub, route: HttpRoute, { headers }: FastifyRequest): void {
  if (!route.allowsAnyOrigin && !isOwnOrigin(headers, hub.allowedOrigins)) throw foreignOrigin();
  if (!route.isPublic && ![hub.token, route.token].some((token) => isToken(bearerOf(headers), token)))
    throw new HttpError(401, 'invalid_api_key', 'unauthorized: send the token as "Authorization: Bearer <token>"');
}

function toHttpError(error: unknown, host: Host): HttpError {
  if (isHttpError(error) && error.status >= 200 && error.status < 600) return error;
  const { code, message, details } = describeError(error, host);
  // A bug's message is for the log: the route may be public.
  if (details.code === 'INTERNAL') return new HttpError(503, 'internal_error', 'The request failed; see the log.');
  return new HttpError(code === 'UNAVAILABLE' ? 503 : 400, details.code.toLowerCase(), message);
}

function refuse(host: Host, reply: FastifyReply, thrown: unknown, route: HttpRoute | undefined): void {
  const error = toHttpError(thrown, host);
  if (reply.raw.writableEnded) return;
  // A response that has begun can show a failure only by breaking off.
  if (reply.raw.headersSent) return void reply.hijack().raw.destroy();
  if (error.retryAfterMs) reply.header('retry-after', Math.ceil(error.retryAfterMs / 1000));
  let body: string | undefined;
  try {
    body = JSON.stringify(route?.errorBody?.(error));
  } catch (bug) {
    host.log.error(`A route's errorBody failed: ${messageOf(bug)}`);
  }
  reply
    .removeHeader('content-encoding')
    .code(error.status)
    .type('application/json')
    .send(body ?? { ok: false, error: error.message });
}

/** Node throws or emits an error at a late or malformed write. From a route's callback or pipe, that would end the process. */
function containMisuse(host: Host, response: ServerResponse): void {
  function breakOff(error: unknown): ServerResponse {
    host.log.error(`A route misused its response: ${messageOf(error)}`);
    return response.writableEnded ? response : response.destroy();
  }
  response.on('error', breakOff);
  for (const name of [
    'setHeader',
    'setHeaders',
    'appendHeader',
    'removeHeader',
    'writeHead',
    'write',
    'end',
  ] as const) {
    const method = response[name];
    Reflect.set(response, name, (...args: unknown[]): unknown => {
      try {
        return Reflect.apply(method, response, args);
      } catch (error) {
        return breakOff(error);
      }
    });
  }
}

/** Runs a route, and waits for each stream that it pipes or returns. Resolves to what is left to send. */
async function runRoute(host: Host, route: HttpRoute, request: HttpRequest, reply: FastifyReply): Promise<unknown> {
  const response = reply.raw;
  const pipes: Promise<void>[] = [];
  containMisuse(host, response);
  response.on('pipe', (source: Readable) => {
    const fail = (error: unknown): void => (response.destroyed ? undefined : refuse(host, reply, error, route));
    pipes.push(finished(addAbortSignal(request.signal, source), { writable: false }).catch(fail));
  });
  const result = await route.handle(request, response);
  const isStream = Symbol.asyncIterator in Object(result);
  if (isStream) Duplex.from(result as Readable).pipe(response);
  for (const pipe of pipes) await pipe;
  // An arrow function may return what `pipe`, `writeHead` or `write` gave it.
  if (isStream || result === response || (response.headersSent && typeof result === 'boolean')) return undefined;
  if (result instanceof Blob || result instanceof ArrayBuffer) return new Response(result);
  if (!(result instanceof Response) || result.type === 'default') return result;
  // `fetch` has decoded this body, and left the headers of the encoded one.
  const headers = [...result.headers].filter(([name]) => !/^(content|transfer)-(encoding|length)$/.test(name));
  return new Response(result.body, { status: result.status, headers });
}

/** Makes a shutdown or a reload wait until the response has gone out. */
function holdShutdown(host: Host, response: ServerResponse, answered: Promise<unknown>, call: AbortController): void {
  host.background('An HTTP request', async (halted) => {
    const onHalt = (): void => call.abort(new ThreadkeepError('CLOSED', 'The gateway is shutting down.'));
    if (halted.aborted) onHalt();
    halted.addEventListener('abort', onHalt);
    await answered.catch(() => {});
    const slow = setTimeout(() => response.destroy(), FLUSH_MS);
    await finished(response, { signal: halted }).catch(() => {});
    clearTimeout(slow);
  });
}

async function serve(hub: Hub, route: HttpRoute, request: FastifyRequest, reply: FastifyReply): Promise<void> {
  const { headers, url } = request;
  const response = reply.raw;
  const call = new AbortController();
  response.once('close', () => call.abort(new ThreadkeepError('CANCELLED', 'The client has gone.')));
  checkAccess(hub, route, request);
  const body = await readBody(route, request.raw, response);
  const mayChange = route.method !== 'GET';
  if (mayChange && hub.isDraining) throw shuttingDown();

  const given = {
    ...body,
    url,
    headers,
    params: request.params as Record<string, string>,
    query: new URLSearchParams(/\?.*/.exec(url)?.[0]),
    isOwner: isToken(bearerOf(headers), hub.token),
    signal: call.signal,
  };
  const answered = runRoute(hub.host, route, given, reply);
  if (mayChange) holdShutdown(hub.host, response, answered, call);
  const result = await answered;
  const isRaw = typeof result === 'string' || result instanceof Uint8Array;
  if (response.headersSent) reply.hijack().raw.end(isRaw ? result : JSON.stringify(result));
  else await reply.send(result);
}

/** Fastify's routing over one fixed list of routes. */
export async function createRouter(hub: Hub, routes: readonly HttpRoute[]): Promise<FastifyInstance> {
  /** The route whose clients most likely asked for an unknown path, and expect its shape of errors. */
  const nearest = (url: string): HttpRoute | undefined =>
    routes.find(({ path, errorBody }) => errorBody && url.startsWith(path.replace(/[:*].*/, '')));

  const app = Fastify({
    routerOptions: { ignoreTrailingSlash: true, maxParamLength: LONGEST_PARAM },
    frameworkErrors: ({ statusCode = 400, message }, { url }, reply) =>
      refuse(hub.host, reply as FastifyReply, new HttpError(statusCode, 'invalid_request', message), nearest(url)),
  });
  // A body is read only once its route has checked the token.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', (_request, _body, done) => done(null));

  for (const route of routes) {
    app.route({
      method: route.method,
      url: route.path,
      handler: (request, reply) => serve(hub, route, request, reply),
      errorHandler(error, _request, reply) {
        const { statusCode, message } = error;
        const isFastifys = statusCode && String(error.code).startsWith('FST_');
        const refusal = isFastifys ? new HttpError(statusCode, 'invalid_request', message) : error;
        refuse(hub.host, reply, refusal, route);
      },
    });
  }

  app.setNotFoundHandler(({ url, headers }, reply) => {
    const near = nearest(url);
    // The console learns from this why its socket was refused.
    if (!isOwnOrigin(headers, hub.allowedOrigins)) return refuse(hub.host, reply, foreignOrigin(), near);
    const methods = [...new Set(routes.map(({ method }) => method))];
    const allowed = methods.filter((method) => app.findRoute({ method, url })).join(', ');
    if (allowed)
      return refuse(
        hub.host,
        reply.header('allow', allowed),
        new HttpError(405, 'method_not_allowed', `Use ${allowed}.`),
        near,
      );
    const lacksEndpoint = !near && url.startsWith('/sessions/');
    const message = lacksEndpoint ? NO_ENDPOINT : 'There is no such route. Percent-encode each name in the path.';
    return refuse(hub.host, reply, new HttpError(404, 'not_found', message), near);
  });
  await app.ready();
  return app;
}
