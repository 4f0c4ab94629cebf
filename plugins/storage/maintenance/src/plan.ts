import { sessionKindOf } from '@threadkeep/conventions';
import { type Artifact, type CleanupPlan, type KeyedRow, parseKey } from '@threadkeep/sdk';
import { pacer, sumOf } from '@threadkeep/util';
import type { Settings } from './settings.js';

export const REASONS = {
  missing: 'transcript missing',
  age: 'too old',
  count: 'over maxEntries',
  budget: 'over the disk budget',
};

/** The rows that a cleanup may take, oldest first. Groups and threads are not among them: people come back to those after any time. */
async function removableRows(idle: readonly KeyedRow[]): Promise<{ all: KeyedRow[]; automatic: KeyedRow[] }> {
  const found = { all: [] as KeyedRow[], automatic: [] as KeyedRow[] };
  const pace = pacer();
  for (const keyed of idle) {
    const { isThread, automation } = parseKey(keyed.key);
    const isLasting = isThread || sessionKindOf(keyed) === 'group';
    if (automation) found.automatic.push(keyed);
    if (automation || !isLasting) found.all.push(keyed);
    await pace();
  }
  return found;
}

/** The bytes that are left once a plan is carried out. */
export function bytesAfter({ artifacts, rows, removeArtifacts, removeRows }: CleanupPlan): number {
  const share = (artifact: Artifact): number =>
    artifact.kind === 'store' && rows.length > 0 ? 1 - removeRows.size / rows.length : 1;
  const kept = artifacts.filter(({ id }) => !removeArtifacts.has(id));
  return Math.ceil(sumOf(kept, (artifact) => artifact.bytes * share(artifact)));
}

/** The plan that takes all that the disk budget may. */
function withAllRemoved(plan: CleanupPlan, rows: readonly KeyedRow[], spare: readonly Artifact[]): CleanupPlan {
  const removeRows = new Map([...plan.removeRows, ...rows.map(({ key }) => [key, REASONS.budget] as const)]);
  const files = [...spare, ...plan.artifacts.filter(({ key }) => key !== undefined && removeRows.has(key))];
  const added = files.filter(({ pinned }) => !pinned).map(({ id }) => [id, REASONS.budget] as const);
  return { ...plan, removeRows, removeArtifacts: new Map([...plan.removeArtifacts, ...added]) };
}

/** Adds what age, count and the disk budget take. `given.inUse` must include the main session. */
export async function planCleanup(given: CleanupPlan, settings: Settings, fixMissing: boolean): Promise<CleanupPlan> {
  const pace = pacer();
  const { now, rows, artifacts, inUse } = given;
  const plan = { ...given, removeRows: new Map(given.removeRows), removeArtifacts: new Map(given.removeArtifacts) };
  const filesOf = new Map<string | undefined, Artifact[]>();
  for (const { key } of artifacts) filesOf.set(key, []);
  for (const artifact of artifacts) filesOf.get(artifact.key)?.push(artifact);

  const rowBytes = (artifacts.find(({ kind }) => kind === 'store')?.bytes ?? 0) / Math.max(1, rows.length);
  let bytes = bytesAfter(plan);
  const removeFile = (artifact: Artifact, reason: string): void => {
    if (artifact.pinned || plan.removeArtifacts.has(artifact.id)) return;
    plan.removeArtifacts.set(artifact.id, reason);
    bytes -= artifact.bytes;
  };
  const removeRow = ({ key }: KeyedRow, reason: string): void => {
    if (plan.removeRows.has(key)) return;
    plan.removeRows.set(key, reason);
    bytes -= rowBytes;
    // Its archives keep to their own retention.
    for (const artifact of filesOf.get(key) ?? []) if (artifact.kind !== 'archive') removeFile(artifact, reason);
  };

  const idle = rows.filter(({ key }) => !inUse.has(key)).sort((a, b) => a.row.updatedAt - b.row.updatedAt);
  const { all: removable, automatic } = await removableRows(idle);
  if (fixMissing)
    for (const keyed of idle)
      if (!filesOf.get(keyed.key)?.some(({ kind, current }) => kind === 'transcript' && current))
        removeRow(keyed, REASONS.missing);
  for (const keyed of removable) {
    if (keyed.row.updatedAt < now - settings.pruneAfter) removeRow(keyed, REASONS.age);
    await pace();
  }
  // A person's conversation goes only when no automatic one is left to take.
  // None goes for a cap that the rows which must stay exceed by themselves: all would, and it still would not be met.
  const staying = rows.length - new Set([...plan.removeRows.keys(), ...removable.map(({ key }) => key)]).size;
  for (const keyed of staying > settings.maxEntries ? automatic : [...automatic, ...removable]) {
    if (rows.length - plan.removeRows.size <= settings.maxEntries) break;
    removeRow(keyed, REASONS.count);
    await pace();
  }

  const spare = artifacts
    .filter(({ kind, current, locked }) => kind !== 'store' && !current && !locked)
    .sort((a, b) => a.modifiedAt - b.modifiedAt);
  for (const artifact of spare) {
    const keptFor =
      artifact.kind === 'archive' ? settings.archiveRetention : artifact.key ? Infinity : settings.pruneAfter;
    if (artifact.modifiedAt < now - keptFor) removeFile(artifact, REASONS.age);
  }

  const { budget } = settings;
  if (!budget || bytes <= budget.maxBytes) return plan;
  // What a living session was rotated from is its history, so it goes after all that nobody refers to.
  const isLoose = ({ kind, key }: Artifact): boolean => kind === 'archive' || !key;
  const floor = bytesAfter(withAllRemoved(plan, removable, spare));
  // People's conversations go only for a target that their going can meet.
  const target = [budget.highWaterBytes, budget.maxBytes].find((limit) => floor <= limit) ?? Infinity;
  const targetFor = (key = ''): number => (parseKey(key).automation ? budget.highWaterBytes : target);
  for (const artifact of spare.filter(isLoose)) if (bytes > budget.highWaterBytes) removeFile(artifact, REASONS.budget);
  for (const artifact of spare) if (bytes > targetFor(artifact.key)) removeFile(artifact, REASONS.budget);
  for (const keyed of removable) if (bytes > targetFor(keyed.key)) removeRow(keyed, REASONS.budget);
  return plan;
}
