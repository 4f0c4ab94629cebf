import { readFileSync, readlinkSync, statSync } from 'node:fs';
import { hostname, uptime } from 'node:os';
import { dirname } from 'node:path';
import { z } from '@threadkeep/sdk';
import { codeOf, parseJson } from '@threadkeep/util';

const originSchema = z.object({ boot: z.string(), pidNamespace: z.string(), device: z.string(), folder: z.string() });
const holderSchema = z.object({
  pid: z.int32().positive(),
  createdAt: z.string(),
  starttime: z.number().optional(),
  origin: originSchema.optional(),
});

/** Where a lock was taken: on which running kernel, among which pids, and in which folder, by its inode. */
type Origin = z.output<typeof originSchema>;

/** What a lock file says: OpenClaw's fields, and `origin`, which a lock of OpenClaw or an older Threadkeep lacks. */
export type Holder = z.output<typeof holderSchema>;

/** Where a holder is, seen from here. Its pid means something only if it is `local`. */
export type Location = 'local' | 'copied' | 'other-container' | 'other-boot';

let system: Pick<Origin, 'boot' | 'pidNamespace'> | undefined;

function readSystem(): Pick<Origin, 'boot' | 'pidNamespace'> {
  try {
    const boot = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
    return { boot, pidNamespace: readlinkSync('/proc/self/ns/pid') };
  } catch {
    return { boot: hostname(), pidNamespace: '' };
  }
}

function originAt(path: string): Origin {
  const { dev, ino } = statSync(dirname(path), { bigint: true });
  system ??= readSystem();
  return { ...system, device: String(dev), folder: String(ino) };
}

/** @param path Where the holder's lock was found. */
export function locate({ origin }: Holder, path: string): Location {
  if (!origin) return 'local';
  const here = originAt(path);
  if (origin.boot !== here.boot) return 'other-boot';
  // Another device is a copy or a second mount of the same volume. As for a container, only signs of life can tell.
  if (origin.device !== here.device) return 'other-container';
  if (origin.folder !== here.folder) return 'copied';
  return origin.pidNamespace === here.pidNamespace ? 'local' : 'other-container';
}

/** Undefined where there is no /proc, or it hides the process. */
function inspect(pid: number): { zombie: boolean; starttime: number } | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    // The command's name, in parentheses, may itself hold spaces and parentheses.
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return { zombie: fields[0] === 'Z', starttime: Number(fields[19]) };
  } catch {
    return undefined;
  }
}

let ownStarttime: number | undefined;

export function thisHolder(path: string): Holder {
  ownStarttime ??= inspect(process.pid)?.starttime;
  return {
    pid: process.pid,
    createdAt: new Date().toISOString(),
    starttime: ownStarttime,
    origin: originAt(path),
  };
}

export function parseHolder(text: string): Holder | undefined {
  return holderSchema.safeParse(parseJson(text)).data;
}

/** Whether a local holder still runs. A live pid alone proves nothing, since pids are reused. */
export function isAlive({ pid, createdAt, starttime }: Holder): boolean {
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (codeOf(error) !== 'EPERM') return false;
  }
  const found = inspect(pid);
  if (found?.zombie) return false;
  if (found && starttime !== undefined) return found.starttime === starttime;
  const secondsRunning = pid === process.pid ? process.uptime() : uptime();
  return Date.parse(createdAt) >= Date.now() - secondsRunning * 1000;
}
