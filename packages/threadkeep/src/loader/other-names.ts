import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { entryOfFolder, readJson } from './locate.js';

/** The `openclaw.plugin.json` beside an entry file, or beside its folder. */
export function manifestOf(url: string): { id?: string; configSchema?: object } {
  const folder = dirname(fileURLToPath(url));
  const path = [folder, dirname(folder)].map((each) => join(each, 'openclaw.plugin.json')).find(existsSync);
  return path ? readJson(path) : {};
}

/** The name of the package whose entry file this is. A file that merely lies in a project has none. */
export function packageNameOf(url: string): string | undefined {
  const file = fileURLToPath(url);
  for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
    const manifest = join(folder, 'package.json');
    const name = existsSync(manifest) ? readJson<{ name?: string }>(manifest).name : undefined;
    if (name) return entryOfFolder(folder) === file ? name : undefined;
  }
  return undefined;
}
