import { futimesSync } from 'node:fs';

export const HEARTBEAT_MS = 200;

const files = new Set<number>();
let timer: NodeJS.Timeout | undefined;

function beat(): void {
  const now = new Date();
  for (const fd of files) {
    try {
      futimesSync(fd, now, now);
    } catch {
      // The next beat tries again.
    }
  }
}

/** Keeps an open file's modification time current, without keeping the process alive. Returns the function that stops it. */
export function startHeartbeat(fd: number): () => void {
  files.add(fd);
  timer ??= setInterval(beat, HEARTBEAT_MS).unref();
  return () => {
    files.delete(fd);
    if (files.size > 0) return;
    clearInterval(timer);
    timer = undefined;
  };
}
