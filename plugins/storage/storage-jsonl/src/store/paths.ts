import { basename, dirname, join } from 'node:path';

/** A store file, and our bookkeeping for it. */
export interface StorePaths {
  snapshot: string;
  /** A dot-folder, which OpenClaw ignores. */
  folder: string;
  journal: string;
  lock: string;
  staged: string;
  lastGood: string;
  newRows: string;
}

export function storePaths(snapshot: string): StorePaths {
  const folder = join(dirname(snapshot), '.threadkeep');
  const own = (suffix: string): string => join(folder, `${basename(snapshot)}.${suffix}`);
  return {
    snapshot,
    folder,
    journal: own('journal'),
    lock: own('lock'),
    staged: own('next'),
    lastGood: own('good'),
    newRows: own('added'),
  };
}
