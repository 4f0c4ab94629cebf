import { readdir } from 'node:fs/promises';
import { isAbsolute, relative, sep } from 'node:path';
import { codeOf } from './errors.js';

/** For `catch`: a file that does not exist gives undefined. */
export function ifMissing(error: unknown): undefined {
  if (codeOf(error) !== 'ENOENT') throw error;
}

/** A folder that does not exist has none. */
export const namesIn = async (folder: string): Promise<string[]> => (await readdir(folder).catch(ifMissing)) ?? [];

/** Whether `path` is `folder` or lies in it. Links are not followed. */
export function liesIn(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}
