import {
  agentIdOf,
  applyPatch,
  type Branch,
  type Change,
  type Clock,
  type Entry,
  type Lease,
  type SessionRow,
  type Storage,
  type TranscriptHeader,
  type TranscriptInfo,
  type TranscriptRef,
} from '@threadkeep/sdk';
import { leaseLost, Mutex, notStarted, QueueState } from '@threadkeep/storage-kit';
import { entryMessage, keptBranch, parentOf } from '@threadkeep/transcript';

interface Transcript {
  header: TranscriptHeader;
  entries: Map<string, Entry>;
  leafId: string | null;
  bytes: number;
  key: string;
  modifiedAt: number;
  isArchived?: boolean;
}

/** What outlives a kernel. A transcript's id is its session's id. */
export class Data {
  readonly rows = new Map<string, SessionRow>();
  readonly transcripts = new Map<string, Transcript>();
  readonly ended = new Map<string, TranscriptInfo[]>();
  readonly logs = new Map<string, unknown[]>();
  readonly documents = new Map<string, unknown>();
  readonly queue: QueueState = new QueueState();
  readonly mutex: Mutex = new Mutex();
  /** The fence of the lease that holds each key. */
  readonly holders = new Map<string, number>();
  fence = 0;
}

/** Keeps what a file would keep, and shares nothing with the caller. */
export const stored = <Value>(value: Value): Value => JSON.parse(JSON.stringify(value)) as Value;
export const lineBytes = (value: unknown): number => Buffer.byteLength(JSON.stringify(value)) + 1;

export const transcriptsOf = ({ transcripts }: Data, key: string): [string, Transcript][] =>
  [...transcripts].filter(([, transcript]) => transcript.key === key);

const infoOf = ({ sessionId, sessionStartedAt }: SessionRow): TranscriptInfo => ({
  transcriptId: sessionId,
  sessionId,
  startedAt: sessionStartedAt,
});

function activeBranch(transcript: Transcript | undefined): Branch {
  const path = new Set<Entry>();
  const find = (id: string | null | undefined): Entry | undefined => (id ? transcript?.entries.get(id) : undefined);
  for (let entry = find(transcript?.leafId); entry && !path.has(entry); entry = find(parentOf(entry))) path.add(entry);
  return [...path].reverse();
}

function checkLease(data: Data, { key, fence }: Lease): void {
  if (data.holders.get(key) !== fence) throw leaseLost(key);
}

function archive(data: Data, row: SessionRow | undefined, now: number): void {
  Object.assign(data.transcripts.get(row?.sessionId ?? '') ?? {}, { isArchived: true, modifiedAt: now });
}

function commit(data: Data, lease: Lease, change: Change, now: number): SessionRow {
  checkLease(data, lease);
  const { key } = lease;
  const { rotate, append = [], patch = {} } = stored(change);
  const before = data.rows.get(key);
  const sessionId = rotate?.sessionId ?? before?.sessionId;
  if (sessionId === undefined) throw notStarted(key);
  const forked = rotate?.forkOf && (rotate.forkOf.transcriptId ?? data.rows.get(rotate.forkOf.key)?.sessionId);
  const parentSession = forked ?? (rotate?.previous === 'parent' ? before?.sessionId : undefined);
  const timestamp = new Date(now).toISOString();
  const header = { type: 'session', version: 3, id: sessionId, timestamp, cwd: '/workspace' } as const;
  const transcript = data.transcripts.get(sessionId) ?? {
    header: rotate?.imported?.header ?? { ...header, ...(parentSession && { parentSession }) },
    entries: new Map<string, Entry>(),
    leafId: null,
    bytes: lineBytes(header),
    key,
    modifiedAt: now,
  };
  data.transcripts.set(sessionId, transcript);
  for (const entry of append.filter(({ id }) => !transcript.entries.has(id))) {
    transcript.entries.set(entry.id, entry);
    transcript.leafId = entry.id;
    transcript.modifiedAt = now;
    transcript.bytes += lineBytes(entry);
  }
  const row = { ...applyPatch({ ...before }, patch), sessionId, updatedAt: now };
  if (before && before.sessionId !== sessionId) {
    data.ended.set(key, [{ ...infoOf(before), endedAt: now }, ...(data.ended.get(key) ?? [])]);
    if (rotate?.previous === 'archive') archive(data, before, now);
  }
  data.rows.set(key, row);
  return row;
}

export function createStorage(data: Data, clock: Clock, timeoutMs: number): Storage {
  const find = ({ key, transcriptId }: TranscriptRef): Transcript | undefined =>
    data.transcripts.get(transcriptId ?? data.rows.get(key)?.sessionId ?? '');
  return {
    async acquire(key, signal) {
      signal?.throwIfAborted();
      const unlock = await data.mutex.lock(key, { until: performance.now() + timeoutMs, signal });
      const fence = ++data.fence;
      data.holders.set(key, fence);
      async function release(): Promise<void> {
        if (data.holders.get(key) === fence) data.holders.delete(key);
        unlock();
      }
      return { key, fence, release };
    },
    commit: async (lease, change) => commit(data, lease, change, change.at ?? clock.now()),
    async remove(lease, options) {
      checkLease(data, lease);
      if (options?.archive ?? true) archive(data, data.rows.get(lease.key), clock.now());
      data.rows.delete(lease.key);
      data.ended.delete(lease.key);
    },
    async erase(lease) {
      checkLease(data, lease);
      for (const [id] of transcriptsOf(data, lease.key)) data.transcripts.delete(id);
      data.rows.delete(lease.key);
      data.ended.delete(lease.key);
    },
    get: async (key) => data.rows.get(key),
    async list(agentId, { offset = 0, limit = Infinity, updatedSince = -Infinity, keyPrefix = '' } = {}) {
      const rows = [...data.rows]
        .filter(
          ([key, row]) => agentIdOf(key) === agentId && row.updatedAt >= updatedSince && key.startsWith(keyPrefix),
        )
        .map(([key, row]) => ({ key, row }))
        .sort((a, b) => b.row.updatedAt - a.row.updatedAt);
      return { rows: rows.slice(offset, offset + limit), total: rows.length };
    },
    agents: async () => [...new Set([...data.rows.keys()].map(agentIdOf))].sort(),
    async transcripts(key) {
      const row = data.rows.get(key);
      return [...(row ? [infoOf(row)] : []), ...(data.ended.get(key) ?? [])];
    },
    async readContext(ref) {
      const transcript = find(ref);
      if (!transcript) return { branch: [], bytes: 0 };
      const { header, bytes } = transcript;
      return {
        transcriptId: ref.transcriptId ?? data.rows.get(ref.key)?.sessionId,
        header,
        branch: keptBranch(activeBranch(transcript)),
        bytes,
      };
    },
    async readTail(ref, limit) {
      const branch = activeBranch(find(ref));
      let start = branch.length;
      for (let messages = 0; start > 0 && messages < limit; ) if (entryMessage(branch[--start]!)) messages++;
      return branch.slice(start);
    },
    async *scan(ref) {
      yield* Array.from(find(ref)?.entries.values() ?? []);
    },
    async *scanFrom(ref, from) {
      yield* Array.from(find(ref)?.entries.values() ?? [], (entry, position) => ({ entry, position })).slice(from);
    },
    describe: () => 'memory',
  };
}
