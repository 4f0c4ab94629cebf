import { definePlugin, type Finding, fullKey, normalizeAgentId, type Plugin, type Route, z } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { examine, finding } from './doctor.js';
import { claimPrefix } from './names.js';
import { restrictions } from './restrictions.js';
import { Server } from './server.js';
import { config, defectOf, isEnabled, options } from './settings.js';

const ownersRoute = (agentId: string): Route => ({
  key: fullKey(normalizeAgentId(agentId), 'main'),
  chatType: 'direct',
  owner: true,
  main: true,
  ownerOnly: true,
});

/** Offers the tools of the servers in `mcp.servers`. */
export const mcp: Plugin = definePlugin({
  name: 'mcp',
  ...BUNDLED,
  restrictions,
  uses: ['toolPolicy'],
  config,
  options,
  setup(api) {
    const { 'mcp.servers': configured, 'agents.list': agents } = api.config;
    const servers: Server[] = [];
    const unused: Finding[] = [];
    const prefixes = new Set<string>();

    for (const [name, settings] of Object.entries(configured)) {
      // One that is off keeps its prefix, so that turning it off renames no other server's tools.
      const definition = { name, prefix: claimPrefix(name, prefixes), settings, ...api.options };
      const defect = defectOf(settings);
      if (!isEnabled(settings)) unused.push(finding('info', name, 'is turned off.'));
      else if (defect) unused.push(finding('error', name, `cannot be used: ${defect}.`));
      else {
        // During a reload, the registry is still that of the running plugins.
        const running = api.registered('toolSources').get(definition.prefix);
        servers.push(running instanceof Server && running.is(definition) ? running : new Server(definition, api));
      }
    }

    const releases = servers.map((server) => server.retain());
    api.onDispose(() => Promise.all(releases.map((release) => release())));
    for (const server of servers) api.registerToolSource(server);

    function routesThatMayUse(server: Server): Route[] {
      const { agents: own = [], codex } = server.definition.settings;
      const ids = agents.length > 0 ? agents.map(({ id }) => id) : ['main', ...own, ...(codex?.agents ?? [])];
      const isAllowed = (route: Route): boolean => api.find('toolPolicy')?.allowsSource?.(server.prefix, route) ?? true;
      return ids.map(ownersRoute).filter((route) => server.isOfferedTo(route) && isAllowed(route));
    }

    api.onServe(() => {
      for (const { level, message } of unused) if (level === 'error') api.log.warn(message);
      for (const server of servers) {
        const [route] = routesThatMayUse(server);
        if (route) void server.prepare(route);
      }
    });
    api.registerMethod({
      name: 'mcp.check',
      description: 'For `doctor`: the state of each MCP server. It starts those that are not running.',
      params: z.strictObject({}),
      async run() {
        const states = await Promise.all(servers.map((server) => examine(api, server, routesThatMayUse(server))));
        return { findings: [...states.flat(), ...unused] };
      },
    });
  },
});
