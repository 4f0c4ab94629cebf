import { type Plugin, ThreadkeepError, VERSION } from '@threadkeep/sdk';
import satisfies from 'semver/functions/satisfies.js';
import { PluginError } from './plugin-error.js';

function refuse(plugin: Plugin, problem: string): never {
  throw new PluginError(plugin.name, 'PLUGIN_INCOMPATIBLE', `Plugin "${plugin.name}" ${problem}`);
}

function dependency(plugin: Plugin, requirement: string, plugins: readonly Plugin[]): Plugin {
  const [name = '', range] = requirement.split(/(?<=.)@/);
  const found =
    plugins.find((other) => other.provides?.some((slot) => slot === name)) ??
    plugins.find((other) => other.name === name);
  if (!found)
    refuse(
      plugin,
      `requires "${name}", which no loaded plugin provides. Add one that does, or remove "${plugin.name}".`,
    );
  if (range && !satisfies(found.version ?? '', range)) {
    refuse(
      plugin,
      `requires "${name}" ${range}, but its version is ${found.version ?? 'not stated'}. Update one of them.`,
    );
  }
  return found;
}

/** Checks versions, and puts each plugin after those it requires. Otherwise the given order stands. */
export function orderPlugins(plugins: readonly Plugin[]): Plugin[] {
  const ordered = new Set<Plugin>();
  const visit = (plugin: Plugin, path: readonly Plugin[]): void => {
    if (ordered.has(plugin)) return;
    if (path.includes(plugin)) {
      refuse(plugin, `requires itself: ${[...path, plugin].map(({ name }) => name).join(' → ')}.`);
    }
    for (const requirement of plugin.requires ?? []) visit(dependency(plugin, requirement, plugins), [...path, plugin]);
    ordered.add(plugin);
  };
  plugins.forEach((plugin, index) => {
    if (typeof plugin?.name !== 'string' || typeof plugin.setup !== 'function') {
      throw new ThreadkeepError(
        'PLUGIN_INVALID',
        `Plugin ${index + 1} of the list lacks a name or a setup function. Make it with definePlugin.`,
      );
    }
    if (plugins.findIndex(({ name }) => name === plugin.name) < index) refuse(plugin, 'is listed twice. Remove one.');
    if (plugin.kernel && !satisfies(VERSION, plugin.kernel)) {
      refuse(plugin, `needs kernel ${plugin.kernel}, but this is ${VERSION}. Update the plugin or Threadkeep.`);
    }
  });
  for (const plugin of plugins) visit(plugin, []);
  return [...ordered];
}
