import { type Artifact, type CleanupPlan, type Host, type TranscriptInfo, z } from '@threadkeep/sdk';
import { applyCleanup, surveyStore } from '@threadkeep/storage-kit';
import { pacer, sumOf } from '@threadkeep/util';
import { bytesAfter, planCleanup, REASONS } from './plan.js';
import type { MaintenanceApi, Settings } from './settings.js';

const NAMED_IN_LOG = 5;

/** What a cleanup takes of one session's history. */
interface LostHistory {
  /** `null` for the files that no session refers to, such as the archives of deleted ones. */
  key: string | null;
  isMain: boolean;
  /** Whether the session itself goes, or only what came before its current conversation. */
  removesSession: boolean;
  files: number;
  /** In epoch milliseconds. A file whose start is not on record counts from its end. */
  from: number;
  to: number;
  /** The same as a phrase. */
  text: string;
}

/** The time that each removed file covers. Read them before the plan is carried out, which erases the record. */
type Spans = ReadonlyMap<Artifact, { from: number; to: number }>;

async function spansOf(host: Host, plan: CleanupPlan): Promise<Spans> {
  const transcriptsOf = new Map<string, TranscriptInfo[]>();
  const spans = new Map<Artifact, { from: number; to: number }>();
  const pace = pacer();
  for (const artifact of plan.artifacts) {
    const { id, key, current, modifiedAt } = artifact;
    // The row has the dates of its current transcript.
    if (!plan.removeArtifacts.has(id) || (current && key)) continue;
    if (key && !transcriptsOf.has(key)) transcriptsOf.set(key, await host.use('storage').transcripts(key));
    const known = transcriptsOf
      .get(key ?? '')
      ?.find(({ transcriptId, sessionId }) => id === transcriptId || id.includes(sessionId));
    const to = known?.endedAt ?? modifiedAt;
    spans.set(artifact, { from: known?.startedAt ?? to, to });
    await pace();
  }
  return spans;
}

const dayOf = (time: number): string => new Date(time).toLocaleDateString('sv');

function phrase({ key, isMain, removesSession, files, from, to }: Omit<LostHistory, 'text'>): string {
  const days = dayOf(from) === dayOf(to) ? `on ${dayOf(to)}` : `from ${dayOf(from)} to ${dayOf(to)}`;
  const amount = `${files} ${files === 1 ? 'file' : 'files'}`;
  if (key === null)
    return `deleted sessions and other files that no session refers to, last written ${days} (${amount})`;
  const whose = isMain ? `${key} (the main session)` : key;
  return `${whose}: ${removesSession ? 'the session and its messages' : 'its earlier messages'} ${days} (${amount})`;
}

/** Whose history a plan takes: the main session's first, then the oldest first. */
async function lostHistory(plan: CleanupPlan, spans: Spans, mainKey: string): Promise<LostHistory[]> {
  const pace = pacer();
  const byKey = new Map<string | null, Omit<LostHistory, 'text'>>();
  function add(key: string | null, files: number, span = { from: Infinity, to: -Infinity }): void {
    const earlier = byKey.get(key);
    byKey.set(key, {
      key,
      isMain: key === mainKey,
      removesSession: key !== null && plan.removeRows.has(key),
      files: (earlier?.files ?? 0) + files,
      from: Math.min(earlier?.from ?? Infinity, span.from),
      to: Math.max(earlier?.to ?? -Infinity, span.to),
    });
  }
  for (const { key, row } of plan.rows) {
    if (plan.removeRows.has(key)) add(key, 0, { from: row.sessionStartedAt ?? row.updatedAt, to: row.updatedAt });
    await pace();
  }
  for (const artifact of plan.artifacts) {
    if (plan.removeArtifacts.has(artifact.id)) add(artifact.key ?? null, 1, spans.get(artifact));
    await pace();
  }
  const history: LostHistory[] = [];
  for (const lost of [...byKey.values()].sort((a, b) => Number(b.isMain) - Number(a.isMain) || a.from - b.from)) {
    history.push({ ...lost, text: phrase(lost) });
    await pace();
  }
  return history;
}

/** The start of the list, for one line of a log. */
export function inBrief(history: readonly LostHistory[]): string {
  const more = history.length - NAMED_IN_LOG;
  const named = history.slice(0, NAMED_IN_LOG).map(({ text }) => text);
  return [...named, ...(more > 0 ? [`and ${more} more`] : [])].join('; ');
}

/** The advice to clean up, with what it would cost. */
export function pastLimits(agentId: string, history: readonly LostHistory[]): string {
  return `Sessions or files of agent "${agentId}" are past their limits. Enforcing them would delete, for good, ${inBrief(history)}. "threadkeep sessions cleanup --agent ${agentId} --dry-run" lists it all, and --enforce deletes it.`;
}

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
export const cleanupOptions = z
  .strictObject({ activeKey: z.string(), enforce: z.boolean(), dryRun: z.boolean(), fixMissing: z.boolean() })
  .partial();
export type CleanupOptions = z.output<typeof cleanupOptions>;

function diskUse(plan: CleanupPlan, { budget }: Settings): CleanupReport['diskBudget'] {
  if (!budget) return null;
  const totalBytesBefore = sumOf(plan.artifacts, ({ bytes }) => bytes);
  const overBudget = totalBytesBefore > budget.maxBytes;
  return { ...budget, totalBytesBefore, totalBytesAfter: bytesAfter(plan), overBudget };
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
  api: MaintenanceApi,
  agentId: string,
  options: CleanupOptions = {},
): Promise<CleanupReport> {
  const { enforce, dryRun = false, fixMissing = false, activeKey = 'main' } = options;
  const settings = api.config['session.maintenance'];
  const main = await api.resolve('main', agentId);
  const active = await api.resolve(activeKey, agentId);
  const survey = await surveyStore(api, agentId, [main.key, active.key]);
  const plan = await planCleanup(await api.call('planMaintenance', survey), settings, fixMissing);
  const mode = enforce ? 'enforce' : settings.mode;
  const applied = mode === 'enforce' && !dryRun;
  const spans = await spansOf(api, plan);
  const outcome = applied ? await applyCleanup(api, plan) : plan;

  const rows = [...outcome.removeRows].map(([key, reason]) => ({ key, reason }));
  const files = outcome.artifacts.flatMap(({ id, kind, bytes, key }) => {
    const reason = outcome.removeArtifacts.get(id);
    return reason === undefined ? [] : [{ name: id, kind, bytes, reason, key }];
  });
  const removedFor = (wanted: string): number => rows.filter(({ reason }) => reason === wanted).length;
  return {
    storePath: api.use('storage').describe(agentId),
    mode,
    dryRun,
    applied,
    agentId,
    beforeCount: plan.rows.length,
    afterCount: plan.rows.length - rows.length,
    missing: removedFor(REASONS.missing),
    pruned: rows.length - sumOf([REASONS.missing, REASONS.count, REASONS.budget], removedFor),
    capped: removedFor(REASONS.count),
    diskBudget: diskUse(outcome, settings),
    wouldMutate: rows.length + files.length > 0,
    appliedCount: plan.rows.length - rows.length,
    rows,
    files,
    history: await lostHistory(outcome, spans, main.key),
    warnings: unmetLimits(plan, settings),
  };
}
