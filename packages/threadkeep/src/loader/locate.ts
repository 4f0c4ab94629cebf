import { existsSync, readFileSync, statSync } from 'node:fs';
import { register } from 'node:module';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expandHome } from '../config/file.js';

let hooked = false;

/** The hook runs on its own thread, so it starts only when there is a plugin to load. */
function startHook(): void {
  if (!hooked) register(new URL('../loader/resolve-hook.js', import.meta.url));
  hooked = true;
}

type Exports = string | { [condition: string]: Exports | undefined };

function exported(exports: Exports | undefined): string | undefined {
  return typeof exports === 'object' ? exported(exports['.'] ?? exports.import ?? exports.default) : exports;
}

export const readJson = <Value>(path: string): Value =>
  JSON.parse(new TextDecoder().decode(readFileSync(path))) as Value;

export function entryOfFolder(folder: string): string {
  const manifest = join(folder, 'package.json');
  const { exports, main, openclaw } = existsSync(manifest)
    ? readJson<{ exports?: Exports; main?: string; openclaw?: { extensions?: string[] } }>(manifest)
    : {};
  const names = [openclaw?.extensions?.[0], exported(exports), main, 'index.mjs', 'index.js', 'index.ts'];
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
