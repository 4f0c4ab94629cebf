// Which files a plugin was loaded from, and whether one has been edited since.
import { statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** Node keeps a module for ever under its URL, so each later load of a plugin has a number in this query parameter. */
export const RELOAD_PARAMETER = 'reload';

/** An import by a relative path, as the resolve hook reports it. */
export interface FileImport {
  parent: string;
  url: string;
  stamp: string;
}

/** Changes when the file does. */
export function stampOf(url: string): string {
  const stats = statSync(new URL(url), { throwIfNoEntry: false });
  return `${stats?.mtimeMs} ${stats?.ctimeMs} ${stats?.size}`;
}

/** The modules that have been loaded, by URL. */
export class ModuleFiles {
  readonly #stamps = new Map<string, string>();
  readonly #imports = new Map<string, Set<string>>();

  add({ parent, url, stamp }: FileImport): void {
    // Node reads a file only for its first import.
    if (!this.#stamps.has(url)) this.#stamps.set(url, stamp);
    this.#imports.set(parent, (this.#imports.get(parent) ?? new Set<string>()).add(url));
  }

  isEdited(entry: string): boolean {
    return this.#reachedFrom(entry).some((url) => stampOf(url) !== this.#stamps.get(url));
  }

  pathsOf(entry: string): string[] {
    return this.#reachedFrom(entry).map((url) => fileURLToPath(url));
  }

  #reachedFrom(entry: string): string[] {
    const reached = new Set([entry]);
    for (const url of reached) for (const imported of this.#imports.get(url) ?? []) reached.add(imported);
    return [...reached];
  }
}
