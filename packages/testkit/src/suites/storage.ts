import type { Config } from '@threadkeep/kernel';
import type { Plugin } from '@threadkeep/sdk';
import { manualClock } from '../manual-clock.js';
import { addCheck, type Test } from './harness.js';
import { type Bench, KEY } from './storage-bench.js';
import { QUEUE_CHECKS } from './storage-queue.js';
import { SESSION_CHECKS } from './storage-sessions.js';
import { RECORD_CHECKS, UPKEEP_CHECKS } from './storage-upkeep.js';

/** An empty storage. A second kernel with the same plugin and config must find what the first one left. */
export interface StorageRig {
  plugin: Plugin;
  config?: Config;
  close?(): unknown;
}

const CHECKS_BY_SLOT = {
  storage: SESSION_CHECKS,
  upkeep: UPKEEP_CHECKS,
  records: RECORD_CHECKS,
  queue: QUEUE_CHECKS,
};

/**
 * Checks a storage plugin against the contract of each slot that it provides. `rig` is called for each check.
 * @example
 * import { test } from 'node:test';
 * storageSuite(test, () => ({ plugin: yourStorage() }));
 */
export function storageSuite(test: Test, rig: () => StorageRig | Promise<StorageRig>): void {
  const checks = Object.entries(CHECKS_BY_SLOT).flatMap(([slot, named]) =>
    Object.entries(named).map(([name, check]) => ({ slot, name, check })),
  );
  for (const { slot, name, check } of checks) {
    addCheck(test, `the storage ${name}`, async ({ start, onEnd }) => {
      const place = await rig();
      onEnd(() => place.close?.());
      if (slot !== 'storage' && !place.plugin.provides?.some((provided) => provided === slot)) return;
      const clock = manualClock(Date.now());
      async function open(acquireTimeoutMs?: number): Promise<Bench> {
        const kernel = await start({
          plugins: [place.plugin],
          config: { session: { writeLock: { acquireTimeoutMs } }, ...place.config },
          clock,
        });
        const storage = kernel.use('storage');
        const leased: Bench['leased'] = async (key, work) => {
          const lease = await storage.acquire(key);
          return work(lease).finally(() => lease.release());
        };
        return {
          storage,
          use: (name) => kernel.use(name),
          clock,
          restart: (timeoutMs) => kernel.close().then(() => open(timeoutMs)),
          leased,
          commit: (change, key = KEY) => leased(key, (lease) => storage.commit(lease, change)),
        };
      }
      await check(await open());
    });
  }
}
