import { agentIdOf, definePlugin, normalizeAgentId, type Plugin, type Route } from '@threadkeep/sdk';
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

    function allows(name: string, { key, toolsAllow = ['*'] }: Route): boolean {
      const tool = { name, plugin: api.plugins().find(({ registers }) => registers.tools?.includes(name))?.name };
      const own = agents.flatMap(({ id, tools }) => (tools && normalizeAgentId(id) === agentIdOf(key) ? [tools] : []));
      return passes([general, ...own], tool) && isListed(toolsAllow, tool);
    }

    api.provide('toolPolicy', { allows });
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
