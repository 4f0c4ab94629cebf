import type { SessionRow, TranscriptInfo } from '@threadkeep/sdk';
import { appendLog, readLog } from './logs.js';

/** The sessions that OpenClaw rotated this key away from, which only its checkpoints name. */
export function fromCheckpoints({ compactionCheckpoints, sessionStartedAt }: SessionRow): TranscriptInfo[] {
  const checkpoints: ({ preCompaction?: { sessionId?: unknown }; createdAt?: number } | null)[] = Array.isArray(
    compactionCheckpoints,
  )
    ? compactionCheckpoints
    : [];
  return checkpoints.flatMap((checkpoint) => {
    const sessionId = checkpoint?.preCompaction?.sessionId;
    return typeof sessionId === 'string'
      ? [{ transcriptId: `${sessionId}:`, sessionId, startedAt: sessionStartedAt, endedAt: checkpoint?.createdAt }]
      : [];
  });
}

/** A key's earlier transcripts, newest first. File names do not say whose a transcript was, so each key has a log. */
export async function readLineage(log: string, row: SessionRow | undefined): Promise<TranscriptInfo[]> {
  const all = [...(row ? fromCheckpoints(row) : []), ...((await readLog(log)) as TranscriptInfo[])];
  const earlier = all.filter((info) => typeof info?.transcriptId === 'string' && info.sessionId !== row?.sessionId);
  return [...new Map(earlier.map((info) => [info.sessionId, info])).values()].reverse();
}

/** Call it before the row moves on. If that never happens, the record is ignored. */
export async function recordEnd(log: string, row: SessionRow, transcriptId: string, now: number): Promise<void> {
  const ended: TranscriptInfo = {
    transcriptId,
    sessionId: row.sessionId,
    startedAt: row.sessionStartedAt,
    endedAt: now,
  };
  for (const info of [...fromCheckpoints(row).filter(({ sessionId }) => sessionId !== row.sessionId), ended])
    await appendLog(log, info);
}
