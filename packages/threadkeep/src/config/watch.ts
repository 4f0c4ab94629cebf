import { once } from 'node:events';
import { statSync, unwatchFile, watchFile } from 'node:fs';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Kernel } from '@threadkeep/kernel';
import { messageOf } from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import { watch } from 'chokidar';
import { pluginFiles } from '../loader/import-plugin.js';
import { type GlobalFlags, loadSetup, type Setup } from '../startup/boot.js';
import { printError } from '../startup/terminal.js';
import { override, type Overrides } from './file.js';

/** Editors save in several steps. */
const SETTLE_MS = 150;
/** A plugin's files are few and may lie anywhere, so they are polled. */
const POLL = { interval: 500, persistent: false };

/** Applies each edit of the config file or of a plugin to a running kernel. Returns how to stop. */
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
  const watchedFiles = new Set<string>();
  let { file, plugins } = first;
  let isStopped = false;
  let timer: NodeJS.Timeout | undefined;

  async function reload(): Promise<void> {
    try {
      // A file that vanished or is empty is far more likely a save gone wrong than a wish for the defaults.
      if (Object.keys(file.config).length > 0 && !statSync(file.path, { throwIfNoEntry: false })?.size)
        throw new Error(`${file.path} is missing or empty.`);
      const next = await loadSetup(flags);
      const isConfigEdited = !isDeepStrictEqual(next.file.config, file.config);
      const fresh = next.plugins.filter((plugin) => !plugin.bundled && !plugins.includes(plugin));
      if (!isConfigEdited && fresh.length === 0) return;
      await kernel.reload({ plugins: next.plugins, config: override(next.config, overrides) });
      ({ file, plugins } = next);
      printError(
        isConfigEdited ? `Applied ${file.path}.` : `Loaded ${fresh.map(({ name }) => name).join(', ')} again.`,
      );
    } catch (error) {
      kernel.log.error(`The edit was not applied, and the last good config still runs. ${messageOf(error)}`);
    }
    watchPlugins();
  }

  function watchPlugins(): void {
    if (isStopped) return;
    for (const path of pluginFiles()) {
      if (!watchedFiles.has(path)) watchFile(path, POLL, schedule);
      watchedFiles.add(path);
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
  watchPlugins();
  // An edit may have come while the gateway was starting.
  schedule();
  return async () => {
    isStopped = true;
    for (const path of watchedFiles) unwatchFile(path, schedule);
    await watcher.close();
    clearTimeout(timer);
  };
}
