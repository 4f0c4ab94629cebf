import { once } from 'node:events';
import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Kernel } from '@threadkeep/kernel';
import { messageOf } from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import { watch } from 'chokidar';
import { type GlobalFlags, loadSetup, type Setup } from '../startup/boot.js';
import { printError } from '../startup/terminal.js';
import { override, type Overrides } from './file.js';

/** Editors save in several steps. */
const SETTLE_MS = 150;

/** Applies each edit of the config file to a running kernel. Returns how to stop. */
export async function watchConfig(
  kernel: Kernel,
  flags: GlobalFlags,
  first: Setup,
  overrides: Overrides,
): Promise<() => Promise<void>> {
  const paths = flags.config
    ? [first.file.path]
    : ['threadkeep.json', 'openclaw.json'].map((name) => join(first.stateDir, name));
  const reloads = new Lanes();
  let { file } = first;
  let timer: NodeJS.Timeout | undefined;

  async function reload(): Promise<void> {
    try {
      // A file that vanished or is empty is far more likely a save gone wrong than a wish for the defaults.
      if (Object.keys(file.config).length > 0 && !statSync(file.path, { throwIfNoEntry: false })?.size)
        throw new Error(`${file.path} is missing or empty.`);
      const next = await loadSetup(flags);
      if (isDeepStrictEqual(next.file.config, file.config)) return;
      await kernel.reload({ plugins: next.plugins, config: override(next.config, overrides) });
      file = next.file;
      printError(`Applied ${file.path}.`);
    } catch (error) {
      kernel.log.error(`The config edit was not applied, and the last good config still runs. ${messageOf(error)}`);
    }
  }
  const schedule = (): void => {
    clearTimeout(timer);
    timer = setTimeout(() => void reloads.run('', reload), SETTLE_MS);
  };

  // The folder is watched, since a file may be replaced or may not exist yet.
  const folder = dirname(first.file.path);
  const watcher = watch(folder, {
    depth: 0,
    ignoreInitial: true,
    ignored: (path) => path !== folder && !paths.includes(path),
  });
  watcher.on('all', schedule).on('error', (error) => kernel.log.error(`Cannot watch the config: ${messageOf(error)}`));
  await once(watcher, 'ready');
  // An edit may have come while the gateway was starting.
  schedule();
  return async () => {
    await watcher.close();
    clearTimeout(timer);
  };
}
