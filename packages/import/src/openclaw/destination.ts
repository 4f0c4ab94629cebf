import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { findGateway } from '@threadkeep/gateway';
import { type Config, parseSettings } from '@threadkeep/kernel';
import {
  checkRestrictions,
  choosePlugins,
  type GlobalFlags,
  loadSetup,
  override,
  readConfigFile,
  type Setup,
  storageJsonl,
  withKernel,
  withScratchDir,
} from '@threadkeep/library/internal';
import { isThreadkeepError, ThreadkeepError } from '@threadkeep/sdk';
import { isAlive } from '@threadkeep/storage-jsonl';
import { fieldsOf, isObject, liesIn, valueAt } from '@threadkeep/util';
import { awaitQuiet } from '../migrate/copy-storage.js';
import { type Fields, parseFields, textIn } from './history.js';

const MAX_LOCK_BYTES = 2 ** 16;

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    // It is absent, or another user's.
    return [];
  }
}

/** The locks in the `openclaw-<uid>` folders of a temporary folder. */
function locksIn(temporary: string): Fields[] {
  return namesIn(temporary)
    .filter((name) => /^openclaw(-\d+)?$/.test(name))
    .flatMap((folder) => namesIn(join(temporary, folder)).map((name) => join(temporary, folder, name)))
    .filter((path) => /gateway\.\w+\.lock$/.test(path))
    .map((path) => {
      const stats = statSync(path, { throwIfNoEntry: false });
      return stats?.isFile() && stats.size < MAX_LOCK_BYTES && parseFields(readFileSync(path, 'utf8'));
    })
    .filter(isObject);
}

/** Fails while a gateway of OpenClaw holds its lock on this directory. Older releases keep the lock outside it. */
function refuseRunningOpenClaw(root: string): void {
  const own = locksIn(join(root, 'tmp'));
  for (const lock of [...own, ...locksIn(tmpdir())]) {
    const { pid, createdAt, startTime, stateDir, configPath } = lock;
    const folder = textIn(stateDir) ?? (typeof configPath === 'string' ? dirname(configPath) : undefined);
    // A copy of the directory has a copy of the lock.
    const isOurs = folder === undefined ? own.includes(lock) : existsSync(folder) && realpathSync(folder) === root;
    if (!isOurs || typeof pid !== 'number' || pid <= 0) continue;
    const starttime = typeof startTime === 'number' ? startTime : undefined;
    if (isAlive({ pid, starttime, createdAt: textIn(createdAt) ?? new Date().toISOString() }))
      throw new ThreadkeepError(
        'OPENCLAW_RUNNING',
        `OpenClaw (process ${pid}) is running on ${root}, and what it writes meanwhile would stay behind. Stop it with "openclaw gateway stop", and run this again.`,
      );
  }
}

/** The real path of a folder that may not be there yet. */
const realPathOf = (path: string): string =>
  existsSync(path) ? realpathSync(path) : join(realPathOf(dirname(path)), basename(path));

function refuseInside(root: string, path: string, fix: string): void {
  if (liesIn(root, realPathOf(path)))
    throw new ThreadkeepError('USAGE', `The import changes nothing in ${root}, so it cannot write to ${path}. ${fix}`);
}

/** Refuses to write into OpenClaw's directory, and to run while a gateway of either program does. */
export async function checkDestination(root: string, stateDir: string, flags: GlobalFlags): Promise<void> {
  refuseInside(root, stateDir, 'Choose another --state-dir.');
  if (flags.url ?? (await findGateway(stateDir)))
    throw new ThreadkeepError(
      'GATEWAY_RUNNING',
      `A Threadkeep gateway is using ${flags.url ?? stateDir}. Stop it, run this again, and then start it.`,
    );
  refuseRunningOpenClaw(root);
}

/** A config that only the user can correct must not keep a run from being finished, unless it chooses the storage. */
async function storageSetup(stateDir: string, flags: GlobalFlags): Promise<Setup> {
  const file = readConfigFile(stateDir, flags.config);
  try {
    const { plugins, file: resolved } = await choosePlugins(file, () => {}, flags.plugin);
    const slots = ['storage', 'records'];
    const storages = plugins.filter(({ provides }) => provides?.some((slot) => slots.includes(slot)));
    return { stateDir, file, plugins: storages, config: resolved.config };
  } catch (error) {
    const entries = Object.keys(fieldsOf(valueAt(file.config, ['plugins', 'entries'])));
    if (!isThreadkeepError(error) || entries.some((name) => name.includes('storage'))) throw error;
    return { stateDir, file, plugins: [storageJsonl], config: file.config };
  }
}

/** Runs `work` on a kernel that has only the configured storage. */
export async function withStorage<Result>(
  root: string,
  stateDir: string,
  flags: GlobalFlags,
  work: Parameters<typeof withKernel<Result>>[2],
): Promise<Result> {
  const setup = await storageSetup(stateDir, flags);
  const onlyKeys = [
    'session.store',
    'session.writeLock',
    ...setup.plugins.map(({ name }) => `plugins.entries.${name}`),
  ];
  return withKernel(setup, { plugins: setup.plugins, onlyKeys }, async (kernel, signal) => {
    const storage = kernel.use('storage');
    if (setup.plugins.includes(storageJsonl))
      refuseInside(root, storage.describe('main'), `Remove session.store from ${setup.file.path}.`);
    await awaitQuiet(storage, signal);
    return work(kernel, signal);
  });
}

/** Why a config would keep Threadkeep from starting. Its own plugins are not run to find out. */
export function whyConfigFails(config: Config, path: string): Promise<string | undefined> {
  return withScratchDir(async (stateDir) => {
    const trial = join(stateDir, 'threadkeep.json');
    await writeFile(trial, JSON.stringify(override(config, { 'plugins.load': null })));
    try {
      const setup = await loadSetup({ stateDir }, () => {});
      for (const plugin of setup.plugins) parseSettings(plugin, setup.config);
      checkRestrictions(setup.plugins, setup.config);
      return undefined;
    } catch (error) {
      if (isThreadkeepError(error)) return error.message.replaceAll(trial, () => path);
      throw error;
    }
  });
}
