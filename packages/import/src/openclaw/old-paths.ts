import { posix } from 'node:path';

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
