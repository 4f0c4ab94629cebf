import { closeSync, existsSync, fstatSync, futimesSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { type LockWait, sessionBusy } from '@threadkeep/storage-kit';
import { backoffMs, codeOf, ifMissing, pause } from '@threadkeep/util';
import { PRIVATE_FILE } from './durable.js';
import { hasKernelLock, takeKernelLock } from './kernel-lock.js';
import { isAlive, locate, parseHolder, thisHolder } from './lock-holder.js';

// Looking at a lock and acting on it are synchronous, to keep the gap between them short.
//
// A holder whose pid we cannot see is judged by two signs of life. Every lock has a heartbeat. A lock without an age
// limit also has a kernel lock, which lasts while its holder is busy or paused, but takes a few milliseconds to get.

/** A lock is empty for a moment while its holder writes it. */
const UNREADABLE_GRACE_MS = 5000;
const HEARTBEAT_MS = 200;
/** These two and a poll add up to less than two seconds, in which a dead container's lock is reclaimed. */
const SILENCE_MS = 1250;
const WATCH_MS = 2.5 * HEARTBEAT_MS;
const POLL = { firstMs: 20, longestMs: 80 };

/** By path, the text of locks that this process released but could not remove. Their holder lives, yet they are stale. */
const leftBehind = new Map<string, string>();

interface Found {
  text: string;
  touchedAt: number;
}

/** Returns the open file, or undefined if the lock is taken. */
function create(path: string, text: string): number | undefined {
  let fd: number | undefined;
  try {
    fd = openSync(path, 'wx+', PRIVATE_FILE);
    writeFileSync(fd, text);
    return fd;
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return undefined;
    if (fd !== undefined) {
      closeSync(fd);
      rmSync(path, { force: true });
    }
    throw error;
  }
}

function read(path: string): Found | undefined {
  let fd: number | undefined;
  try {
    // On NFS, only opening a file gets its current time.
    fd = openSync(path, 'r');
    return { text: readFileSync(fd, 'utf8'), touchedAt: fstatSync(fd).mtimeMs };
  } catch (error) {
    return ifMissing(error);
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

export function isStale(path: string, maxAgeMs: number): boolean {
  // There is usually no lock, and an exception costs more than a second look.
  const found = existsSync(path) && read(path);
  if (!found) return false;
  if (leftBehind.get(path) === found.text) return true;
  const holder = parseHolder(found.text);
  const silentMs = Math.abs(Date.now() - found.touchedAt);
  if (!holder) return silentMs > UNREADABLE_GRACE_MS;
  if (Date.now() - Date.parse(holder.createdAt) > maxAgeMs) return true;
  const location = locate(holder, path);
  if (location === 'copied') return true;
  if (location === 'local') return !isAlive(holder);
  if (silentMs <= SILENCE_MS) return false;
  return maxAgeMs !== Infinity || !hasKernelLock(path);
}

/** Another host's clock may differ from ours, so that its heartbeat only looks old. */
async function beatsOnOtherHost(path: string, signal?: AbortSignal): Promise<boolean> {
  const found = read(path);
  const holder = found && parseHolder(found.text);
  if (!holder || locate(holder, path) !== 'other-boot') return false;
  await pause(WATCH_MS, signal);
  signal?.throwIfAborted();
  return read(path)?.touchedAt !== found.touchedAt;
}

/** Works under a second lock: of two who find a lock stale, the slower would remove the other's new one. */
function removeIfStale(path: string, maxAgeMs: number): void {
  const guard = `${path}.reclaim`;
  if (isStale(guard, UNREADABLE_GRACE_MS)) rmSync(guard, { force: true });
  const fd = create(guard, JSON.stringify(thisHolder(guard)));
  if (fd === undefined) return;
  closeSync(fd);
  try {
    if (isStale(path, maxAgeMs)) rmSync(path, { force: true });
  } finally {
    rmSync(guard, { force: true });
  }
}

function touch(fd: number): void {
  try {
    futimesSync(fd, new Date(), new Date());
  } catch {
    // The next beat tries again.
  }
}

async function tryLock(path: string, maxAgeMs: number): Promise<(() => void) | undefined> {
  const text = JSON.stringify(thisHolder(path), null, 2);
  const fd = create(path, text);
  if (fd === undefined) return undefined;
  leftBehind.delete(path);
  const heartbeat = setInterval(touch, HEARTBEAT_MS, fd).unref();
  const isOurs = (): boolean => read(path)?.text === text;
  let isReleased = false;
  const release = (): void => {
    if (isReleased) return;
    isReleased = true;
    clearInterval(heartbeat);
    try {
      if (isOurs()) rmSync(path, { force: true });
    } catch {
      leftBehind.set(path, text);
    } finally {
      closeSync(fd);
    }
  };
  if (maxAgeMs !== Infinity) return release;

  await takeKernelLock(fd);
  // If this process was paused before it had the kernel lock, another may have taken over.
  let isKept = false;
  try {
    isKept = isOurs();
  } finally {
    if (!isKept) release();
  }
  return isKept ? release : undefined;
}

function describeHolder(path: string): string {
  const holder = parseHolder(read(path)?.text ?? '');
  if (!holder) return 'another process';
  return locate(holder, path) === 'local'
    ? `process ${holder.pid}`
    : `process ${holder.pid} of another container or host`;
}

/**
 * Takes a lock between processes, and resolves to the function that releases it.
 * @param maxAgeMs The age at which even a live holder loses the lock. All who use the path must give the same.
 */
export async function lockFile(path: string, maxAgeMs: number, { until, signal }: LockWait): Promise<() => void> {
  for (let failures = 1; ; failures++) {
    signal?.throwIfAborted();
    if (isStale(path, maxAgeMs)) {
      const isInUse = maxAgeMs === Infinity && (await beatsOnOtherHost(path, signal));
      if (!isInUse) removeIfStale(path, maxAgeMs);
    }
    const release = await tryLock(path, maxAgeMs);
    if (release) return release;
    if (performance.now() >= until) throw sessionBusy(`${describeHolder(path)} holds ${path}`);
    await pause(backoffMs(POLL, failures), signal);
  }
}
