import { homedir } from 'node:os';
import { join } from 'node:path';
import { definePlugin, type Plugin, z } from '@threadkeep/sdk';
import { LogQueue, upgradeQueue } from '@threadkeep/storage-kit';
import { BUNDLED } from '@threadkeep/util';
import { cannot } from './disk/durable.js';
import { FileStorage } from './file-storage.js';
import { Layout } from './layout.js';
import { FileQueueLog } from './queue.js';
import { recordsIn } from './records.js';
import { oldIdsIn } from './upgrade.js';

export { firstRecord, type Line, splitLines } from './disk/lines.js';
export { isAlive } from './disk/lock-holder.js';
export { parseName } from './layout.js';
export { readStoreFile } from './store/store.js';
export { linkLines, readTranscriptFile, readTranscriptLines, type TranscriptFile } from './transcript/forward.js';

/** Keeps sessions in the state directory, in the files that OpenClaw uses. */
export const storageJsonl: Plugin = definePlugin({
  name: 'storage-jsonl',
  ...BUNDLED,
  provides: ['storage', 'upkeep', 'records', 'queue'],
  config: {
    'session.store': z
      .string()
      .min(1)
      .optional()
      .describe(
        'The store’s path, with transcripts beside it; `agents/{agentId}/sessions/sessions.json` by default. `~` is the home folder, and a relative path starts at the state directory. Without `{agentId}`, all agents share one store.',
      ),
    'session.writeLock': z.object({
      acquireTimeoutMs: z
        .int()
        .positive()
        .default(60_000)
        .describe('How long a writer waits before it fails with "session busy".'),
    }),
  },
  options: z.object({
    // The default leaves the rest of a second for writing the file.
    saveDelayMs: z
      .int()
      .positive()
      .max(30_000)
      .default(700)
      .describe('How long after a change the store’s file is saved, and an idle store is left to other processes.'),
  }),
  async setup(api) {
    const layout = new Layout(api.stateDir, api.env.HOME ?? homedir(), api.config['session.store']);
    await layout.refuseSqlite().catch(cannot(`open the state directory ${layout.stateDir}`));
    const { acquireTimeoutMs } = api.config['session.writeLock'];
    const storage = new FileStorage(layout, { acquireTimeoutMs, ...api.options }, api);
    const queueLog = new FileQueueLog(join(layout.stateDir, '.threadkeep'));
    api.onDispose(() => queueLog.close());
    api.onDispose(() => storage.close());
    api.provide('storage', storage);
    api.provide('upkeep', storage);
    api.provide('records', recordsIn(layout, acquireTimeoutMs));
    api.provide('queue', new LogQueue(queueLog));
    api.onServe(async () => upgradeQueue(api, await oldIdsIn(queueLog)));
  },
});
