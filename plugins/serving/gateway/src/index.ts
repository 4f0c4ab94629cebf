import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { definePlugin, messageOf, type Plugin, ThreadkeepError, VERSION, z } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { Clients, publishChange } from './clients.js';
import type { Hub } from './connection.js';
import type { Metrics } from './metrics.js';
import { announce, refuseSecondGateway, storedToken } from './presence.js';
import { healthRoutes, pageRoutes } from './routes.js';
import { registerRuns } from './runs.js';
import { config, hostOf, options, POLICY, restrictions } from './settings.js';
import { webhookRoutes } from './webhooks.js';

export type { Frame } from './clients.js';
export { findGateway, type Presence, refuseSecondGateway, tokenPath } from './presence.js';

/** Serves the registered methods over a WebSocket in OpenClaw's protocol, and the registered routes over HTTP. */
export const gateway: Plugin = definePlugin({
  name: 'gateway',
  ...BUNDLED,
  restrictions,
  requires: ['inbox'],
  uses: ['storage', 'models'],
  config,
  options,
  setup(api) {
    const settings = api.config.gateway;
    const clients = new Clients();
    const startedAt = Date.now();

    let metrics: Metrics | undefined;
    let served: Hub | undefined;

    const routes = [
      ...pageRoutes(settings.controlUi.enabled ? api.options.consoleDir : undefined),
      ...healthRoutes(api, () => served?.isDraining ?? true),
      ...webhookRoutes(api, api.config.hooks),
    ];
    for (const route of routes) api.registerHttpRoute(route);
    api.registerHttpRoute({
      method: 'GET',
      path: '/metrics',
      handle(_request, response) {
        if (metrics) response.setHeader('content-type', metrics.contentType);
        return metrics?.text();
      },
    });
    registerRuns(api, clients);
    api.registerMethod({
      name: 'health',
      description: 'Whether the gateway runs, and how busy it is.',
      readOnly: true,
      params: z.object({}),
      async run() {
        const inbox = await api.use('inbox').health();
        return {
          ok: true,
          ts: api.clock.now(),
          version: VERSION,
          pid: process.pid,
          uptimeMs: Date.now() - startedAt,
          inboxDepth: inbox.waiting,
          inbox,
          plugins: { loaded: api.plugins().map(({ name }) => name) },
        };
      },
    });
    api.on('afterTurn', (_turn, outcome) => metrics?.turnEnded(outcome));
    api.on('event', (event) => {
      metrics?.happened(event);
      return publishChange(api, clients, event);
    });

    const closers: (() => Promise<unknown>)[] = [];
    api.onDispose(async () => {
      // Connections stay until here, so that clients hear the end of the turns that were draining.
      // An address file that cannot be removed must not keep the server open.
      for (const close of closers)
        await close().catch((error: unknown) => api.log.error(`Closing the gateway failed: ${messageOf(error)}`));
    });

    api.onServe(async () => {
      const { stateDir } = api;
      await refuseSecondGateway(stateDir);
      const token = settings.auth.token ?? (await storedToken(stateDir));
      const hub = {
        host: api,
        clients,
        token,
        allowedOrigins: settings.controlUi.allowedOrigins,
        startedAt,
        isDraining: false,
      };
      served = hub;
      const { createHttpServer, createMetrics } = await import('./server.js');
      metrics ??= createMetrics(api, clients);
      const { server, close } = createHttpServer(hub);
      closers.push(close);

      const host = hostOf(settings);
      await once(server.listen({ host, port: settings.port }), 'listening').catch((error: unknown) => {
        throw new ThreadkeepError(
          'LISTEN_FAILED',
          `${messageOf(error)}. Choose another port with --port or gateway.port.`,
        );
      });
      const reachable = host === '0.0.0.0' ? '127.0.0.1' : host.includes(':') ? `[${host}]` : host;
      const withdraw = await announce(stateDir, {
        pid: process.pid,
        configPath: api.options.configPath,
        url: `ws://${reachable}:${(server.address() as AddressInfo).port}`,
        token,
      });
      const tick = setInterval(() => clients.broadcast('tick', { ts: api.clock.now() }), POLICY.tickIntervalMs);

      return async (reason) => {
        hub.isDraining = true;
        clearInterval(tick);
        clients.broadcast('shutdown', { reason });
        if (reason === 'close') return closers.unshift(withdraw);
        server.close();
        return withdraw();
      };
    });
  },
});
