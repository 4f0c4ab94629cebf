import {
  agentIdOf,
  fullKey,
  type Host,
  isThreadkeepError,
  type KeyedRow,
  normalizeAgentId,
  parseKey,
  type Route,
  type SessionRow,
  ThreadkeepError,
  z,
} from '@threadkeep/sdk';
import { sumOf } from '@threadkeep/util';
import { keyOfName } from './named-sessions.js';

/** The route and row of a session that a caller named. Fails with `NO_SESSION` if there is none. */
export async function findSession(
  host: Host,
  { key, agentId }: { key: string; agentId?: string },
): Promise<{ route: Route; row: SessionRow }> {
  const route = await host.resolve(key, agentId);
  const row = await host.use('storage').get(route.key);
  if (row) return { route, row };
  await refuseName(host, key, route);
  throw new ThreadkeepError('NO_SESSION', `There is no session ${route.key}. "threadkeep sessions" lists them.`);
}

/** Fails if what the caller gave leads to a key with no session, and is the name of one of an app's. */
export async function refuseName(host: Host, given: string, { key }: Route): Promise<void> {
  const [storage, named] = [host.use('storage'), keyOfName(given)];
  if (!(await storage.get(key)) && (await storage.get(named)))
    throw new ThreadkeepError('NO_SESSION', `That is a session’s name, so nothing was done. Its key is ${named}.`);
}

/** Fails with `SESSION_CHANGED` if the caller named a conversation, and the key is not in that one. */
export function requireSessionId(row: SessionRow | undefined, expected: string | undefined): void {
  if (expected === undefined || row?.sessionId === expected) return;
  throw new ThreadkeepError(
    'SESSION_CHANGED',
    'The session is not in the conversation that the request names, so nothing was done. Read it again for its sessionId.',
  );
}

/**
 * Resolves a key whose data is to be exported or removed. Routing takes `agent:<id>:main` for the main session whatever
 * `session.mainKey` is, but here a full key means itself: it may be the former main session's. And routing refuses an
 * agent that is gone, but its archives and files are still there.
 */
export async function resolveExactly(host: Host, key: string, agentId?: string): Promise<Route> {
  const { agentId: agentInKey, rest } = parseKey(key.trim());
  const named = agentInKey ?? agentId;
  const route = await host.resolve(key, agentId).catch(async (error: unknown) => {
    if (!isThreadkeepError(error, 'UNKNOWN_AGENT') || !named || normalizeAgentId(named) !== named) throw error;
    const defaultAgent = await resolveAgent(host);
    const inDefaultAgent = await host.resolve(fullKey(defaultAgent, rest));
    return { ...inDefaultAgent, key: fullKey(named, inDefaultAgent.main ? parseKey(inDefaultAgent.key).rest : rest) };
  });
  const lowered = rest.toLowerCase();
  if (!route.main || agentInKey === undefined || lowered === parseKey(route.key).rest.toLowerCase()) return route;
  return { ...route, key: fullKey(agentIdOf(route.key), lowered), main: false };
}

/** The kinds by which lists and searches filter sessions. */
export const SESSION_KINDS = ['direct', 'group', 'cron'] as const;

/** A session counts as a group's if its key or its row says so. */
export function sessionKindOf({ key, row }: KeyedRow): (typeof SESSION_KINDS)[number] {
  const { chatType = 'direct', automation } = parseKey(key);
  if (chatType !== 'direct' || (row.chatType ?? 'direct') !== 'direct') return 'group';
  return automation === 'cron' ? 'cron' : 'direct';
}

/** How a method's caller names a session, for `findSession`. */
export const sessionAddress = { key: z.string(), agentId: z.string().optional() };

/** The id of the agent that a caller named, or of the default one. */
export async function resolveAgent(host: Host, agentId?: string): Promise<string> {
  return agentIdOf((await host.resolve(undefined, agentId)).key);
}

/** Every agent that has sessions, or else the one of `resolveAgent`. */
export async function chooseAgents(host: Host, choice: { agentId?: string; allAgents?: boolean }): Promise<string[]> {
  return choice.allAgents ? host.use('storage').agents() : [await resolveAgent(host, choice.agentId)];
}

/** The sessions of some agents, most recently updated first. `total` counts those beyond the limit too. */
export async function listSessions(
  host: Host,
  agentIds: readonly string[],
  { limit, activeMinutes, keyPrefix }: { limit?: number; activeMinutes?: number; keyPrefix?: string } = {},
): Promise<{ rows: KeyedRow[]; total: number }> {
  const updatedSince = activeMinutes && host.clock.now() - activeMinutes * 60_000;
  const lists = await Promise.all(
    agentIds.map((id) => host.use('storage').list(id, { limit, updatedSince, keyPrefix })),
  );
  const rows = lists.flatMap((list) => list.rows).sort((a, b) => b.row.updatedAt - a.row.updatedAt);
  return { rows: rows.slice(0, limit), total: sumOf(lists, ({ total }) => total) };
}

/** Whether a turn is running in the session, or a message waits for one. */
export async function hasActiveRun(host: Host, key: string): Promise<boolean> {
  return host.isBusy(key) || ((await host.find('inbox')?.waiting(key)) ?? []).length > 0;
}
