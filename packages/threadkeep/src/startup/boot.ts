import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Config, type Kernel, type KernelOptions, type LogOptions, mountsOf } from '@threadkeep/kernel';
import { type Host, isThreadkeepError, type Plugin, ThreadkeepError } from '@threadkeep/sdk';
import { checkConfig } from '../config/check.js';
import { type ConfigFile, findStateDir, override, type Overrides, pick, readConfigFile } from '../config/file.js';
import type { Tolerate } from '../config/lacking.js';
import { createKernel } from '../create-kernel.js';
import { choosePlugins, pluginsMount } from '../loader/load.js';
import { oldFiles } from './old-files.js';
import { warn } from './terminal.js';

/** The flags that every command takes. */
export interface GlobalFlags {
  stateDir?: string;
  config?: string;
  url?: string;
  token?: string;
  json?: boolean;
  plugin?: string[];
}

/** What the flags and the config file come to. */
export interface Setup {
  stateDir: string;
  file: ConfigFile;
  plugins: Plugin[];
  /** What to start `plugins` with: the file's config, with each plugin's options under its own name. */
  config: Config;
}

/** Warnings as sentences; with `THREADKEEP_LOG=<level>`, pino's JSON lines. */
function logOptions(): LogOptions {
  const level = (['debug', 'info', 'warn', 'error', 'silent'] as const).find(
    (name) => name === process.env.THREADKEEP_LOG,
  );
  return level ? { level } : { write: (line) => warn((JSON.parse(line) as { msg: string }).msg) };
}

/** @param tolerate Only for a setup that will run no turn: see `startReadingKernel`. */
export async function loadSetup(
  flags: GlobalFlags,
  tell: (warning: string) => void = warn,
  tolerate?: Tolerate,
): Promise<Setup> {
  const stateDir = findStateDir(flags.stateDir);
  const file = readConfigFile(stateDir, flags.config);
  const { plugins, file: resolved } = await choosePlugins(file, tell, flags.plugin, tolerate);
  const needed = plugins.filter(({ provides }) => provides?.includes('storage')).flatMap(mountsOf);
  const mounts = [pluginsMount, ...plugins.flatMap(mountsOf)];
  for (const warning of checkConfig(resolved, mounts, tolerate && { tolerate, needed })) tell(warning);
  const isOnDatabase = plugins.some(({ name }) => name === 'storage-postgres');
  const { config } = resolved;
  return { stateDir, file, plugins: isOnDatabase ? [...plugins, oldFiles(config)] : plugins, config };
}

/** How a command departs from the user's setup. */
export interface Variation extends Partial<Pick<KernelOptions, 'plugins' | 'stateDir' | 'clock' | 'log' | 'readOnly'>> {
  overrides?: Overrides;
  /** The dotted paths to keep of the config, for a few plugins that could not enforce its restrictions. */
  onlyKeys?: readonly string[];
  /** A compaction provider that was named on the command line. */
  provider?: string;
}

export async function startKernel(
  { stateDir, file, plugins, config }: Setup,
  { overrides = {}, onlyKeys, provider, ...variation }: Variation,
): Promise<Kernel> {
  const kept = onlyKeys ? pick(config, onlyKeys) : config;
  try {
    const kernel = await createKernel({
      stateDir,
      plugins,
      config: override(kept, { ...overrides, 'agents.defaults.compaction.provider': provider }),
      log: logOptions(),
      ...variation,
    });
    const storage = kernel.find('storage');
    const hasOldFiles = !variation.plugins && storage?.isShared && existsSync(join(stateDir, 'agents'));
    if (hasOldFiles && (await storage.agents()).length === 0)
      warn(
        `The database is empty, but ${stateDir} has sessions. "threadkeep storage migrate --to postgres" moves them; do that before any new message.`,
      );
    return kernel;
  } catch (error) {
    if (!isThreadkeepError(error, 'CONFIG_INVALID')) throw error;
    const message = `${file.asWritten(error.message)} Correct it in ${file.path}.`;
    throw new ThreadkeepError(error.code, message, { cause: error });
  }
}

/** Runs `work` until it ends. An interrupt calls `cancel`, and makes the command exit with 130. */
export async function withInterrupt<Result>(
  cancel: () => unknown,
  work: (interrupt: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const controller = new AbortController();
  const interrupt = (): void => {
    controller.abort(new ThreadkeepError('INTERRUPTED', 'Interrupted.'));
    cancel();
  };
  // Only once: a second signal ends the process at once, which the storage survives.
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
  try {
    return await work(controller.signal);
  } finally {
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
    controller.signal.throwIfAborted();
  }
}

/** Runs `work` on a kernel, and lets housekeeping finish before closing it. An interrupt cancels both. */
export async function withKernel<Result>(
  setup: Setup,
  variation: Variation,
  work: (kernel: Kernel, interrupt: AbortSignal) => Promise<Result>,
): Promise<Result> {
  return closingAfter(await startKernel(setup, variation), (kernel, interrupt) => {
    requireProvider(kernel, variation.provider);
    return work(kernel, interrupt);
  });
}

/** The same, for a kernel that has started. */
export function closingAfter<Result>(
  kernel: Kernel,
  work: (kernel: Kernel, interrupt: AbortSignal) => Promise<Result>,
): Promise<Result> {
  return withInterrupt(
    () => kernel.close({ cancel: true }),
    async (interrupt) => {
      try {
        return await work(kernel, interrupt);
      } finally {
        await kernel.close();
      }
    },
  );
}

/** The ids of the compaction providers that the default plugins register. */
export const BUNDLED_PROVIDERS: readonly string[] = ['default', 'safeguard', 'extractive', 'masking', 'observations'];

/** A provider named on the command line must exist: falling back would show another's work under its name. */
export function requireProvider(host: Host, id: string | undefined): void {
  const ids = [...host.registered('compactionProviders').keys()];
  if (id === undefined || ids.includes(id)) return;
  throw new ThreadkeepError(
    'UNKNOWN_PROVIDER',
    `There is no compaction provider "${id}". Choose from ${ids.join(', ')}, or add its plugin to plugins.load.paths.`,
  );
}
