import { agentIdOf, definePlugin, normalizeAgentId, type Plugin, type Route, z } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { isListed, mayList, type NamedTool, PROFILES, wholeSource } from './groups.js';
import { config, restrictions, type Rules } from './settings.js';

/**
 * @param levels The general rules, then the agent's. A level can only take away from the lists before it.
 * @param isAllowedBy Whether a list that allows has the tool.
 */
function passes(
  levels: readonly Rules[],
  { toolsAllow = ['*'] }: Route,
  tool: NamedTool,
  isAllowedBy = isListed,
): boolean {
  const profile = levels.findLast((level) => level.profile)?.profile ?? 'full';
  const beyondProfile = levels.findLast((level) => level.alsoAllow)?.alsoAllow ?? [];
  if (!isAllowedBy([...PROFILES[profile], ...beyondProfile], tool) || !isAllowedBy(toolsAllow, tool)) return false;
  return levels.every(
    ({ allow = ['*'], alsoAllow = [], deny }) => isAllowedBy([...allow, ...alsoAllow], tool) && !isListed(deny, tool),
  );
}

/** Limits which tools an agent or a job may use. */
export const toolPolicy: Plugin = definePlugin({
  name: 'tool-policy',
  ...BUNDLED,
  restrictions,
  provides: ['toolPolicy'],
  config,
  setup(api) {
    const { tools: general, 'agents.list': agents } = api.config;

    function named(name: string): NamedTool {
      const plugins = api.plugins();
      const owner =
        plugins.find(({ registers }) => registers.tools?.includes(name)) ??
        plugins.find(({ registers }) => registers.toolSources?.some((prefix) => name.startsWith(prefix)));
      return { name, plugin: owner?.name };
    }
    const source = (prefix: string): NamedTool => wholeSource(prefix, named(prefix).plugin);

    function levelsOf({ key }: Route): Rules[] {
      const own = agents.filter(({ id }) => normalizeAgentId(id) === agentIdOf(key));
      // OpenClaw has had two names for this setting. An agent's own counts first.
      const searches = [
        ...own.flatMap(({ memory, memorySearch }) => [memory?.search, memorySearch]),
        api.config.memory?.search,
        api.config['agents.defaults.memorySearch'],
      ];
      const switches = [
        searches.map((search) => search?.enabled),
        searches.map((search) => search?.sources?.includes('sessions')),
        searches.map((search) => search?.experimental?.sessionMemory),
      ];
      const maySearch =
        api.config['plugins.slots.memory']?.trim().toLowerCase() !== 'none' &&
        switches.every((values) => values.find((value) => value !== undefined) ?? true);
      return [general, ...own.flatMap(({ tools }) => tools ?? []), { deny: maySearch ? [] : ['group:memory'] }];
    }
    const allows = (name: string, route: Route): boolean => passes(levelsOf(route), route, named(name));

    api.provide('toolPolicy', {
      allows,
      allowsSource: (prefix, route) => passes(levelsOf(route), route, source(prefix), mayList),
    });
    api.registerMethod({
      name: 'tools.check',
      description: 'For `doctor`: the denied names that match no tool, as a misspelt one would.',
      params: z.strictObject({}),
      run() {
        const tools = [...api.registered('tools').keys()].map(named);
        const sources = [...api.registered('toolSources').keys()].map(source);
        const denied = new Set([general, ...agents.map((agent) => agent.tools)].flatMap((rules) => rules?.deny ?? []));
        const unmatched = [...denied].filter(
          (entry) =>
            !entry.startsWith('group:') &&
            !tools.some((tool) => isListed([entry], tool)) &&
            !sources.some((each) => mayList([entry], each)),
        );
        const message = `tools.deny names ${unmatched.join(', ')}, but the tools here are ${tools.map(({ name }) => name).join(', ')}.`;
        return { findings: unmatched.length > 0 ? [{ level: 'warning' as const, message }] : [] };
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
