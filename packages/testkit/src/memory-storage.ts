import {
  agentIdOf,
  applyPatch,
  type Artifact,
  type Branch,
  type Change,
  type Clock,
  definePlugin,
  type Entry,
  type Lease,
  type Plugin,
  type Queue,
  type Records,
  type SessionRow,
  type Storage,
  ThreadkeepError,
  type TranscriptHeader,
  type TranscriptInfo,
  type TranscriptRef,
  type Upkeep,
  z,
} from '@threadkeep/sdk';
import { entryMessage, keptBranch, parentOf } from '@threadkeep/transcript';
import { BUNDLED, isThreadOf, LogQueue, QueueState, withDeadline } from '@threadkeep/util';

interface Transcript {
  header: TranscriptHeader;
  entries: Map<string, Entry>;
  leafId: string | null;
  bytes: number;
  key: string;
  agentId: string;
  modifiedAt: number;
  isArchived?: boolean;
}

/** What outlives a kernel. A transcript's id is its session's id. */
interface Data {
  rows: Map<string, SessionRow>;
  transcripts: Map<string, Transcript>;
  ended: Map<string, TranscriptInfo[]>;
  logs: Map<string, unknown[]>;
  documents: Map<string, unknown>;
  queue: QueueState;
  holders: Map<string, { lease: Lease; released: Promise<void> }>;
  fence: number;
}

/** Keeps what a file would keep, and shares nothing with the caller. */
const stored = <Value>(value: Value): Value => JSON.parse(JSON.stringify(value)) as Value;
const lineBytes = (value: unknown): number => Buffer.byteLength(JSON.stringify(value)) + 1;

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

async function acquire(data: Data, key: string, timeoutMs: number, signal?: AbortSignal): Promise<Lease> {
  signal?.throwIfAborted();
  const giveUpAt = performance.now() + timeoutMs;
  for (let holder; (holder = data.holders.get(key)); ) {
    const { released } = holder;
    await withDeadline({ ms: Math.max(1, giveUpAt - performance.now()), what: key, signal }, () => released).catch(
      () => {
        signal?.throwIfAborted();
        throw new ThreadkeepError('SESSION_BUSY', `session busy: ${key} is held by another writer. Try again later.`);
      },
    );
  }
  let wake: () => void;
  const lease: Lease = {
    key,
    fence: ++data.fence,
    async release() {
      if (data.holders.get(key)?.lease === lease) data.holders.delete(key);
      wake();
    },
  };
  data.holders.set(key, { lease, released: new Promise((resolve) => (wake = resolve)) });
  return lease;
}

function checkLease(data: Data, { key, fence }: Lease): void {
  if (data.holders.get(key)?.lease.fence !== fence) {
    throw new ThreadkeepError('LEASE_LOST', `The lease on ${key} has ended. Acquire the session again.`);
  }
}

function archive(data: Data, row: SessionRow | undefined, now: number): void {
  Object.assign(data.transcripts.get(row?.sessionId ?? '') ?? {}, { isArchived: true, modifiedAt: now });
}

const transcriptsOf = ({ transcripts }: Data, key: string): [string, Transcript][] =>
  [...transcripts].filter(([, transcript]) => transcript.key === key);

function listArtifacts({ rows, ended, transcripts }: Data, agentId: string): Artifact[] {
  const keys = new Map(
    [...rows].flatMap(([key, row]) => [row, ...(ended.get(key) ?? [])].map(({ sessionId }) => [sessionId, key])),
  );
  return [...transcripts]
    .filter(([, transcript]) => transcript.agentId === agentId)
    .map(([id, { bytes, modifiedAt, isArchived }]) => {
      const key = keys.get(id);
      return {
        id,
        kind: isArchived ? 'archive' : 'transcript',
        bytes,
        modifiedAt,
        key,
        current: rows.get(key ?? '')?.sessionId === id,
      };
    });
}

function commit(data: Data, lease: Lease, change: Change, now: number): SessionRow {
  checkLease(data, lease);
  const { key } = lease;
  const { rotate, append = [], patch = {} } = stored(change);
  const before = data.rows.get(key);
  const sessionId = rotate?.sessionId ?? before?.sessionId;
  if (sessionId === undefined) {
    throw new ThreadkeepError('NO_SESSION', `There is no session ${key}. Start it with a commit that rotates.`);
  }
  const parent = rotate?.forkOf
    ? { sessionId: rotate.forkOf.transcriptId ?? data.rows.get(rotate.forkOf.key)?.sessionId }
    : rotate?.previous === 'parent'
      ? before
      : undefined;
  const timestamp = new Date(now).toISOString();
  const header = { type: 'session', version: 3, id: sessionId, timestamp, cwd: '/workspace' } as const;
  const transcript = data.transcripts.get(sessionId) ?? {
    header: rotate?.imported?.header ?? { ...header, ...(parent && { parentSession: parent.sessionId }) },
    entries: new Map<string, Entry>(),
    leafId: null,
    bytes: lineBytes(header),
    key,
    agentId: agentIdOf(key),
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

function createStorage(data: Data, clock: Clock, timeoutMs: number): Storage {
  const find = ({ key, transcriptId }: TranscriptRef): Transcript | undefined =>
    data.transcripts.get(transcriptId ?? data.rows.get(key)?.sessionId ?? '');
  return {
    acquire: (key, signal) => acquire(data, key, timeoutMs, signal),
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
    async list(agentId, { offset = 0, limit = Infinity, updatedSince = -Infinity } = {}) {
      const rows = [...data.rows]
        .filter(([key, row]) => agentIdOf(key) === agentId && row.updatedAt >= updatedSince)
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

function createUpkeep(data: Data): Upkeep {
  return {
    artifacts: async (agentId) => listArtifacts(data, agentId),
    removeArtifacts: async (agentId, ids) =>
      listArtifacts(data, agentId).flatMap(({ id, current }) =>
        !current && ids.includes(id) && data.transcripts.delete(id) ? [id] : [],
      ),
    check: async () => [],
    async *dump(key) {
      for (const [sessionId, { header, entries }] of transcriptsOf(data, key))
        yield { name: sessionId, sessionId, records: [header, ...entries.values()] };
    },
    async forks(key) {
      const parents = new Map(transcriptsOf(data, key));
      const children = [...data.transcripts.values()].filter(
        (each) =>
          parents.has(each.header.parentSession ?? '') || (isThreadOf(key, each.key) && !data.rows.has(each.key)),
      );
      return [...new Set(children.map((child) => child.key))].filter((each) => each !== key);
    },
  };
}

function createRecords(data: Data): Records {
  return {
    async trimLog(name, { maxBytes, keepLines }) {
      const records = data.logs.get(name) ?? [];
      if (lineBytes(records) > maxBytes) data.logs.set(name, records.slice(-keepLines));
    },
    async appendLog(name, record) {
      data.logs.set(name, [...(data.logs.get(name) ?? []), ...stored([record])]);
    },
    async removeFromLog(name, matches) {
      const kept = (data.logs.get(name) ?? []).filter((record) => !matches(record));
      if (kept.length > 0) data.logs.set(name, kept);
      else data.logs.delete(name);
    },
    readLog: async (name) => data.logs.get(name) ?? [],
    readDocument: async (name) => data.documents.get(name),
    async updateDocument(name, change) {
      const value = change(data.documents.get(name));
      data.documents.set(name, stored(value));
      return value;
    },
    names: async () => ({ logs: [...data.logs.keys()], documents: [...data.documents.keys()] }),
  };
}

/** What waits when a kernel starts counts as left by an earlier one, as after a crash. */
function createQueue(state: QueueState): Queue {
  for (const slot of state.slots.values()) {
    slot.owner = undefined;
    slot.isClaimed = false;
    state.openLanes.add(slot.item.lane);
  }
  return new LogQueue({
    read: async () => state,
    open: async () => state,
    write: async (operations) => operations.forEach((operation) => state.apply(operation)),
    compact: async () => {},
  });
}

/**
 * Storage without files. Kernels that are given the same plugin object share its sessions, as after a restart.
 * @example
 * const kernel = await createKernel({ plugins: [memoryStorage(), routing, scriptedModel(['Hello.']), runner] });
 */
export function memoryStorage(): Plugin {
  const data: Data = {
    rows: new Map(),
    transcripts: new Map(),
    ended: new Map(),
    logs: new Map(),
    documents: new Map(),
    queue: new QueueState(),
    holders: new Map(),
    fence: 0,
  };
  return definePlugin({
    name: 'storage-memory',
    ...BUNDLED,
    provides: ['storage', 'upkeep', 'records', 'queue'],
    config: { 'session.writeLock.acquireTimeoutMs': z.int32().positive().default(60_000) },
    setup(api) {
      api.provide('storage', createStorage(data, api.clock, api.config['session.writeLock.acquireTimeoutMs']));
      api.provide('upkeep', createUpkeep(data));
      api.provide('records', createRecords(data));
      api.provide('queue', createQueue(data.queue));
    },
  });
}
