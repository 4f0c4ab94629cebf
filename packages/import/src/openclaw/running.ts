import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { ThreadkeepError } from '@threadkeep/sdk';
import { isAlive } from '@threadkeep/storage-jsonl';
import { isObject } from '@threadkeep/util';
import { type Fields, parseFields, textIn } from './fields.js';

const MAX_LOCK_BYTES = 2 ** 16;

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    // It is absent, or another user's.
    return [];
  }
}

/** The locks in the `openclaw-<uid>` folders of a temporary folder. */
function locksIn(temporary: string): Fields[] {
  return namesIn(temporary)
    .filter((name) => /^openclaw(-\d+)?$/.test(name))
    .flatMap((folder) => namesIn(join(temporary, folder)).map((name) => join(temporary, folder, name)))
    .filter((path) => /gateway\.\w+\.lock$/.test(path))
    .map((path) => {
      const stats = statSync(path, { throwIfNoEntry: false });
      return stats?.isFile() && stats.size < MAX_LOCK_BYTES && parseFields(readFileSync(path, 'utf8'));
    })
    .filter(isObject);
}

/** Fails while a gateway of OpenClaw holds its lock on this directory. Older releases keep the lock outside it. */
export function refuseRunningOpenClaw(root: string): void {
  const own = locksIn(join(root, 'tmp'));
  for (const lock of [...own, ...locksIn(tmpdir())]) {
    const { pid, createdAt, startTime, stateDir, configPath } = lock;
    const folder = textIn(stateDir) ?? (typeof configPath === 'string' ? dirname(configPath) : undefined);
    // A copy of the directory has a copy of the lock.
    const isOurs = folder === undefined ? own.includes(lock) : existsSync(folder) && realpathSync(folder) === root;
    if (!isOurs || typeof pid !== 'number' || pid <= 0) continue;
    const starttime = typeof startTime === 'number' ? startTime : undefined;
    if (isAlive({ pid, starttime, createdAt: textIn(createdAt) ?? new Date().toISOString() }))
      throw new ThreadkeepError(
        'OPENCLAW_RUNNING',
        `OpenClaw (process ${pid}) is running on ${root}, and what it writes meanwhile would stay behind. Stop it with "openclaw gateway stop", and run this again.`,
      );
  }
}
