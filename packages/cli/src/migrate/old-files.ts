import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Config, createKernel, type Kernel, withoutUnenforced } from '@threadkeep/kernel';
import { type DumpedTranscript, definePlugin, isThreadkeepError, type Plugin } from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import { override } from '../config/override.js';
import { erasure, routing, storageJsonl } from '../plugins.js';

/** `erasure` reaches what the other bundled plugins have stored. */
const plugins = [storageJsonl, routing, erasure];

/** A move to a database leaves the sessions in the state directory too. This takes erasures and exports there. */
export function oldFiles(given: Config): Plugin {
  const config = withoutUnenforced(plugins, override(given, { channels: null, hooks: null, mcp: null }));
  return definePlugin({
    name: 'old-files',
    uses: [],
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

      api.on(
        'eraseSession',
        ({ route, keep }) =>
          onFiles((kernel) =>
            kernel.hold(route.key, async (session) => {
              await kernel.call('eraseSession', { route, row: session.row, keep, isOldCopy: true });
              await session.remove({ erase: true });
            }),
          ),
        { order: 'post', timeoutMs: Infinity },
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
