import { dirname } from 'node:path';
import type { Mount } from '@threadkeep/kernel';
import { messageOf, type Plugin, ThreadkeepError, withDeadline, z } from '@threadkeep/sdk';
import { likelyMeant } from '../config/check.js';
import type { ConfigFile } from '../config/file.js';
import { locate, locatePackage } from './locate.js';

const IMPORT_TIMEOUT_MS = 10_000;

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

async function importPlugin(source: string, url: () => string | undefined): Promise<Plugin> {
  try {
    const found = url();
    if (!found)
      throw new Error('there is no such file, folder or installed package. Paths start at the config file’s folder.');
    const { default: plugin } = await withDeadline(
      { ms: IMPORT_TIMEOUT_MS, what: 'Its import' },
      () => import(found) as Promise<{ default?: Plugin }>,
    );
    if (typeof plugin?.setup === 'function' && typeof plugin.name === 'string') return plugin;
    throw new Error('its default export is not a plugin. Use `export default definePlugin({ name, setup })`.');
  } catch (cause) {
    throw new ThreadkeepError('PLUGIN_INVALID', `Cannot load plugin "${source}": ${messageOf(cause)}`, { cause });
  }
}

/** The bundled plugins and then the user's own, less those that the config turns off. */
export async function choosePlugins(
  file: ConfigFile,
  bundled: readonly Plugin[],
  warn: (text: string) => void,
): Promise<Plugin[]> {
  const parsed = schema.safeParse(file.config.plugins ?? {});
  if (!parsed.success) {
    const problems = parsed.error.issues.map(({ path, message }) => `${['plugins', ...path].join('.')}: ${message}`);
    throw new ThreadkeepError('CONFIG_INVALID', `Invalid config in ${file.path}: ${problems.join('; ')}.`);
  }
  const { load, entries } = parsed.data;
  const folder = dirname(file.path);
  const plugins = [...bundled];
  for (const source of load.paths) plugins.push(await importPlugin(source, () => locate(source, folder)));

  for (const [name, { enabled }] of Object.entries(entries)) {
    const names = plugins.map((plugin) => plugin.name);
    if (names.includes(name)) continue;
    const url = enabled ? locatePackage(name, folder) : undefined;
    const meant = likelyMeant(name, names);
    if (url) plugins.push(await importPlugin(name, () => url));
    else if (meant)
      throw new ThreadkeepError(
        'CONFIG_INVALID',
        `Invalid config in ${file.path}: plugins.entries.${name} names no plugin; rename it to "${meant}".`,
      );
    else if (enabled) warn(`plugins.entries.${name} names no loaded plugin or installed package, and is ignored.`);
  }
  return plugins.filter(({ name }) => entries[name]?.enabled ?? true);
}
