import { readFileSync } from 'node:fs';
import { uptime } from 'node:os';
import { z } from '@threadkeep/sdk';
import { tryJson } from '../json.js';
import { codeOf } from './errors.js';

const holderSchema = z.object({ pid: z.int32().positive(), createdAt: z.string(), starttime: z.number().optional() });

/** What a lock file says, in OpenClaw's format. */
export type Holder = z.output<typeof holderSchema>;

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

export function thisHolder(): Holder {
  return { pid: process.pid, createdAt: new Date().toISOString(), starttime: inspect(process.pid)?.starttime };
}

export function parseHolder(text: string): Holder | undefined {
  return holderSchema.safeParse(tryJson(text)).data;
}

/** Whether the process that took a lock still runs. A live pid alone proves nothing, since pids are reused. */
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
