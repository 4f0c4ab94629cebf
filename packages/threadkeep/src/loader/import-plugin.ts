import { fileURLToPath } from 'node:url';
import { adaptPlugin, messageOf, type Plugin, type PortablePlugin, ThreadkeepError } from '@threadkeep/sdk';
import { valueAt, withDeadline } from '@threadkeep/util';
import { locate } from './locate.js';
import { manifestOf, packageNameOf } from './other-names.js';

const IMPORT_TIMEOUT_MS = 10_000;

/** A reload sets up only the plugins that changed, which it tells by identity. */
const imported = new Map<string, Plugin>();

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

const cannotLoad = (source: string, cause: unknown): ThreadkeepError =>
  new ThreadkeepError('PLUGIN_INVALID', `Cannot load plugin "${source}": ${messageOf(cause)}`, { cause });

/** Where a plugin is, and what it is called as far as can be told without running it. */
export function findPlugin(
  source: string,
  locate: () => string | undefined,
): { url: string; packageName?: string; id?: string } {
  try {
    const url = locate();
    if (!url)
      throw new Error('there is no such file, folder or installed package. Paths in a config start at its folder.');
    return { url, packageName: packageNameOf(url), id: manifestOf(url).id };
  } catch (cause) {
    throw cannotLoad(source, cause);
  }
}

export async function importPlugin(source: string, url: string): Promise<Plugin> {
  try {
    const plugin = imported.get(url) ?? (await pluginAt(url));
    imported.set(url, plugin);
    return plugin;
  } catch (cause) {
    throw cannotLoad(source, cause);
  }
}

/**
 * Loads a plugin as the command does: from a file, a folder or a package, in JavaScript or TypeScript, in our form or OpenClaw's.
 * @example
 * const kernel = await createKernel({ plugins: [...defaultPlugins, await loadPlugin('./my-provider')] });
 */
export async function loadPlugin(source: string): Promise<Plugin> {
  return importPlugin(source, findPlugin(source, () => locate(source, process.cwd())).url);
}
