import { type Host, type Route, type SessionRow, ThreadkeepError } from '@threadkeep/sdk';

/** The route and row of a session that a caller named. Fails with `NO_SESSION` if there is none. */
export async function findSession(
  host: Host,
  { key, agentId }: { key: string; agentId?: string },
): Promise<{ route: Route; row: SessionRow }> {
  const route = await host.resolve(key, agentId);
  const row = await host.use('storage').get(route.key);
  if (row) return { route, row };
  throw new ThreadkeepError('NO_SESSION', `There is no session ${route.key}. "threadkeep sessions" lists them.`);
}

/** Fails with `SESSION_CHANGED` if the caller named a conversation, and the key is not in that one. */
export function requireSessionId(row: SessionRow | undefined, expected: string | undefined): void {
  if (expected === undefined || row?.sessionId === expected) return;
  throw new ThreadkeepError(
    'SESSION_CHANGED',
    'The session is not in the conversation that the request names, so nothing was done. Read it again for its sessionId.',
  );
}
