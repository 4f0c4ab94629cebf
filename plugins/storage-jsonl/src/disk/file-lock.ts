import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { PRIVATE_FILE } from './durable.js';
import { codeOf, ifMissing } from './errors.js';
import { isAlive, parseHolder, thisHolder } from './lock-holder.js';
import { busy, type LockWait } from './mutex.js';

// Every step here is synchronous, to keep the gap between looking at a lock and acting on it short.

/** A lock is empty for a moment while its holder writes it. */
const UNREADABLE_GRACE_MS = 5000;
const POLL_MS = 40;

function create(path: string, text: string): boolean {
  try {
    writeFileSync(path, text, { flag: 'wx', mode: PRIVATE_FILE });
    return true;
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return false;
    if ((error as NodeJS.ErrnoException).syscall === 'write') rmSync(path, { force: true });
    throw error;
  }
}

function read(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    return ifMissing(error);
  }
}

export function isStale(path: string, maxAgeMs: number): boolean {
  const holder = parseHolder(read(path) ?? '');
  if (holder) return !isAlive(holder) || Date.now() - Date.parse(holder.createdAt) > maxAgeMs;
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats !== undefined && Math.abs(Date.now() - stats.mtimeMs) > UNREADABLE_GRACE_MS;
}

/** Works under a second lock: of two who find a lock stale, the slower would remove the other's new one. */
function removeIfStale(path: string, maxAgeMs: number): void {
  if (!isStale(path, maxAgeMs)) return;
  const guard = `${path}.reclaim`;
  if (isStale(guard, UNREADABLE_GRACE_MS)) rmSync(guard, { force: true });
  if (!create(guard, JSON.stringify(thisHolder()))) return;
  try {
    if (isStale(path, maxAgeMs)) rmSync(path, { force: true });
  } finally {
    rmSync(guard, { force: true });
  }
}

/**
 * Takes a lock between processes, and resolves to the function that releases it.
 * @param maxAgeMs The age at which even a live holder loses the lock.
 */
export async function lockFile(path: string, maxAgeMs: number, { until, signal }: LockWait): Promise<() => void> {
  for (;;) {
    signal?.throwIfAborted();
    removeIfStale(path, maxAgeMs);
    const text = JSON.stringify(thisHolder(), null, 2);
    if (create(path, text)) {
      return () => {
        if (read(path) === text) rmSync(path, { force: true });
      };
    }
    if (performance.now() >= until) throw busy(`process ${parseHolder(read(path) ?? '')?.pid ?? '?'} holds ${path}`);
    await sleep(POLL_MS * (0.5 + Math.random()));
  }
}
