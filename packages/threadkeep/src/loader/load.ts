import { dirname } from 'node:path';
import type { Config, Mount } from '@threadkeep/kernel';
import { definePlugin, isThreadkeepError, type Plugin, z } from '@threadkeep/sdk';
import { BUNDLED, valueAt } from '@threadkeep/util';
import { likelyMeant } from '../config/check.js';
import { type ConfigFile, invalidConfig } from '../config/file.js';
import type { Tolerate } from '../config/lacking.js';
import {
  excludingKey,
  isTurnedOff,
  problemsUnderPlugins,
  type Switches,
  switchesSchema,
} from '../config/plugin-switches.js';
import { defaultPlugins, erasure, optionalPlugins } from '../plugins.js';
import { findPlugin, importPlugin, locate, locatePackage } from './import-plugin.js';

/** A plugin, and every name that the config may know it by: its own, its package's and its path. */
interface NamedPlugin {
  plugin: Plugin;
  names: string[];
}

/**
 * The config as the kernel gets it: each plugin's options are under its own name, and the switches that
 * the loader has applied are gone.
 */
function withOwnNames(file: ConfigFile, loaded: readonly NamedPlugin[]): ConfigFile {
  if (!file.config.plugins) return file;
  const { enabled: _enabled, allow: _allow, deny: _deny, entries: given = {}, ...rest } = file.config.plugins as Config;
  const ownName = (name: string): string => loaded.find(({ names }) => names.includes(name))?.plugin.name ?? name;

  for (const { plugin, names } of loaded) {
    const [first, second] = names.filter((name) => valueAt(given, [name, 'config']) !== undefined);
    if (second)
      throw invalidConfig(
        `plugins.entries.${first}.config and plugins.entries.${second}.config are both for plugin "${plugin.name}"; merge them into one`,
        file.path,
      );
  }
  const entries: Record<string, Config> = {};
  for (const [name, { enabled = true, ...entry }] of Object.entries(given as Record<string, Config>)) {
    // An entry that asks for a plugin in vain stays, so that `doctor` names it.
    const isInVain = enabled && !loaded.some(({ names }) => names.includes(name));
    if (isInVain || Object.keys(entry).length > 0) entries[ownName(name)] = { ...entries[ownName(name)], ...entry };
  }
  const unset = file.unset.map(({ name, path }) => {
    const isInEntry = path[0] === 'plugins' && path[1] === 'entries';
    return { name, path: isInEntry ? path.with(2, ownName(path[2] ?? '')) : path };
  });
  return { ...file, unset, config: { ...file.config, plugins: { ...rest, entries } } };
}

const loadSchema = z.object({ paths: z.array(z.string()).default([]) }).prefault({});
const schema = switchesSchema.extend({ load: loadSchema });

/** The part of the config that chooses plugins. */
export const pluginsMount: Mount = { path: ['plugins'], schema };

/** What the loader still reads once the switches are applied: options belong to their plugins. */
export const loadMount: Mount = {
  path: ['plugins'],
  schema: z.object({ load: loadSchema, entries: z.object({}) }),
};

const bundled = (plugin: Plugin): NamedPlugin => ({ plugin, names: [plugin.name, `@threadkeep/${plugin.name}`] });
const BUNDLED_NAMES = [...defaultPlugins, ...optionalPlugins].flatMap((plugin) => bundled(plugin).names);

/** The user's own plugins, as they are found. */
class OwnPlugins {
  readonly loaded: NamedPlugin[] = [];
  /** Every name met, also of plugins that were never imported. */
  readonly names = new Set<string>();
  /** Those that the config has, and keeps from running. */
  readonly turnedOff = new Set<string>();

  constructor(
    private readonly switches: Switches,
    private readonly warn: (text: string) => void,
    private readonly tolerate?: Tolerate,
  ) {}

  async add(source: string, locateIt: () => string | undefined): Promise<void> {
    try {
      await this.#load(source, locateIt);
    } catch (error) {
      if (!this.tolerate || !isThreadkeepError(error, 'PLUGIN_INVALID')) throw error;
      // Its entry, under a name that only the plugin knows, must not pass for a misspelling of its path.
      this.names.delete(source);
      this.tolerate(
        `${error.message.replace(/\.$/, '')}. If it provides the storage, the sessions shown are not those that it keeps.`,
      );
    }
  }

  /** Importing runs a plugin's code, so it is spared where the names that are known without it decide. */
  async #load(source: string, locateIt: () => string | undefined): Promise<void> {
    const { switches } = this;
    // A package may be called what a bundled plugin is, whose entry it must not take.
    const isFree = (name: string): boolean => !BUNDLED_NAMES.includes(name);
    this.names.add(source);
    if (!switches.enabled) return this.#leaveOut(source, 'plugins.enabled');
    if (isFree(source) && isTurnedOff(switches, [source])) return void this.turnedOff.add(source);

    const { url, packageName, id } = findPlugin(source, locateIt);
    const names = [source, packageName, id].flatMap((name) => (name && isFree(name) ? [name] : []));
    for (const name of names) this.names.add(name);
    if (isTurnedOff(switches, names)) return void this.turnedOff.add(source);
    if (id && excludingKey(switches, [id, ...names])) return this.#leaveOut(source, 'plugins.allow');

    const plugin = await importPlugin(source, url);
    this.names.add(plugin.name);
    const known = this.loaded.find((each) => each.plugin === plugin);
    if (known) known.names = [...new Set([...known.names, ...names])];
    else this.loaded.push({ plugin, names: [...new Set([plugin.name, ...names])] });
  }

  allowed(): NamedPlugin[] {
    return this.loaded.filter(({ plugin, names }) => {
      const key = excludingKey(this.switches, names);
      if (isTurnedOff(this.switches, names)) this.turnedOff.add(plugin.name);
      else if (key) this.#leaveOut(plugin.name, key);
      return !key;
    });
  }

  #leaveOut(name: string, key: string): void {
    this.turnedOff.add(name);
    this.warn(`Plugin "${name}" does not run, because of ${key}.`);
  }
}

/** Only a plugin itself knows what it has stored, and one that is turned off must not run. So an erasure names it. */
const namingInErasures = (names: readonly string[]): Plugin =>
  definePlugin({
    name: 'turned-off',
    ...BUNDLED,
    setup: (api) =>
      api.on('eraseSession', ({ keep }) => {
        for (const name of names) keep({ what: `anything that plugin "${name}" stored`, why: 'it is turned off' });
      }),
  });

/** A misspelt name would leave on what was to be turned off. */
function checkNames(
  file: ConfigFile,
  { entries, deny }: Switches,
  known: string[],
  warn: (text: string) => void,
): void {
  for (const [name, { enabled }] of Object.entries(entries)) {
    if (known.includes(name)) continue;
    const meant = likelyMeant(name, known);
    if (meant) throw invalidConfig(`plugins.entries.${name} names no plugin; rename it to "${meant}"`, file.path);
    if (enabled) warn(`plugins.entries.${name} names no loaded plugin or installed package, and is ignored.`);
  }
  for (const name of deny) {
    const meant = likelyMeant(name, known);
    if (meant && meant.toLowerCase() !== name.trim().toLowerCase())
      throw invalidConfig(`"${name}" in plugins.deny names no plugin; rename it to "${meant}"`, file.path);
  }
}

/**
 * The bundled plugins and then the user's own, less those that the config turns off and the defaults whose slot
 * another fills; and the config to start them with. With `tolerate`, a plugin that cannot be imported is left out.
 */
export async function choosePlugins(
  file: ConfigFile,
  warn: (text: string) => void,
  extraPaths: readonly string[] = [],
  tolerate?: Tolerate,
): Promise<{ plugins: Plugin[]; file: ConfigFile }> {
  const { data: settings, error } = schema.safeParse(file.config.plugins ?? {});
  if (error) throw invalidConfig(problemsUnderPlugins(error), file.path);
  const folder = dirname(file.path);
  const own = new OwnPlugins(settings, warn, tolerate);
  for (const source of settings.load.paths) await own.add(source, () => locate(source, folder));
  for (const source of extraPaths) await own.add(source, () => locate(source, process.cwd()));
  for (const [name, { enabled }] of Object.entries(settings.entries)) {
    if (BUNDLED_NAMES.includes(name) || own.names.has(name)) continue;
    const url = locatePackage(name, folder);
    if (url && enabled) await own.add(name, () => url);
    else if (url) own.turnedOff.add(name);
  }
  checkNames(file, settings, [...BUNDLED_NAMES, ...own.names], warn);

  const named = optionalPlugins.map(bundled).filter(({ names }) => names.some((name) => name in settings.entries));
  const enabled = [...defaultPlugins.map(bundled), ...named, ...own.allowed()].filter(
    ({ names }) => !isTurnedOff(settings, names),
  );
  const all = enabled.map(({ plugin }) => plugin);
  if (own.turnedOff.size > 0 && all.includes(erasure)) all.push(namingInErasures([...own.turnedOff]));
  const taken = all.flatMap((plugin) => (defaultPlugins.includes(plugin) ? [] : (plugin.provides ?? [])));
  return {
    plugins: all.filter(
      (plugin) => !defaultPlugins.includes(plugin) || !plugin.provides?.some((slot) => taken.includes(slot)),
    ),
    file: withOwnNames(file, enabled),
  };
}
