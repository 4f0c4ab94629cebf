import { definePlugin, type Plugin, type Queue, z } from '@threadkeep/sdk';
import { LogQueue, QueueState } from '@threadkeep/storage-kit';
import { BUNDLED } from '@threadkeep/util';
import type { Data } from './data.js';
import { createRecords } from './records.js';
import { createStorage } from './sessions.js';
import { createUpkeep } from './upkeep.js';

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
