import type { AddressInfo } from 'node:net';
import { definePlugin, messageOf, type Plugin, ThreadkeepError, VERSION, z } from '@threadkeep/sdk';
import { BUNDLED, typeOfEvent } from '@threadkeep/util';
import { publishChange } from './changes.js';
import { Clients } from './clients.js';
import type { Hub } from './connection.js';
import type { Metrics } from './metrics.js';
import { announce, refuseSecondGateway, storedToken } from './presence.js';
import { registerRuns } from './runs.js';
import { config, hostOf, options, POLICY } from './settings.js';

export { findGateway, type Presence, refuseSecondGateway, tokenPath } from './presence.js';

const GOING_AWAY = 1001;

/** Serves the registered methods over a WebSocket in OpenClaw's protocol, and webhooks, OpenAI's chat API, health and metrics over HTTP. */
export const gateway: Plugin = definePlugin({
  name: 'gateway',
  ...BUNDLED,
  requires: ['inbox'],
  uses: ['storage', 'models', 'ownLoop'],
  config,
  options,
  setup(api) {
    const settings = api.config.gateway;
    const clients = new Clients();
    const startedAt = Date.now();

    let metrics: Metrics | undefined;
    let served: Hub | undefined;

    registerRuns(api, clients);
    api.registerMethod({
      name: 'health',
      description: 'Whether the gateway runs, and how busy it is.',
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
      if (['removed', 'erased'].includes(typeOfEvent(event))) served?.endpoint?.forget(event.sessionKey);
      return publishChange(api, clients, event);
    });

    const closers: (() => Promise<unknown>)[] = [];
    api.onDispose(async () => {
      // Connections stay until here, so that clients hear the end of the turns that were draining.
      for (const { socket } of clients) socket.close(GOING_AWAY, 'the gateway is stopping');
      // An address file that cannot be removed must not keep the server open.
      for (const close of closers)
        await close().catch((error: unknown) => api.log.error(`Closing the gateway failed: ${messageOf(error)}`));
    });

    api.onServe(async () => {
      const { stateDir } = api;
      await refuseSecondGateway(stateDir);
      const token = settings.auth.token ?? (await storedToken(stateDir));
      const hub = { host: api, clients, token, startedAt, isDraining: false };
      served = hub;
      const { createMetrics, createServer } = await import('./server.js');
      metrics ??= createMetrics(api, clients);
      const app = await createServer(
        hub,
        api.config,
        metrics,
        settings.controlUi.enabled ? api.options.consoleDir : undefined,
      );
      closers.push(() => app.close());

      const host = hostOf(settings);
      await app.listen({ host, port: settings.port }).catch((error: unknown) => {
        throw new ThreadkeepError(
          'LISTEN_FAILED',
          `${messageOf(error)}. Choose another port with --port or gateway.port.`,
        );
      });
      const reachable = host === '0.0.0.0' ? '127.0.0.1' : host.includes(':') ? `[${host}]` : host;
      const withdraw = await announce(stateDir, {
        pid: process.pid,
        configPath: api.options.configPath,
        url: `ws://${reachable}:${(app.server.address() as AddressInfo).port}`,
        token,
      });
      const tick = setInterval(() => clients.broadcast('tick', { ts: api.clock.now() }), POLICY.tickIntervalMs);

      return async (reason) => {
        hub.isDraining = true;
        clearInterval(tick);
        clients.broadcast('shutdown', { reason });
        if (reason === 'close') return closers.unshift(withdraw);
        app.server.close();
        return withdraw();
      };
    });
  },
});
