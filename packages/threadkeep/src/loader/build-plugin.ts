import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { ThreadkeepError } from '@threadkeep/sdk';

const NOT_SOURCE = /^(\.|node_modules$|dist$)|\.(d|test)\.\w+$/;

async function sourcesIn(root: string, folder = ''): Promise<string[]> {
  const sources: string[] = [];
  for (const entry of await readdir(join(root, folder), { withFileTypes: true })) {
    if (NOT_SOURCE.test(entry.name)) continue;
    const path = join(folder, entry.name);
    if (entry.isDirectory()) sources.push(...(await sourcesIn(root, path)));
    else if (/\.m?[jt]s$/.test(path)) sources.push(path);
  }
  return sources;
}

/** Writes a plugin's code into `dist` without its types, since Node runs no TypeScript from an installed package. */
export async function buildPlugin(folder: string): Promise<string[]> {
  if (!existsSync(join(folder, 'index.ts')))
    throw new ThreadkeepError('PLUGIN_INVALID', `${folder} has no index.ts. Run this in a TypeScript plugin's folder.`);
  const { stripTypes } = await import('./strip-types.js');
  const written: string[] = [];
  for (const source of await sourcesIn(folder)) {
    const output = join('dist', source.replace(/ts$/, 'js'));
    await mkdir(dirname(join(folder, output)), { recursive: true });
    await writeFile(join(folder, output), stripTypes(await readFile(join(folder, source), 'utf8'), source));
    written.push(output);
  }
  return written;
}
