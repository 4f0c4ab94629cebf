import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import type { ImportReport } from './report.js';

/** Whether `path` is `folder` or lies in it. */
export function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** OpenClaw's state directory. Its names and links are not trusted: nothing is read that lies outside it. */
export class SourceFolder {
  readonly root: string;
  readonly #refused = new Set<string>();

  constructor(
    path: string,
    private readonly report: ImportReport,
  ) {
    this.root = realpathSync(path);
  }

  /** The real path of a file, if it is there. */
  file(...parts: string[]): string | undefined {
    const path = this.#real(parts);
    return path && statSync(path).isFile() ? path : undefined;
  }

  /** The real path of a folder, if it is there. */
  folder(...parts: string[]): string | undefined {
    const path = this.#real(parts);
    return path && statSync(path).isDirectory() ? path : undefined;
  }

  namesIn(...parts: string[]): string[] {
    const folder = this.folder(...parts);
    return folder ? readdirSync(folder).sort() : [];
  }

  /** A path as the report gives it. */
  nameOf(path: string): string {
    return relative(this.root, path);
  }

  #real(parts: string[]): string | undefined {
    const named = resolve(this.root, join(...parts));
    if (!existsSync(named)) return undefined;
    const path = realpathSync(named);
    if (isWithin(this.root, path)) return path;
    if (!this.#refused.has(named))
      this.report.problems.push(
        `${this.nameOf(named)} leads out of ${this.root}, and was not read. If it belongs to the state, import a copy made with "cp -aL".`,
      );
    this.#refused.add(named);
    return undefined;
  }
}
