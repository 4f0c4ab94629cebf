import { type Clock, type Host, type Plugin, ThreadkeepError } from '@threadkeep/sdk';
import { Activity } from './activity.js';
import { type Config, parseSettings } from './config.js';
import { Generation } from './generation.js';
import { createHost } from './host.js';
import { Instance } from './instance.js';
import { createLogger, createRedactor, type LogOptions } from './log.js';
import { orderPlugins } from './order.js';

/** What a kernel is composed from. */
export interface KernelOptions {
  plugins: readonly Plugin[];
  config?: Config;
  /** The folder for plugins that keep files. */
  stateDir?: string;
  /** `process.env` by default. */
  env?: Record<string, string | undefined>;
  clock?: Clock;
  log?: LogOptions;
  /** How long each plugin's setup may take; 10 seconds by default. */
  setupTimeoutMs?: number;
}

/** A running set of plugins. */
export interface Kernel extends Host {
  /** Resolves when no turn or housekeeping is under way. */
  idle(): Promise<void>;
  /** Refuses new messages, finishes the work under way or with `cancel` aborts it, and disposes of the plugins. */
  close(options?: { cancel?: boolean }): Promise<void>;
}

async function disposeAll(instances: readonly Instance[]): Promise<void> {
  for (const instance of instances.toReversed()) await instance.dispose();
}

/** Sets up the plugins. If one fails, the others are disposed of and the error names it. */
export async function createKernel(options: KernelOptions): Promise<Kernel> {
  const { config = {}, env = process.env, clock = Date, stateDir, setupTimeoutMs = 10_000 } = options;
  const redact = createRedactor(config, env);
  const log = createLogger(options.log ?? {}, redact);
  const activity = new Activity();
  let generation = new Generation([], log);
  const host = createHost({ clock, log, activity, redact, generation: () => generation });

  // Every plugin's config is checked before the first one runs.
  const instances = orderPlugins(options.plugins).map(
    (plugin) => new Instance(plugin, parseSettings(plugin, config), log.child({ plugin: plugin.name })),
  );
  try {
    for (const instance of instances) {
      await instance.setUp(host, { stateDir, env, setupTimeoutMs });
      generation = new Generation([...generation.instances, instance], log);
    }
  } catch (error) {
    activity.cancelAll();
    await disposeAll(instances);
    throw error;
  }

  let closing: Promise<void> | undefined;
  return {
    ...host,
    handle: (...args) =>
      closing ? Promise.reject(new ThreadkeepError('CLOSED', 'The kernel is closed.')) : host.handle(...args),
    idle: () => activity.idle(),
    close({ cancel = false } = {}) {
      if (cancel) activity.cancelAll();
      closing ??= activity.idle().then(() => disposeAll(generation.instances));
      return closing;
    },
  };
}
