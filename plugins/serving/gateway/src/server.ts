import { createServer, type Server } from 'node:http';
import type { FastifyInstance } from 'fastify';
import { WebSocketServer } from 'ws';
import { type Hub, serveSocket } from './connection.js';
import { isOwnOrigin } from './handshake.js';
import { createRouter } from './router.js';
import { POLICY } from './settings.js';

export { createMetrics } from './metrics.js';

const GOING_AWAY = 1001;
const USE_HTTP = 'HTTP/1.1 426 Upgrade Required\r\nConnection: close\r\nContent-Length: 0\r\n\r\n';
const MAX_CONNECTIONS = 4096;
/** Longer than the minute for which load balancers keep an idle connection. */
const KEEP_ALIVE_MS = 72_000;

/** Serves the registered HTTP routes, and the WebSocket at `/`. */
export function createHttpServer(hub: Hub): { server: Server; close(this: void): Promise<void> } {
  // Fastify takes no route once it is ready. So each state of the registry gets a router, and a reload closes no connection.
  const routers = new WeakMap<object, Promise<FastifyInstance>>();
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (request, response) => {
    const routes = hub.host.registered('httpRoutes');
    const router = routers.get(routes) ?? createRouter(hub, [...routes.values()]);
    routers.set(routes, router);
    router.then((app) => app.routing(request, response)).catch(() => response.destroy());
  });
  server.maxConnections = MAX_CONNECTIONS;

  const sockets = new WebSocketServer({
    noServer: true,
    path: '/',
    maxPayload: POLICY.maxPayload,
    verifyClient: ({ req }, done) => done(isOwnOrigin(req.headers, hub.allowedOrigins), 403),
  });
  server.on('upgrade', (request, connection, head) => {
    // Codex tries a WebSocket for the Responses API first, and takes this status as the sign to use HTTP.
    if (request.url?.endsWith('/responses')) return connection.on('error', () => {}).end(USE_HTTP);
    sockets.handleUpgrade(request, connection, head, (socket) => {
      // After a bad frame, ws closes the socket itself and gives the reason.
      socket.on('error', () => {});
      serveSocket(socket, connection, hub);
    });
  });

  async function close(): Promise<void> {
    for (const socket of sockets.clients) socket.close(GOING_AWAY, 'the gateway is stopping');
    const closed = new Promise((resolve) => server.close(resolve));
    server.closeAllConnections();
    await closed;
  }
  return { server, close };
}
