import type { CleanupPlan, Host } from '@threadkeep/sdk';
import { applyCleanup, surveyStore } from '@threadkeep/storage-kit';
import { type LostHistory, lostHistory, spansOf } from './history.js';
import { bytesAfter, planCleanup, REASONS } from './plan.js';
import type { Settings } from './settings.js';

/** What a cleanup did or would do: OpenClaw's summary, and each row and file. */
export interface CleanupReport {
  agentId: string;
  storePath: string;
  mode: Settings['mode'];
  dryRun: boolean;
  beforeCount: number;
  afterCount: number;
  missing: number;
  pruned: number;
  capped: number;
  diskBudget: {
    totalBytesBefore: number;
    totalBytesAfter: number;
    maxBytes: number;
    highWaterBytes: number;
    overBudget: boolean;
  } | null;
  wouldMutate: boolean;
  applied: boolean;
  appliedCount: number;
  rows: { key: string; reason: string }[];
  /** `key` is the session whose conversation the file holds, if there still is one. */
  files: { name: string; kind: string; bytes: number; reason: string; key?: string }[];
  /** Whose history goes, and of which days. */
  history: LostHistory[];
  /** The limits that the cleanup cannot meet. */
  warnings: string[];
}

/** How one cleanup departs from the settings. */
export interface CleanupOptions {
  enforce?: boolean;
  dryRun?: boolean;
  fixMissing?: boolean;
  activeKey?: string;
}

function describe(
  plan: CleanupPlan,
  { budget }: Settings,
): Omit<CleanupReport, 'storePath' | 'mode' | 'dryRun' | 'applied' | 'history' | 'warnings'> {
  const rows = [...plan.removeRows].map(([key, reason]) => ({ key, reason }));
  const files = plan.artifacts.flatMap(({ id, kind, bytes, key }) =>
    plan.removeArtifacts.has(id) ? [{ name: id, kind, bytes, reason: plan.removeArtifacts.get(id) ?? '', key }] : [],
  );
  const removedFor = (wanted: string): number => rows.filter(({ reason }) => reason === wanted).length;
  const [missing, capped, afterCount] = [
    removedFor(REASONS.missing),
    removedFor(REASONS.count),
    plan.rows.length - rows.length,
  ];
  const totalBytesBefore = plan.artifacts.reduce((sum, { bytes }) => sum + bytes, 0);
  return {
    agentId: plan.agentId,
    beforeCount: plan.rows.length,
    afterCount,
    missing,
    pruned: rows.length - missing - capped - removedFor(REASONS.budget),
    capped,
    diskBudget: budget
      ? {
          ...budget,
          totalBytesBefore,
          totalBytesAfter: bytesAfter(plan),
          overBudget: totalBytesBefore > budget.maxBytes,
        }
      : null,
    wouldMutate: rows.length + files.length > 0,
    appliedCount: afterCount,
    rows,
    files,
  };
}

function unmetLimits(plan: CleanupPlan, { maxEntries, budget }: Settings): string[] {
  const [rows, bytes] = [plan.rows.length - plan.removeRows.size, bytesAfter(plan)];
  const unmet = [
    ...(rows > maxEntries ? [`maxEntries (${maxEntries}), with ${rows} rows`] : []),
    ...(budget && bytes > budget.maxBytes ? [`maxDiskBytes (${budget.maxBytes}), with ${bytes} bytes`] : []),
  ];
  return unmet.map(
    (limit) =>
      `Agent "${plan.agentId}" stays over ${limit}. What must be kept exceeds the limit by itself, so no private chat is removed for it. Raise it, or delete sessions yourself.`,
  );
}

/** Plans one agent's cleanup, and carries out that very plan if the mode is `enforce` and it is no dry run. */
export async function cleanUp(
  host: Host,
  settings: Settings,
  agentId: string,
  { enforce, dryRun = false, fixMissing = false, activeKey }: CleanupOptions = {},
): Promise<CleanupReport> {
  const main = await host.resolve('main', agentId);
  const active = await host.resolve(activeKey ?? 'main', agentId);
  const survey = await surveyStore(host, agentId, [main.key, active.key]);
  const plan = await planCleanup(await host.call('planMaintenance', survey), settings, fixMissing);
  const mode = enforce ? 'enforce' : settings.mode;
  const applied = mode === 'enforce' && !dryRun;
  const spans = await spansOf(host, plan);
  const outcome = applied ? await applyCleanup(host, plan) : plan;
  return {
    storePath: host.use('storage').describe(agentId),
    mode,
    dryRun,
    applied,
    ...describe(outcome, settings),
    history: await lostHistory(outcome, spans, main.key),
    warnings: unmetLimits(plan, settings),
  };
}
