import type { Config } from '@threadkeep/kernel';
import { type Plugin, ThreadkeepError } from '@threadkeep/sdk';
import { valueAt } from '@threadkeep/util';
import type { ConfigFile } from '../config/file.js';

/** A plugin, and every name that the config may know it by: its own, its package's and its path. */
export interface NamedPlugin {
  plugin: Plugin;
  names: string[];
}

/**
 * The config as the kernel gets it: each plugin's options are under its own name, and the switches that
 * the loader has applied are gone.
 */
export function withOwnNames(file: ConfigFile, loaded: readonly NamedPlugin[]): ConfigFile {
  if (!file.config.plugins) return file;
  const { enabled: _enabled, allow: _allow, deny: _deny, entries: given = {}, ...rest } = file.config.plugins as Config;
  const ownName = (name: string): string => loaded.find(({ names }) => names.includes(name))?.plugin.name ?? name;

  for (const { plugin, names } of loaded) {
    const [first, second] = names.filter((name) => valueAt(given, [name, 'config']) !== undefined);
    if (second)
      throw new ThreadkeepError(
        'CONFIG_INVALID',
        `Invalid config in ${file.path}: plugins.entries.${first}.config and plugins.entries.${second}.config are both for plugin "${plugin.name}"; merge them into one.`,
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
