// Finds a user's plugin, and imports it.
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { register } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { MessageChannel, type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import { adaptPlugin, messageOf, type Plugin, type PortablePlugin, ThreadkeepError } from '@threadkeep/sdk';
import { valueAt, withDeadline } from '@threadkeep/util';
import { expandHome } from '../config/file.js';
import { type FileImport, ModuleFiles, RELOAD_PARAMETER, stampOf } from './plugin-files.js';

const IMPORT_TIMEOUT_MS = 10_000;

let hookReports: MessagePort | undefined;
const moduleFiles = new ModuleFiles();

/** The hook runs on its own thread, so it starts only when there is a plugin to load. */
function startHook(): void {
  if (hookReports) return;
  const { port1, port2 } = new MessageChannel();
  register(new URL('../loader/resolve-hook.js', import.meta.url), { data: port2, transferList: [port2] });
  hookReports = port1;
}

/** With all that the hook has reported so far. */
function loadedFiles(): ModuleFiles {
  for (;;) {
    const report = hookReports && receiveMessageOnPort(hookReports);
    if (!report) return moduleFiles;
    moduleFiles.add(report.message as FileImport);
  }
}

type Exports = string | { [condition: string]: Exports | undefined };

function exported(exports: Exports | undefined): string | undefined {
  return typeof exports === 'object' ? exported(exports['.'] ?? exports.import ?? exports.default) : exports;
}

const readJson = <Value>(path: string): Value => JSON.parse(new TextDecoder().decode(readFileSync(path))) as Value;

function entryOfFolder(folder: string): string {
  const manifest = join(folder, 'package.json');
  const { exports, main, openclaw } = existsSync(manifest)
    ? readJson<{ exports?: Exports; main?: string; openclaw?: { extensions?: string[] } }>(manifest)
    : {};
  // In an author's folder, what `plugins build` wrote may be older than the source.
  const source = exported(exports) === './dist/index.js' && !folder.includes('node_modules') ? 'index.ts' : undefined;
  const names = [openclaw?.extensions?.[0], source, exported(exports), main, 'index.mjs', 'index.js', 'index.ts'];
  return names.flatMap((name) => (name ? [join(folder, name)] : [])).find(existsSync) ?? join(folder, 'index.js');
}

/** The URL of a package installed beside the config file, or beside Threadkeep. */
export function locatePackage(name: string, configDir: string): string | undefined {
  if (!/^(@[\w.-]+\/)?\w[\w./-]*$/.test(name)) return undefined;
  startHook();
  for (const from of [pathToFileURL(join(configDir, '/')).href, import.meta.url]) {
    try {
      const url = import.meta.resolve(`threadkeep-package:${name}?from=${encodeURIComponent(from)}`);
      if (url.startsWith('file:')) return url;
    } catch {
      // Not installed there.
    }
  }
  return undefined;
}

/** The URL of a plugin given as a file, a folder or a package name. Paths start at the config file's folder. */
export function locate(source: string, configDir: string): string | undefined {
  const path = resolve(configDir, expandHome(source));
  if (!existsSync(path)) return locatePackage(source, configDir);
  startHook();
  return pathToFileURL(statSync(path).isDirectory() ? entryOfFolder(path) : path).href;
}

/** The `openclaw.plugin.json` beside an entry file, or beside its folder. */
function manifestOf(url: string): { id?: string; configSchema?: object } {
  const folder = dirname(fileURLToPath(url));
  const path = [folder, dirname(folder)].map((each) => join(each, 'openclaw.plugin.json')).find(existsSync);
  return path ? readJson(path) : {};
}

/** The name of the package whose entry file this is. A file that merely lies in a project has none. */
function packageNameOf(url: string): string | undefined {
  const file = fileURLToPath(url);
  for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
    const manifest = join(folder, 'package.json');
    const name = existsSync(manifest) ? readJson<{ name?: string }>(manifest).name : undefined;
    if (name) return entryOfFolder(folder) === file ? name : undefined;
  }
  return undefined;
}

type Exported = Partial<Plugin & PortablePlugin>;

/** The latest import of an entry file. */
interface Import {
  url: string;
  /** Absent if the import failed. */
  plugin?: Promise<Plugin>;
}

/** A reload sets up only the plugins that changed, which it tells by identity. */
const imports = new Map<string, Import>();
let reloads = 0;

/** The files of the plugins that have been imported, also of those that failed. */
export const pluginFiles = (): string[] => [...imports.values()].flatMap(({ url }) => loadedFiles().pathsOf(url));

async function pluginAt(url: string): Promise<Plugin> {
  const load = async (): Promise<{ default?: unknown }> => import(url);
  const module = await withDeadline({ ms: IMPORT_TIMEOUT_MS, what: 'Its import' }, load).catch((error: unknown) => {
    if (!(error instanceof SyntaxError)) throw error;
    throw new Error(`${error.message}. "node --check ${fileURLToPath(url)}" may show where.`);
  });
  // CommonJS that was compiled from a default export has it one level deeper.
  const exported = valueAt(module, ['default', 'default']) ?? module.default ?? module;
  const entry = (typeof exported === 'function' ? { register: exported } : exported) as Exported;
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

async function currentPlugin(entry: string): Promise<Plugin> {
  const last = imports.get(entry);
  if (last?.plugin) {
    const plugin = await last.plugin;
    // A running kernel cannot change its storage, and would refuse every later edit of the config for it.
    if (plugin.provides?.includes('storage') || !loadedFiles().isEdited(last.url)) return plugin;
  }
  // Node follows links, and the hook reports the real file as the importer.
  const real = existsSync(new URL(entry)) ? pathToFileURL(realpathSync(new URL(entry))).href : entry;
  const url = last ? `${real}?${RELOAD_PARAMETER}=${++reloads}` : real;
  loadedFiles().add({ parent: '', url, stamp: stampOf(url) });
  const plugin = pluginAt(url);
  imports.set(entry, { url, plugin });
  plugin.catch(() => imports.set(entry, { url }));
  return plugin;
}

export async function importPlugin(source: string, url: string): Promise<Plugin> {
  try {
    return await currentPlugin(url);
  } catch (cause) {
    throw cannotLoad(source, cause);
  }
}

/**
 * Loads a plugin as the command does: from a file, a folder or a package, in JavaScript or TypeScript, in our form or OpenClaw's.
 * It gives the same object until one of the plugin's files is edited, and then loads them again.
 * @example
 * const kernel = await createKernel({ plugins: [...defaultPlugins, await loadPlugin('./my-provider')] });
 */
export async function loadPlugin(source: string): Promise<Plugin> {
  return importPlugin(source, findPlugin(source, () => locate(source, process.cwd())).url);
}
