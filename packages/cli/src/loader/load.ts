import { dirname } from 'node:path';
import type { Mount } from '@threadkeep/kernel';
import { type Plugin, ThreadkeepError, z } from '@threadkeep/sdk';
import { likelyMeant } from '../config/check.js';
import type { ConfigFile } from '../config/file.js';
import { defaultPlugins, optionalPlugins } from '../plugins.js';
import { importPlugin } from './import-plugin.js';
import { locate, locatePackage } from './locate.js';

const schema = z.object({
  load: z
    .object({ paths: z.array(z.string()).default([]).describe('Plugins to load: files, folders or package names.') })
    .prefault({}),
  entries: z
    .record(z.string(), z.object({ enabled: z.boolean().default(true), config: z.unknown().optional() }))
    .default({})
    .describe('Each plugin’s switch and options, by its name. The name of an installed package loads it.'),
});

/** The part of the config that chooses plugins. */
export const pluginsMount: Mount = { path: ['plugins'], schema };

/** The bundled plugins and then the user's own, less those that the config turns off and the defaults whose slot another fills. */
export async function choosePlugins(
  file: ConfigFile,
  warn: (text: string) => void,
  extraPaths: readonly string[] = [],
): Promise<Plugin[]> {
  const parsed = schema.safeParse(file.config.plugins ?? {});
  if (!parsed.success) {
    const problems = parsed.error.issues.map(({ path, message }) => `${['plugins', ...path].join('.')}: ${message}`);
    throw new ThreadkeepError('CONFIG_INVALID', `Invalid config in ${file.path}: ${problems.join('; ')}.`);
  }
  const { load, entries } = parsed.data;
  const folder = dirname(file.path);
  const plugins = [...defaultPlugins, ...optionalPlugins.filter(({ name }) => name in entries)];
  for (const source of load.paths) plugins.push(await importPlugin(source, () => locate(source, folder)));
  for (const source of extraPaths) plugins.push(await importPlugin(source, () => locate(source, process.cwd())));

  for (const [name, { enabled }] of Object.entries(entries)) {
    const names = plugins.map((plugin) => plugin.name);
    if (names.includes(name)) continue;
    const url = enabled ? locatePackage(name, folder) : undefined;
    const meant = likelyMeant(name, [...names, ...optionalPlugins.map((plugin) => plugin.name)]);
    if (url) plugins.push(await importPlugin(name, () => url));
    else if (meant)
      throw new ThreadkeepError(
        'CONFIG_INVALID',
        `Invalid config in ${file.path}: plugins.entries.${name} names no plugin; rename it to "${meant}".`,
      );
    else if (enabled) warn(`plugins.entries.${name} names no loaded plugin or installed package, and is ignored.`);
  }
  const enabled = [...new Set(plugins)].filter(({ name }) => entries[name]?.enabled ?? true);
  const taken = enabled.flatMap((plugin) => (defaultPlugins.includes(plugin) ? [] : (plugin.provides ?? [])));
  return enabled.filter(
    (plugin) => !defaultPlugins.includes(plugin) || !plugin.provides?.some((slot) => taken.includes(slot)),
  );
}
