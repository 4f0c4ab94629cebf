import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join, posix, relative, resolve } from 'node:path';
import { liesIn } from '@threadkeep/util';
import type { ImportReport } from './report.js';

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
    if (liesIn(this.root, path)) return path;
    if (!this.#refused.has(named))
      this.report.problems.push(
        `${this.nameOf(named)} leads out of ${this.root}, and was not read. If it belongs to the state, import a copy made with "cp -aL".`,
      );
    this.#refused.add(named);
    return undefined;
  }
}

/** The usual names of a state directory, with or without a profile. */
const USUAL_ROOT = /^((?:~|\$\{HOME\}|\/|[a-z]:).*?\/\.openclaw(?:-[\w-]+)?)(?=\/|$)/i;
const HOME = /^(~|\$\{HOME\})(?=\/)/;

const tidy = (path: string): string => posix.normalize(path.replaceAll('\\', '/')).replace(/\/$/, '');

/** Knows the paths that lead into the state directory, where it is now or where OpenClaw had it. */
export class OldPaths {
  readonly #roots: string[];
  readonly #isFormerKnown: boolean;

  /** @param former Where its own records say that it was. Without any, a folder with the usual name is taken for it. */
  constructor(current: readonly string[], former: readonly string[]) {
    this.#roots = [...current, ...former].map(tidy).sort((a, b) => b.length - a.length);
    this.#isFormerKnown = former.length > 0;
  }

  /** The path from the state directory, if it leads there. */
  inside(named: string): string | undefined {
    if (named.includes('\n')) return undefined;
    const path = tidy(named).replace(/^\$\{OPENCLAW_STATE_DIR\}/, () => this.#roots[0] ?? '');
    const usual = USUAL_ROOT.exec(path)?.[1];
    const isSameName = (root: string): boolean => HOME.test(path) && root.endsWith(usual?.replace(HOME, '') ?? '\0');
    const root =
      this.#roots.find((each) => path === each || path.startsWith(`${each}/`)) ??
      (!this.#isFormerKnown || this.#roots.some(isSameName) ? usual : undefined);
    return root === undefined ? undefined : path.slice(root.length + 1);
  }
}
