import { agentIdOf, definePlugin, normalizeAgentId, type Plugin, type Route, z } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { isListed, type NamedTool, PROFILES } from './groups.js';
import { config, type Rules } from './settings.js';

/** @param levels The general rules, then the agent's. A level can only take away from the lists before it. */
function passes(levels: readonly Rules[], tool: NamedTool): boolean {
  const profile = levels.findLast((level) => level.profile)?.profile ?? 'full';
  const beyondProfile = levels.findLast((level) => level.alsoAllow)?.alsoAllow ?? [];
  if (!isListed([...PROFILES[profile], ...beyondProfile], tool)) return false;
  return levels.every(
    ({ allow = ['*'], alsoAllow = [], deny }) => isListed([...allow, ...alsoAllow], tool) && !isListed(deny, tool),
  );
}

/** Limits which tools an agent or a job may use. */
export const toolPolicy: Plugin = definePlugin({
  name: 'tool-policy',
  ...BUNDLED,
  provides: ['toolPolicy'],
  config,
  setup(api) {
    const { tools: general, 'agents.list': agents } = api.config;

    const named = (name: string): NamedTool => ({
      name,
      plugin: api.plugins().find(({ registers }) => registers.tools?.includes(name))?.name,
    });

    function allows(name: string, { key, toolsAllow = ['*'] }: Route): boolean {
      const tool = named(name);
      const own = agents.flatMap(({ id, tools }) => (tools && normalizeAgentId(id) === agentIdOf(key) ? [tools] : []));
      return passes([general, ...own], tool) && isListed(toolsAllow, tool);
    }

    api.provide('toolPolicy', { allows });
    api.registerMethod({
      name: 'tools.check',
      description: 'For `doctor`: the denied names that match no tool, as a misspelt one would.',
      params: z.strictObject({}),
      run() {
        const tools = [...api.registered('tools').keys()].map(named);
        const denied = new Set([general, ...agents.map((agent) => agent.tools)].flatMap((rules) => rules?.deny ?? []));
        const unmatched = [...denied].filter(
          (entry) => !entry.startsWith('group:') && !tools.some((tool) => isListed([entry], tool)),
        );
        const message = `tools.deny names ${unmatched.join(', ')}, but the tools here are ${tools.map(({ name }) => name).join(', ')}.`;
        return { findings: unmatched.length > 0 ? [{ level: 'warning', message }] : [] };
      },
    });
    // Someone else's loop, and another plugin's tap, can offer tools that were never registered.
    api.on(
      'prepareContext',
      (request, { route }) => {
        const tools = request.tools.filter(({ name }) => allows(name, route));
        return tools.length < request.tools.length ? { ...request, tools } : undefined;
      },
      { order: 'post' },
    );
  },
});
