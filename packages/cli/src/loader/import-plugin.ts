import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { adaptPlugin, messageOf, type Plugin, type PortablePlugin, ThreadkeepError } from '@threadkeep/sdk';
import { withDeadline } from '@threadkeep/util';
import { valueAt } from '../config/file.js';
import { readJson } from './locate.js';

const IMPORT_TIMEOUT_MS = 10_000;

/** A reload sets up only the plugins that changed, which it tells by identity. */
const imported = new Map<string, Plugin>();

/** The `openclaw.plugin.json` beside an entry file, or beside its folder. */
function manifestOf(url: string): { id?: string; configSchema?: object } {
  const folder = dirname(fileURLToPath(url));
  const path = [folder, dirname(folder)].map((each) => join(each, 'openclaw.plugin.json')).find(existsSync);
  return path ? readJson(path) : {};
}

async function pluginAt(url: string): Promise<Plugin> {
  const module = await withDeadline(
    { ms: IMPORT_TIMEOUT_MS, what: 'Its import' },
    () =>
      import(url).catch((error: unknown) =>
        Promise.reject(
          error instanceof SyntaxError
            ? new Error(`${error.message}. "node --check ${fileURLToPath(url)}" may show where.`)
            : error,
        ),
      ) as Promise<{ default?: unknown }>,
  );
  // CommonJS that was compiled from a default export has it one level deeper.
  const exported = valueAt(module, ['default', 'default']) ?? module.default ?? module;
  const entry = (typeof exported === 'function' ? { register: exported } : exported) as Partial<
    Plugin & PortablePlugin
  >;
  if (typeof entry.setup === 'function' && typeof entry.name === 'string') return entry as Plugin;
  const { id = entry.id, configSchema } = manifestOf(url);
  if (typeof entry.register === 'function' && typeof id === 'string')
    return adaptPlugin({ ...entry, id, register: entry.register.bind(entry) } as PortablePlugin, configSchema);
  throw new Error(
    'its default export is not a plugin. Use `export default definePlugin({ name, setup })`, or OpenClaw’s `{ id, register }`.',
  );
}

export async function importPlugin(source: string, locate: () => string | undefined): Promise<Plugin> {
  try {
    const url = locate();
    if (!url)
      throw new Error('there is no such file, folder or installed package. Paths in a config start at its folder.');
    const plugin = imported.get(url) ?? (await pluginAt(url));
    imported.set(url, plugin);
    return plugin;
  } catch (cause) {
    throw new ThreadkeepError('PLUGIN_INVALID', `Cannot load plugin "${source}": ${messageOf(cause)}`, { cause });
  }
}
