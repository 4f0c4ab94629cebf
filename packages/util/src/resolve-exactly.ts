import { agentIdOf, fullKey, type Host, parseKey, type Route } from '@threadkeep/sdk';

/**
 * Resolves a key whose data is to be exported or removed. Routing takes `agent:<id>:main` for the main session whatever
 * `session.mainKey` is, but here a full key means itself: it may be the former main session's.
 */
export async function resolveExactly(host: Host, key: string, agentId?: string): Promise<Route> {
  const route = await host.resolve(key, agentId);
  const named = parseKey(key.trim());
  const rest = named.rest.toLowerCase();
  if (!route.main || named.agentId === undefined || rest === parseKey(route.key).rest.toLowerCase()) return route;
  return { ...route, key: fullKey(agentIdOf(route.key), rest), main: false };
}
