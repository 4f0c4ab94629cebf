import type { CleanupPlan, Host } from '@threadkeep/sdk';

/** A plan that removes nothing yet. It fails while the store is damaged, when nothing can be known to be unreferenced. */
export async function surveyStore(
  host: Host,
  agentId: string,
  activeKeys: readonly string[] = [],
): Promise<CleanupPlan> {
  const storage = host.use('storage');
  const artifacts = await storage.artifacts(agentId);
  const { rows } = await storage.list(agentId);
  const running = rows.filter(({ key, row }) => row.status === 'running' || host.isBusy(key)).map(({ key }) => key);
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

/** Carries out a plan, and returns it without what was spared because it came into use meanwhile. */
export async function applyCleanup(host: Host, plan: CleanupPlan): Promise<CleanupPlan> {
  const [removeRows, removeArtifacts] = [new Map<string, string>(), new Map<string, string>()];
  const spared = new Set<string | undefined>();
  for (const { key, row } of plan.rows) {
    const reason = plan.removeRows.get(key);
    if (!reason) continue;
    const isUnchanged = (now: typeof row | undefined): boolean =>
      now?.updatedAt === row.updatedAt && now.sessionId === row.sessionId;
    const removed =
      !host.isBusy(key) &&
      (await host.hold(
        key,
        async (session) => isUnchanged(session.row) && (await session.remove({ archive: false }), true),
      ));
    if (removed) removeRows.set(key, reason);
    else spared.add(key);
  }
  const doomed = plan.artifacts
    .filter(({ id, key }) => plan.removeArtifacts.has(id) && !spared.has(key))
    .map(({ id }) => id);
  for (const id of doomed.length > 0 ? await host.use('storage').removeArtifacts(plan.agentId, doomed) : [])
    removeArtifacts.set(id, plan.removeArtifacts.get(id) ?? '');
  return { ...plan, removeRows, removeArtifacts };
}
