// How long things are kept, and how a plan to remove them is made and carried out.
import { type CleanupPlan, duration, type Host, type KeyedRow, z } from '@threadkeep/sdk';

/**
 * A schema for how long something is kept before it is deleted. It refuses the values that would delete at once
 * what the user may have meant to keep: zero, which often stands for "never", and `M`, which often stands for months.
 * @param toKeep How to keep it for ever, for the error.
 */
export function retention(bareUnit: 'd' | 'h', toKeep: string): z.ZodType<number, string | number> {
  return z
    .union([z.string(), z.number()])
    .refine(
      (given) => !/M(?![sS])/.test(String(given)),
      'Months are not a unit; give days, as in "180d", or "m" for minutes',
    )
    .pipe(duration(bareUnit))
    .refine((ms) => ms !== 0, `Zero would delete everything at once; give a time such as "30d", or ${toKeep}`);
}

/** Like `retention`, where `false` keeps it for ever. */
export function retentionOrFalse(bareUnit: 'd' | 'h'): z.ZodType<number | false, string | number | false> {
  const time = retention(bareUnit, 'false to keep them');
  // A union of the two would hide the reason behind "Invalid input".
  return z.union([z.literal(false), z.string(), z.number()]).transform((given, context) => {
    if (given === false) return false;
    const { data, error } = time.safeParse(given);
    for (const { message } of error?.issues ?? []) context.addIssue({ code: 'custom', message });
    return data ?? z.NEVER;
  });
}

/** A plan that removes nothing yet. It fails while the store is damaged, when nothing can be known to be unreferenced. */
export async function surveyStore(host: Host, agentId: string, activeKeys: string[] = []): Promise<CleanupPlan> {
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
