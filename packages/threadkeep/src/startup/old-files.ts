import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Config, Kernel } from '@threadkeep/kernel';
import {
  definePlugin,
  type DumpedTranscript,
  isThreadkeepError,
  type Plugin,
  type SessionErasure,
} from '@threadkeep/sdk';
import { allRows } from '@threadkeep/storage-kit';
import { hashOf, Lanes } from '@threadkeep/util';
import { override } from '../config/file.js';
import { withoutUnenforced } from '../config/restrictions.js';
import { createKernel } from '../create-kernel.js';
import { type Erasure, ERASURES } from '../erasure.js';
import { erasure, routing, storageJsonl } from '../plugins.js';

/** `erasure` reaches what the other bundled plugins have stored. */
const plugins = [storageJsonl, routing, erasure];

/** The keys that have been erased since the files last changed for them. A later move may have brought a new session. */
async function erasedKeys(files: Kernel, erasures: readonly Erasure[]): Promise<string[]> {
  const storage = files.use('storage');
  const changedAt = new Map<string, number>();
  for (const agentId of await storage.agents())
    for (const { key, modifiedAt } of await files.use('upkeep').artifacts(agentId))
      if (key) changedAt.set(key, Math.max(modifiedAt, changedAt.get(key) ?? 0));
  for (const { key, row } of await allRows(storage)) changedAt.set(key, row.updatedAt ?? 0);
  const erasedAt = new Map(erasures.map(({ hash, at }) => [hash, at]));
  return [...changedAt].flatMap(([key, time]) => (time < (erasedAt.get(hashOf(key)) ?? 0) ? [key] : []));
}

/** A move to a database leaves the sessions in the state directory too. This takes erasures and exports there. */
export function oldFiles(given: Config): Plugin {
  const config = withoutUnenforced(plugins, override(given, { channels: null, hooks: null, mcp: null }));
  return definePlugin({
    name: 'old-files',
    uses: ['records'],
    setup(api) {
      // One kernel at a time can write the files.
      const kernels = new Lanes();
      const { stateDir } = api;
      const onFiles = (work: (kernel: Kernel) => Promise<void>, readOnly = false): Promise<void> =>
        kernels.run('', async () => {
          const hasFiles = ['agents', '.threadkeep/data'].some((folder) => existsSync(join(stateDir, folder)));
          if (!hasFiles) return;
          const kernel = await createKernel({ plugins, config, stateDir, readOnly, log: { level: 'silent' } }).catch(
            (error: unknown) => {
              // Those are a current OpenClaw's sessions, and no copy of ours.
              if (!isThreadkeepError(error, 'STATE_IS_SQLITE')) throw error;
            },
          );
          if (kernel) await work(kernel).finally(() => kernel.close());
        });

      const erase = (key: string, keep: SessionErasure['keep'] = () => {}): Promise<void> =>
        onFiles((kernel) =>
          kernel.hold(key, async (session) => {
            const route = { key, chatType: 'direct', owner: false, main: false, ownerOnly: false } as const;
            await kernel.call('eraseSession', { route, row: session.row, keep, isOldCopy: true });
            await session.remove({ erase: true });
          }),
        );

      api.on('eraseSession', ({ route, keep }) => erase(route.key, keep), { order: 'post', timeoutMs: Infinity });
      api.on('event', (event) => {
        if (event.type === 'relayed' && event.what === 'erased')
          api.background('Erasing old files', () => erase(event.sessionKey));
      });
      api.onServe(() =>
        api.background('Erasing old files', async () => {
          const erasures = (await api.use('records').readLog(ERASURES)) as Erasure[];
          const keys: string[] = [];
          if (erasures.length > 0)
            await onFiles(async (files) => void keys.push(...(await erasedKeys(files, erasures))), true);
          for (const key of keys) await erase(key);
        }),
      );

      api.on(
        'exportSession',
        ({ route: { key }, add }) =>
          onFiles(async (kernel) => {
            const transcripts: DumpedTranscript[] = [];
            for await (const transcript of kernel.use('upkeep').dump(key)) transcripts.push(transcript);
            add('oldFiles', { row: await kernel.use('storage').get(key), transcripts });
          }, true),
        { timeoutMs: Infinity },
      );
    },
  });
}
