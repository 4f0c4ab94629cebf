// Kernels for commands that must reach neither the user's services nor their sessions.
import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { proxy } from '@threadkeep/endpoint';
import type { Config, Kernel } from '@threadkeep/kernel';
import { fullKey, type Plugin } from '@threadkeep/sdk';
import { valueAt } from '@threadkeep/util';
import { override } from '../config/file.js';
import { setUpPartly } from '../partial-setup.js';
import * as bundled from '../plugins.js';
import { type Setup, type Variation, withKernel } from './boot.js';

const { commands, dateTime, memoryFlush, models, recall, storageJsonl, usage, workspace } = bundled;

const STORAGE_SLOTS: readonly string[] = storageJsonl.provides ?? [];
/** What a trial needs beside the pipeline, to have the user's prompts, summaries and models. */
const FOR_TRIALS = [models, workspace, dateTime, commands, memoryFlush, recall, usage];

/** The bundled plugins that every offline command may load. A new plugin stays out until it is listed. */
const PIPELINE: readonly Plugin[] = [
  bundled.routing,
  bundled.telegramTopics,
  bundled.lifecycle,
  bundled.delivery,
  bundled.backgroundTurns,
  bundled.tokenizer,
  bundled.runner,
  bundled.toolPolicy,
  bundled.hygiene,
  bundled.compaction,
  bundled.compactionSafeguard,
  bundled.compactionExtractive,
  bundled.compactionMasking,
  bundled.compactionObservations,
  bundled.workingSet,
  bundled.inbox,
];
/** What connects a plugin to the outside. */
const OUTWARD = ['onServe', 'registerChannel', 'registerToolSource'];

/**
 * The plugins for a command that must not reach the user's services: the user's own, and those bundled ones that are
 * in the pipeline or in `also`. None of them serves anything.
 */
export function offline(
  plugins: readonly Plugin[],
  { also = [], hasTools = true }: { also?: readonly Plugin[]; hasTools?: boolean },
): Plugin[] {
  const isBundled = (plugin: Plugin): boolean =>
    bundled.defaultPlugins.includes(plugin) || bundled.optionalPlugins.includes(plugin);
  const ignored = hasTools ? OUTWARD : [...OUTWARD, 'registerTool'];
  return plugins
    .filter((plugin) => !isBundled(plugin) || PIPELINE.includes(plugin) || also.includes(plugin))
    .map((plugin) => ({ ...plugin, setup: (api) => setUpPartly(plugin, api, ignored) }));
}

/** The pipeline and the user's plugins behind the proxy's routes, with the console. No channel, schedule or memory flush runs. */
export function pluginsForProxy(plugins: readonly Plugin[]): Plugin[] {
  const { ownLoop, sessionMethods, timeline, maintenance, erasure, gateway } = bundled;
  const also = [models, ownLoop, recall, usage, sessionMethods, timeline, maintenance, erasure];
  const others = offline(plugins, { also }).filter(({ provides }) => !provides?.includes('storage'));
  return [storageJsonl, ...others, gateway, proxy];
}

/** A key that no conversation has, so that what a provider keeps for it, anywhere, reaches none. */
export const trialKey = (): string => fullKey('main', `trial:${randomUUID()}`);

/** Runs `work` with a folder that is removed afterwards. */
export async function withScratchDir<Result>(work: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = await mkdtemp(join(tmpdir(), 'threadkeep-trial-'));
  try {
    return await work(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** The config without the paths that lead out of the state directory. */
export function withoutPaths(config: Config): Config {
  const agents = valueAt(config, ['agents', 'list']);
  return override(config, {
    'session.store': null,
    'agents.defaults.workspace': null,
    'agents.list': Array.isArray(agents)
      ? agents.map((agent: Config) => override(agent, { workspace: null }))
      : undefined,
  });
}

interface Isolation extends Variation {
  /** What takes the place of the user's storage and workspace. */
  standIns?: { storage: Plugin; workspace: Plugin };
}

/** Like `withKernel`, with the user's models and plugins, but on an empty state directory, storage and workspace, and offline but for the models. */
export function withIsolatedKernel<Result>(
  setup: Setup,
  { plugins = setup.plugins, standIns = { storage: storageJsonl, workspace }, ...variation }: Isolation,
  work: (kernel: Kernel, interrupt: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const others = offline(plugins, { also: FOR_TRIALS })
    .filter(({ provides = [] }) => !provides.some((slot) => STORAGE_SLOTS.includes(slot)))
    .map((plugin) => (plugin.provides?.includes('workspace') ? standIns.workspace : plugin));
  const isolated = {
    ...setup,
    config: override(withoutPaths(setup.config), { 'plugins.entries.recall.config.embedding': null }),
  };
  return withScratchDir((stateDir) =>
    withKernel(isolated, { ...variation, stateDir, plugins: [standIns.storage, ...others] }, work),
  );
}
