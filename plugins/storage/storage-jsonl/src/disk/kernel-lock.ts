import { spawn, spawnSync, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';

// Node has no flock(2), so the `flock` command calls it on a descriptor that we pass. The lock belongs to the open
// file and outlives the command: the kernel drops it when this process closes the file or dies, and never for a pause.

const COMMAND = 'flock';
const TIMEOUT_MS = 2000;
const CONFLICT = 1;

function passing(fd: number): SpawnOptions {
  return {
    stdio: ['ignore', 'ignore', 'pipe', fd],
    env: { PATH: process.env.PATH ?? '/usr/bin:/bin' },
    timeout: TIMEOUT_MS,
  };
}

/** Locks an open file until it is closed. Does nothing where the command or the file system's support is missing. */
export async function takeKernelLock(fd: number): Promise<void> {
  if (process.platform === 'win32') return;
  try {
    // Shared, because an exclusive lock would keep readers out on SMB.
    await once(spawn(COMMAND, ['-s', '3'], passing(fd)), 'close');
  } catch {
    // The heartbeat is left.
  }
}

/** False also where that cannot be told. */
export function hasKernelLock(path: string): boolean {
  if (process.platform === 'win32') return false;
  let fd: number;
  try {
    fd = openSync(path, 'r+');
  } catch {
    return false;
  }
  const { status, signal, stderr } = spawnSync(COMMAND, ['-x', '-n', '3'], passing(fd));
  closeSync(fd);
  // A look that was cut short proves no death. BusyBox gives errors the status of a conflict, but prints them.
  return signal !== null || (status === CONFLICT && stderr.length === 0);
}
