import type { Config } from '@threadkeep/kernel';
import type { Plugin } from '@threadkeep/sdk';
import { manualClock } from '../manual-clock.js';
import { type Test, withHarness } from './harness.js';
import { type Bench, KEY } from './storage-bench.js';
import { ROW_CHECKS } from './storage-rows.js';
import { TRANSCRIPT_CHECKS } from './storage-transcripts.js';
import { UPKEEP_CHECKS } from './storage-upkeep.js';

/** An empty storage. A second kernel with the same plugin and config must find what the first one left. */
export interface StorageRig {
  plugin: Plugin;
  config?: Config;
  close?(): unknown;
}

/** Checks a storage plugin against the whole port. `rig` is called for each check. */
export function storageSuite(test: Test, rig: () => StorageRig | Promise<StorageRig>): void {
  for (const [name, check] of Object.entries({ ...ROW_CHECKS, ...TRANSCRIPT_CHECKS, ...UPKEEP_CHECKS })) {
    test(`the storage ${name}`, () =>
      withHarness(async ({ start, onEnd }) => {
        const place = await rig();
        onEnd(() => place.close?.());
        const clock = manualClock(Date.now());
        async function open(acquireTimeoutMs?: number): Promise<Bench> {
          const kernel = await start({
            plugins: [place.plugin],
            config: { session: { writeLock: { acquireTimeoutMs } }, ...place.config },
            clock,
          });
          const storage = kernel.use('storage');
          return {
            storage,
            clock,
            restart: (timeoutMs) => kernel.close().then(() => open(timeoutMs)),
            async commit(change, key = KEY) {
              const lease = await storage.acquire(key);
              return storage.commit(lease, change).finally(() => lease.release());
            },
          };
        }
        await check(await open());
      }));
  }
}
