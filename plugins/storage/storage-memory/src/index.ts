import {
  agentIdOf,
  type Artifact,
  definePlugin,
  type Plugin,
  type Queue,
  type Records,
  type Upkeep,
  z,
} from '@threadkeep/sdk';
import { isThreadOf, LogQueue, QueueState } from '@threadkeep/storage-kit';
import { BUNDLED } from '@threadkeep/util';
import { createStorage, Data, lineBytes, stored, transcriptsOf } from './sessions.js';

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
    async names(prefix = '') {
      const namesIn = (named: Map<string, unknown>): string[] =>
        [...named.keys()].filter((name) => name.startsWith(prefix));
      return { logs: namesIn(data.logs), documents: namesIn(data.documents) };
    },
  };
}

function listArtifacts({ rows, ended, transcripts }: Data, agentId: string): Artifact[] {
  const keys = new Map(
    [...rows].flatMap(([key, row]) => [row, ...(ended.get(key) ?? [])].map(({ sessionId }) => [sessionId, key])),
  );
  return [...transcripts]
    .filter(([, transcript]) => agentIdOf(transcript.key) === agentId)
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
  const data = new Data();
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
