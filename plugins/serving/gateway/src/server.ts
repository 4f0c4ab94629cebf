import websocket from '@fastify/websocket';
import { ThreadkeepError } from '@threadkeep/sdk';
import Fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import { bearerOf, isOwnOrigin, isToken } from './access.js';
import { type Hub, serveSocket } from './connection.js';
import { ENDPOINT_PREFIX, errorBody } from './endpoint/shape.js';
import { describeError } from './errors.js';
import { inboxHealth, type Metrics } from './metrics.js';
import { sendPageFile } from './page.js';
import { POLICY, type Settings } from './settings.js';
import { agentHook, wakeHook } from './webhooks.js';

export { createMetrics } from './metrics.js';

const MAX_BODY_BYTES = 1_048_576;
const MAX_CONNECTIONS = 4096;
/** They hold no data, and load under any host name, so that the page can say why it cannot connect. */
const PAGE_ASSETS = ['console.js', 'console.css'] as const;

const refuse = (reply: FastifyReply, status: number, error: string): FastifyReply =>
  reply
    .code(status)
    .send(reply.request.url.startsWith(ENDPOINT_PREFIX) ? errorBody(status, error) : { ok: false, error });

/** The HTTP routes and the WebSocket endpoint. */
export async function createServer(
  hub: Hub,
  { gateway, hooks, 'gateway.http.endpoints.chatCompletions.enabled': hasChatApi = true }: Settings,
  metrics: Metrics,
  consoleDir: string | undefined,
): Promise<FastifyInstance> {
  const app = Fastify({
    bodyLimit: MAX_BODY_BYTES,
    forceCloseConnections: true,
    frameworkErrors: ({ statusCode = 400, message }, _request, reply) =>
      void refuse(reply as FastifyReply, statusCode, message),
  });
  app.server.maxConnections = MAX_CONNECTIONS;
  // The default answers an oversized frame by dropping the connection, before its reason has gone out.
  await app.register(websocket, { options: { maxPayload: POLICY.maxPayload }, errorHandler: () => {} });

  app.addHook('onRequest', async ({ headers, url }, reply) =>
    PAGE_ASSETS.some((name) => url === `/${name}`) || isOwnOrigin(headers, gateway.controlUi.allowedOrigins)
      ? undefined
      : refuse(reply, 403, 'origin not allowed; add it to gateway.controlUi.allowedOrigins'),
  );
  app.setErrorHandler((cause: Error & { statusCode?: number }, _request, reply) => {
    if (cause.statusCode) return refuse(reply, cause.statusCode, cause.message);
    const { code, message } = describeError(cause, hub.host);
    return refuse(reply, code === 'UNAVAILABLE' ? 503 : 400, message);
  });
  const needing =
    (...tokens: (string | undefined)[]) =>
    async ({ headers }: FastifyRequest, reply: FastifyReply): Promise<FastifyReply | undefined> =>
      tokens.some((token) => isToken(bearerOf(headers), token))
        ? undefined
        : refuse(reply, 401, 'unauthorized: send the token as "Authorization: Bearer <token>"');

  app.route({
    method: 'GET',
    url: '/',
    wsHandler: (socket) => serveSocket(socket, hub),
    handler: (_request, reply) => sendPageFile(reply, consoleDir, 'index.html'),
  });
  for (const name of PAGE_ASSETS) app.get(`/${name}`, (_request, reply) => sendPageFile(reply, consoleDir, name));
  for (const path of ['/healthz', '/health']) app.get(path, () => ({ ok: true }));
  for (const path of ['/readyz', '/ready'])
    app.get(path, async (_request, reply) => {
      const { isStorageFailing = true, ...counts } = (await inboxHealth(hub.host)) ?? {};
      // A failing model or channel leaves it ready: what it accepts meanwhile waits, and is answered.
      const ready = !hub.isDraining && !isStorageFailing;
      return reply.code(ready ? 200 : 503).send({ ready, storage: isStorageFailing ? 'failing' : 'ok', ...counts });
    });
  app.get('/metrics', { onRequest: needing(hub.token) }, async (_request, reply) =>
    reply.type(metrics.contentType).send(await metrics.text()),
  );

  for (const [path, run] of hooks.enabled
    ? ([
        ['/hooks/agent', agentHook],
        ['/hooks/wake', wakeHook],
      ] as const)
    : []) {
    app.post(
      path,
      { onRequest: needing(hub.token, hooks.token), bodyLimit: hooks.maxBodyBytes },
      ({ body, headers }) => {
        if (hub.isDraining) throw new ThreadkeepError('CLOSED', 'The gateway is shutting down.');
        return run(hub.host, {
          body,
          idempotencyKey: headers['idempotency-key']?.toString().slice(0, 256),
          isOwner: isToken(bearerOf(headers), hub.token),
        });
      },
    );
  }

  if (gateway.endpoint.enabled && hasChatApi) {
    await app.register(async (scope) => {
      // The endpoint reads its bodies itself, under limits of its own.
      scope.removeAllContentTypeParsers();
      scope.addContentTypeParser('*', (_request, _body, done) => done(null));
      const onRequest = needing(hub.token, gateway.endpoint.token);
      scope.all(`${ENDPOINT_PREFIX}*`, { onRequest }, async ({ raw, headers }, reply) => {
        const { Endpoint } = await import('./endpoint/endpoint.js');
        hub.endpoint ??= new Endpoint(hub, gateway.endpoint);
        await hub.endpoint.serve(raw, reply.hijack().raw, isToken(bearerOf(headers), hub.token));
      });
    });
  }
  return app;
}
