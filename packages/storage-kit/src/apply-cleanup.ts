import type { CleanupPlan, Host, KeyedRow } from '@threadkeep/sdk';

/** A plan that removes nothing yet. It fails while the store is damaged, when nothing can be known to be unreferenced. */
export async function surveyStore(
  host: Host,
  agentId: string,
  activeKeys: readonly string[] = [],
): Promise<CleanupPlan> {
  const artifacts = await host.use('upkeep').artifacts(agentId);
  const { rows } = await host.use('storage').list(agentId);
  const waiting = (await host.find('queue')?.list({ kind: 'message', state: 'waiting' })) ?? [];
  const awaited = new Set(waiting.map(({ sessionKey }) => sessionKey));
  const running = rows
    .filter(({ key, row }) => row.status === 'running' || host.isBusy(key) || awaited.has(key))
    .map(({ key }) => key);
  const locked = artifacts.flatMap(({ key, locked: isLocked }) => (key && isLocked ? [key] : []));
  return {
    agentId,
    now: host.clock.now(),
    rows,
    artifacts,
    inUse: new Set([...activeKeys, ...running, ...locked]),
    removeRows: new Map(),
    removeArtifacts: new Map(),
  };
}

/** Removes a row unless it has come into use since it was listed. Returns whether it did. */
async function removeIfUnchanged(host: Host, { key, row }: KeyedRow): Promise<boolean> {
  if (host.isBusy(key)) return false;
  return host.hold(key, async (session) => {
    const isUnchanged = session.row?.updatedAt === row.updatedAt && session.row.sessionId === row.sessionId;
    if (isUnchanged) await session.remove({ archive: false });
    return isUnchanged;
  });
}

/** Carries out a plan, and returns it without what was spared because it came into use meanwhile. */
export async function applyCleanup(host: Host, plan: CleanupPlan): Promise<CleanupPlan> {
  const removeRows = new Map<string, string>();
  const spared = new Set<string | undefined>();
  for (const keyed of plan.rows) {
    const reason = plan.removeRows.get(keyed.key);
    if (!reason) continue;
    if (await removeIfUnchanged(host, keyed)) removeRows.set(keyed.key, reason);
    else spared.add(keyed.key);
  }

  const planned = plan.artifacts.filter(({ id, key }) => plan.removeArtifacts.has(id) && !spared.has(key));
  const ids = planned.map(({ id }) => id);
  const removed = ids.length > 0 ? await host.use('upkeep').removeArtifacts(plan.agentId, ids) : [];
  const removeArtifacts = new Map(removed.map((id) => [id, plan.removeArtifacts.get(id) ?? '']));
  return { ...plan, removeRows, removeArtifacts };
}
