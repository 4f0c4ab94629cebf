import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';
import { ThreadkeepError } from '@threadkeep/sdk';

/** How to reach the gateway that serves a state directory. */
export interface Presence {
  pid: number;
  url: string;
  token: string;
  /** The config file that it follows, if the command started it. */
  configPath?: string;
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

/** The gateway that is serving the directory now. A crash leaves its file behind, so the process and the port are checked. */
export async function findGateway(stateDir: string): Promise<Presence | undefined> {
  try {
    const presence = JSON.parse(await readFile(presencePath(stateDir), 'utf8')) as Presence & { stateDir: string };
    // A copy of the directory has a copy of the file.
    if (presence.stateDir !== (await realpath(stateDir))) return undefined;
    process.kill(presence.pid, 0);
    const { hostname, port } = new URL(presence.url);
    const socket = connect(Number(port), hostname.replace(/^\[|\]$/g, ''));
    await once(socket, 'connect').finally(() => socket.destroy());
    return presence;
  } catch {
    return undefined;
  }
}

export async function refuseSecondGateway(stateDir: string): Promise<void> {
  const other = await findGateway(stateDir);
  if (other)
    throw new ThreadkeepError(
      'GATEWAY_RUNNING',
      `A gateway (process ${other.pid}) already serves ${stateDir} at ${other.url}. Stop it, or use another --state-dir.`,
    );
  await rm(presencePath(stateDir), { force: true });
}

/** Tells other processes where this gateway is. Of two that start at once, the second fails here. Returns the undo. */
export async function announce(stateDir: string, presence: Presence): Promise<() => Promise<void>> {
  await mkdir(folderOf(stateDir), { recursive: true, mode: 0o700 });
  await writeFile(
    presencePath(stateDir),
    JSON.stringify({ ...presence, stateDir: await realpath(stateDir) }),
    NEW_PRIVATE_FILE,
  );
  return () => rm(presencePath(stateDir), { force: true });
}
