import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { findGateway, refuseSecondGateway } from '@threadkeep/gateway';
import { describe, expect, it, onTestFinished } from 'vitest';
import { configFor, json, modelServer, start, stateWith as configured } from '../support/cli.js';
import { tempDir } from '../support/files.js';
import { listening } from '../support/gateway.js';
import { impatient, KEY, message, open, readJson, stateWith } from './support.js';

const CONTAINER = ['--map-root-user', '--pid', '--fork', '--mount-proc', '--kill-child'];
const script = fileURLToPath(new URL('holder.mjs', import.meta.url));
const twoSeconds = { session: { writeLock: { acquireTimeoutMs: 2000 } } };

/** Tries to hold the session as pid 1 of a new pid namespace. */
async function container(stateDir: string, text: string, env = {}) {
  const command = ['env', ...Object.entries(env).map((pair) => pair.join('=')), process.execPath, script];
  const child = spawn('unshare', [...CONTAINER, ...command, stateDir, text, '2000'], { detached: true });
  const closed = once(child, 'close');
  const kill = () => {
    child.kill('SIGKILL');
    return closed;
  };
  onTestFinished(async () => void (await kill()));
  const [said] = await once(child.stdout, 'data');
  return { said: String(said).trim(), kill, pause: () => process.kill(-child.pid!, 'SIGSTOP') };
}

describe.runIf(spawnSync('unshare', [...CONTAINER, 'true']).status === 0)('containers that share a volume', () => {
  it.each(['running', 'paused', 'running without the flock command'])(
    'a second is refused while the first is %s, and takes over once it is dead',
    { timeout: 60_000 },
    async (how) => {
      const { stateDir, ownerLock, transcript } = stateWith();
      const env = how.endsWith('command') ? { PATH: tempDir() } : {};
      const locks = () => [ownerLock, `${transcript}.lock`].map(readJson);
      const first = await container(stateDir, 'c', env);
      const held = locks();
      expect([first.said, held[0].pid]).toEqual(['holding', 1]);
      if (how === 'paused') first.pause();
      expect((await container(stateDir, 'intruder', env)).said).toBe('SESSION_BUSY');
      expect(locks()).toEqual(held);

      await first.kill();
      expect((await container(stateDir, 'd', env)).said).toBe('holding');
      expect(await (await open({ stateDir })).context()).toEqual(['a', 'b', 'c', 'd']);
    },
  );
});

describe("another host's lock", () => {
  async function lockedElsewhere() {
    const state = stateWith();
    const { storage, close } = await open(state);
    await storage.acquire(KEY);
    const ours = readJson(state.ownerLock);
    await close();
    writeFileSync(
      state.ownerLock,
      JSON.stringify({ ...ours, pid: 2 ** 30, origin: { ...ours.origin, boot: 'other' } }),
    );
    return state;
  }

  it.each([0, -3_600_000, 3_600_000])('stands while it has a heartbeat, by a clock %d ms off', async (skew) => {
    const { stateDir, ownerLock } = await lockedElsewhere();
    const beat = () => utimesSync(ownerLock, new Date(), new Date(Date.now() + skew));
    const timer = setInterval(beat, 50);
    onTestFinished(() => clearInterval(timer));
    beat();
    const { say } = await open({ stateDir, config: impatient });
    await expect(say('c')).rejects.toThrow(/session busy.*another container or host/);
  });

  it('is reclaimed once it has none', async () => {
    const { stateDir } = await lockedElsewhere();
    const { say, context } = await open({ stateDir, config: twoSeconds });
    await say('c');
    expect(await context()).toEqual(['a', 'b', 'c']);
  });
});

it('a store lock that names no origin is judged by its pid', async () => {
  const { stateDir, ownerLock } = stateWith();
  const { say } = await open({ stateDir, config: impatient });
  mkdirSync(dirname(ownerLock));
  writeFileSync(ownerLock, JSON.stringify({ pid: process.ppid, createdAt: new Date() }));
  await expect(say('c')).rejects.toMatchObject({ code: 'SESSION_BUSY' });
  writeFileSync(ownerLock, JSON.stringify({ pid: 2 ** 30, createdAt: new Date() }));
  await say('c');
});

describe('a copy of a running state folder', () => {
  it.runIf(process.platform === 'linux').each(['-r', '-a', '-al'])(
    'made with cp %s has its own locks',
    async (flag) => {
      const original = stateWith();
      const { storage } = await open(original);
      await storage.commit(await storage.acquire(KEY), { append: [message('c', 'b')] });
      const stateDir = join(tempDir(), 'copy');
      execFileSync('cp', [flag, original.stateDir, stateDir]);
      const { say, context } = await open({ stateDir, config: impatient });
      await say('d');
      expect(await context()).toEqual(['a', 'b', 'c', 'd']);
      expect([original.ownerLock, `${original.transcript}.lock`].map(existsSync)).toEqual([true, true]);
    },
  );

  it("runs a gateway, and its commands never reach the original's", { timeout: 60_000 }, async () => {
    const original = configured(configFor(await modelServer()));
    await listening(start(original, ['gateway', '--port', '0']));
    await json(original, ['send', 'one']);
    const copy = tempDir();
    cpSync(original, copy, { recursive: true, filter: (path) => !/\.(tmp|next)$/.test(path) });
    expect(await findGateway(copy)).toBeUndefined();
    const url = await listening(start(copy, ['gateway', '--port', '0']));
    expect(await findGateway(copy)).toMatchObject({ url });
    await json(copy, ['send', 'two']);
    const count = async (dir: string) => (await json(dir, ['sessions', 'show', 'main'])).messages.length;
    expect([await count(original), await count(copy)]).toEqual([2, 4]);

    // As in a container that mounts the copy where the original is.
    const moved = join(tempDir(), 'moved');
    renameSync(original, moved);
    cpSync(join(moved, '.threadkeep/gateway.json'), join(original, '.threadkeep/gateway.json'));
    expect(await findGateway(original)).toBeUndefined();
  });
});

it('a starting gateway leaves the presence file of one that it cannot see', async () => {
  const stateDir = tempDir();
  const path = join(stateDir, '.threadkeep/gateway.json');
  const text = JSON.stringify({ pid: 2 ** 30, stateDir });
  mkdirSync(dirname(path));
  writeFileSync(path, text);
  await refuseSecondGateway(stateDir);
  expect(readFileSync(path, 'utf8')).toBe(text);
});
