import { join, relative, win32 } from 'node:path';
import { agentIdOf, type SessionRow, type TranscriptInfo } from '@threadkeep/sdk';
import { firstRecord } from './disk/lines.js';
import { type Layout, parseName } from './layout.js';
import { appendLog, readLog } from './records.js';

const SUCCESSOR = /Z_[^/\\]+\.jsonl$/;

type Checkpoint = { preCompaction?: { sessionId?: unknown }; createdAt?: number };

/** A row's transcript. Its id is its session's id and its file, relative so that it survives a move. */
export function infoOf(layout: Layout, key: string, row: SessionRow): TranscriptInfo {
  const file = relative(layout.folder(agentIdOf(key)), layout.transcript(agentIdOf(key), row));
  return { transcriptId: `${row.sessionId}:${file}`, sessionId: row.sessionId, startedAt: row.sessionStartedAt };
}

/** Where a transcript was, as its row had it. */
export function placeOf({ sessionId, transcriptId }: TranscriptInfo): { sessionId: string; sessionFile: string } {
  return { sessionId, sessionFile: transcriptId.slice(sessionId.length + 1) };
}

/** The sessions that OpenClaw rotated this key away from, by its checkpoints. */
function fromCheckpoints({ compactionCheckpoints, sessionStartedAt }: SessionRow): TranscriptInfo[] {
  const checkpoints: (Checkpoint | null)[] = Array.isArray(compactionCheckpoints) ? compactionCheckpoints : [];
  return checkpoints.flatMap((checkpoint) => {
    const sessionId = checkpoint?.preCompaction?.sessionId;
    return typeof sessionId === 'string'
      ? [{ transcriptId: `${sessionId}:`, sessionId, startedAt: sessionStartedAt, endedAt: checkpoint?.createdAt }]
      : [];
  });
}

/** The same by its headers, since an automatic compaction leaves no checkpoint. A fork's parent is another key's, so forks are not followed. */
async function fromHeaders(layout: Layout, key: string, row: SessionRow): Promise<TranscriptInfo[]> {
  if (row.forkedFromParent ?? row.parentSessionKey ?? row.spawnedBy) return [];
  const folder = layout.folder(agentIdOf(key));
  const found = new Map<string, TranscriptInfo>();
  for (let path = layout.transcript(agentIdOf(key), row); SUCCESSOR.test(path); ) {
    const { parentSession, sessionKey, timestamp } = await firstRecord(path);
    const name = win32.basename(typeof parentSession === 'string' && sessionKey === undefined ? parentSession : '');
    const { kind, stem, sessionId = '' } = parseName(name) ?? {};
    if (kind !== 'transcript' || found.has(name)) break;
    const { sessionKey: whose = key } = await firstRecord(join(folder, `${stem}.trajectory.jsonl`));
    if (whose !== key) break;
    found.set(name, {
      transcriptId: `${sessionId}:${name}`,
      sessionId,
      startedAt: row.sessionStartedAt,
      endedAt: Date.parse(String(timestamp)) || row.updatedAt,
    });
    path = join(folder, name);
  }
  return [...found.values()].reverse();
}

/** What OpenClaw left of a key's earlier transcripts, oldest first. */
export async function inheritedLineage(layout: Layout, key: string, row: SessionRow): Promise<TranscriptInfo[]> {
  return [...(await fromHeaders(layout, key, row)), ...fromCheckpoints(row)].filter(
    ({ sessionId }) => sessionId !== row.sessionId,
  );
}

/** A key's earlier transcripts, newest first. File names do not say whose a transcript was, so each key has a log. */
export async function readLineage(layout: Layout, key: string, row: SessionRow | undefined): Promise<TranscriptInfo[]> {
  const all = [
    ...(row ? await inheritedLineage(layout, key, row) : []),
    ...((await readLog(layout.lineage(key))) as TranscriptInfo[]),
  ];
  const earlier = all.filter((info) => typeof info?.transcriptId === 'string' && info.sessionId !== row?.sessionId);
  return [...new Map(earlier.map((info) => [info.sessionId, info])).values()].reverse();
}

/** Call it before a row is removed. Nothing else would then say whose OpenClaw's transcripts were, and an erasure must find them. */
export async function recordDeletion(layout: Layout, key: string, row: SessionRow): Promise<void> {
  const agentId = agentIdOf(key);
  const earlier = await readLineage(layout, key, row);
  const first = earlier.at(-1);
  const oldest = first ? await layout.earlierTranscript(agentId, placeOf(first)) : layout.transcript(agentId, row);
  if ((await firstRecord(oldest)).sessionKey === key) return;
  for (const info of [...earlier, infoOf(layout, key, row)]) await appendLog(layout.deletedLineage(key), info);
}

/** Call it before the row moves on. If that never happens, the record is ignored. */
export async function recordEnd(layout: Layout, key: string, row: SessionRow, endedAt: number): Promise<void> {
  const ended = { ...infoOf(layout, key, row), endedAt };
  for (const info of [...(await inheritedLineage(layout, key, row)), ended]) await appendLog(layout.lineage(key), info);
}
