import {
  definePlugin,
  type Finding,
  fullKey,
  type Host,
  normalizeAgentId,
  type Plugin,
  type Route,
  z,
} from '@threadkeep/sdk';
import { BUNDLED, inTime } from '@threadkeep/util';
import { claimPrefix } from './names.js';
import { Server } from './server.js';
import { config, defectOf, isEnabled, options, restrictions } from './settings.js';

/** Less than `doctor` gives a plugin, so that one slow server does not hide the others. */
const CHECK_MS = 20_000;

const finding = (level: Finding['level'], name: string, state: string): Finding => ({
  level,
  message: `MCP server "${name}" ${state}`,
});

/** @param routes The main sessions that may use the server. */
async function examine(host: Host, server: Server, routes: readonly Route[]): Promise<Finding[]> {
  const { supervisor, definition } = server;
  const { name, settings } = definition;
  if (routes.length === 0) return [finding('info', name, 'is not started, since no agent may use its tools.')];

  const answered = supervisor.connect().then((connection) => connection.check());
  const [outcome] = await Promise.allSettled([inTime({ ms: CHECK_MS, what: 'The check' }, answered)]);
  if (supervisor.failure) return [finding('error', name, `is down: ${supervisor.failure}`)];
  if (outcome.status === 'rejected') return [finding('error', name, `did not answer within ${CHECK_MS / 1000} s.`)];

  const tools = server.tools();
  const offered = new Set(routes.flatMap((route) => host.toolsFor(route)));
  const count = tools.filter((tool) => offered.has(tool)).length;
  const audience = settings.offerTo === 'owner' ? 'the owner' : 'everyone';
  const findings = [finding('info', name, `is up, and offers ${audience} ${count} of its ${tools.length} tools.`)];
  if (server.leftOut.length > 0)
    findings.push(finding('warning', name, `has tools that cannot be offered: ${server.leftOut.join(', ')}.`));
  return findings;
}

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
