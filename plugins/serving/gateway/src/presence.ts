import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { mkdir, readFile, realpath, rm, stat, writeFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';
import { ThreadkeepError } from '@threadkeep/sdk';
import { codeOf } from '@threadkeep/util';

/** How to reach the gateway that serves a state directory. */
export interface Presence {
  pid: number;
  url: string;
  token: string;
  /** The config file that it follows, if the command started it. */
  configPath?: string;
}

/** Tells a state directory from its copies. One that another container mounts may have the same path. */
interface Identity {
  stateDir: string;
  /** Absent in the file of an older gateway. */
  inode?: string;
}

const folderOf = (stateDir: string): string => join(stateDir, '.threadkeep');
const presencePath = (stateDir: string): string => join(folderOf(stateDir), 'gateway.json');
const NEW_PRIVATE_FILE = { flag: 'wx', mode: 0o600, flush: true };

export const tokenPath = (stateDir: string): string => join(folderOf(stateDir), 'gateway-token');

/** The directory's own token, made on first use. */
export async function storedToken(stateDir: string): Promise<string> {
  await mkdir(folderOf(stateDir), { recursive: true, mode: 0o700 });
  const stored = (await readFile(tokenPath(stateDir), 'utf8').catch(() => '')).trim();
  if (stored) return stored;
  const token = randomBytes(24).toString('hex');
  await writeFile(tokenPath(stateDir), token, { ...NEW_PRIVATE_FILE, flag: 'w' });
  return token;
}

async function identify(stateDir: string): Promise<Identity> {
  const { dev, ino } = await stat(stateDir, { bigint: true });
  return { stateDir: await realpath(stateDir), inode: `${dev}:${ino}` };
}

/** The gateway that is serving the directory now. A crash leaves its file behind, so the process and the port are checked. */
export async function findGateway(stateDir: string): Promise<Presence | undefined> {
  try {
    const presence = JSON.parse(await readFile(presencePath(stateDir), 'utf8')) as Presence & Identity;
    const here = await identify(stateDir);
    // A copy of the directory has a copy of the file.
    if (presence.stateDir !== here.stateDir) return undefined;
    if (presence.inode !== undefined && presence.inode !== here.inode) return undefined;
    process.kill(presence.pid, 0);
    const { hostname, port } = new URL(presence.url);
    const socket = connect(Number(port), hostname.replace(/^\[|\]$/g, ''));
    await once(socket, 'connect').finally(() => socket.destroy());
    return presence;
  } catch {
    return undefined;
  }
}

/** It changes nothing: a gateway that cannot be found from here may run in another container. */
export async function refuseSecondGateway(stateDir: string, ownUrl?: string): Promise<void> {
  const other = await findGateway(stateDir);
  // What a crash left may name the pid and port that are ours now.
  if (!other || (ownUrl && new URL(other.url).port === new URL(ownUrl).port)) return;
  throw new ThreadkeepError(
    'GATEWAY_RUNNING',
    `A gateway (process ${other.pid}) already serves ${stateDir} at ${other.url}. Stop it, or use another --state-dir.`,
  );
}

/**
 * Tells other processes where this gateway is, and returns the undo. Of two that start at once, the second fails here.
 * Call it only once the inbox is ours: its lock refuses a gateway in another container, whose file this would replace.
 */
export async function announce(stateDir: string, presence: Presence): Promise<() => Promise<void>> {
  await mkdir(folderOf(stateDir), { recursive: true, mode: 0o700 });
  const path = presencePath(stateDir);
  const text = JSON.stringify({ ...presence, ...(await identify(stateDir)) });
  try {
    writeFileSync(path, text, NEW_PRIVATE_FILE);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
    await refuseSecondGateway(stateDir, presence.url);
    rmSync(path, { force: true });
    writeFileSync(path, text, NEW_PRIVATE_FILE);
  }
  return async () => {
    const isOurs = (await readFile(path, 'utf8').catch(() => '')) === text;
    if (isOurs) await rm(path, { force: true });
  };
}
