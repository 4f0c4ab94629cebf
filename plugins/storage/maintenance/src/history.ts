import type { Artifact, CleanupPlan, Host, TranscriptInfo } from '@threadkeep/sdk';
import { pacer } from '@threadkeep/util';

const NAMED_IN_LOG = 5;

/** What a cleanup takes of one session's history. */
export interface LostHistory {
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
export type Spans = ReadonlyMap<Artifact, { from: number; to: number }>;

export async function spansOf(host: Host, plan: CleanupPlan): Promise<Spans> {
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
export async function lostHistory(plan: CleanupPlan, spans: Spans, mainKey: string): Promise<LostHistory[]> {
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
