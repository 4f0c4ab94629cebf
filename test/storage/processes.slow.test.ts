import { execFile } from 'node:child_process';
import { existsSync, readFileSync, rmSync, appendFileSync, utimesSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { emptyState, impatient, jsonl, KEY, message, open, readJson, stateWith } from './support.js';

const run = promisify(execFile);
const script = fileURLToPath(new URL('writer.mjs', import.meta.url));
const write = (...args: string[]) => run(process.execPath, [script, ...args]);
const minutesAgo = (minutes: number) => new Date(Date.now() - minutes * 60_000);
const lockOf = (pid: number, createdAt = new Date(), starttime?: number) =>
  JSON.stringify({ pid, createdAt, starttime });

describe('several processes', () => {
  it('twenty writers lose nothing and keep one chain', async () => {
    const { stateDir, store } = emptyState();
    const names = Array.from({ length: 20 }, (_, index) => `p${index}`);
    await Promise.all(names.map((name) => write(stateDir, name, name)));
    expect(readJson(store)[KEY].count).toBe(40);
    expect((await (await open({ stateDir })).context()).sort()).toEqual([...names, ...names].sort());
  });

  it('an idle owner lets another process write, and then sees its work', async () => {
    const { stateDir } = stateWith();
    const { say, context, storage } = await open({ stateDir });
    await say('c');
    await write(stateDir, 'd');
    await say('e');
    expect(await context()).toEqual(['a', 'b', 'c', 'd', 'e']);
    expect(await storage.get(KEY)).toMatchObject({ count: 1 });
  });

  it('a busy owner keeps writers out, but not readers', async () => {
    const { stateDir } = stateWith();
    const [owner, other] = [await open({ stateDir }), await open({ stateDir, config: impatient })];
    const lease = await owner.storage.acquire(KEY);
    for (const label of ['one', 'two']) {
      await owner.storage.commit(lease, { patch: { label } });
      expect(await other.storage.get(KEY)).toMatchObject({ label });
    }
    await expect(other.storage.acquire('agent:main:other')).rejects.toThrow(`session busy: process ${process.pid}`);
  });

  it('a killed writer loses nothing acknowledged, and its locks need no help', async () => {
    const { stateDir, ownerLock } = emptyState();
    await expect(write(stateDir, 'a', 'crash')).rejects.toMatchObject({ signal: 'SIGKILL' });
    expect(existsSync(ownerLock)).toBe(true);
    const { say, context, storage } = await open({ stateDir, config: impatient });
    expect(await storage.agents()).toEqual(['main']);
    await say('b');
    expect(await context()).toEqual(['a', 'crash', 'b']);
    expect(await storage.get(KEY)).toMatchObject({ count: 2 });
  });

  it('a write that runs out of room fails clearly and spoils no later one', async () => {
    const { stateDir } = stateWith();
    const limited = ['-c', 'ulimit -f 100; exec "$@"', 'sh', process.execPath, script, stateDir];
    const { stdout } = await run('sh', [...limited, 'c', 'huge', 'd', 'huge-row', 'crash']).catch((error) => error);
    expect(stdout.split('\n')).toEqual(['stored', 'STORAGE_FAILED', 'stored', 'STORAGE_FAILED', '']);
    const { context, storage, warnings } = await open({ stateDir });
    expect(await context()).toEqual(['a', 'b', 'c', 'd', 'huge-row', 'crash']);
    expect(await storage.get(KEY)).toMatchObject({ count: 3 });
    expect(warnings).toEqual([]);
  });
});

describe("a transcript's write lock", () => {
  it("has OpenClaw's format, lasts from the first append to the release, and warns when held too long", async () => {
    const { stateDir, transcript } = stateWith();
    const { storage, warnings } = await open({ stateDir });
    const lease = await storage.acquire(KEY);
    await storage.commit(lease, { patch: { label: 'x' } });
    expect(existsSync(`${transcript}.lock`)).toBe(false);
    vi.useFakeTimers({ toFake: ['setTimeout'] });
    onTestFinished(() => void vi.useRealTimers());
    await storage.commit(lease, { append: [message('c', 'b')] });
    vi.advanceTimersByTime(5 * 60_000);
    vi.useRealTimers();
    expect(warnings).toEqual([expect.stringContaining('held for 5 minutes')]);
    expect(readJson(`${transcript}.lock`)).toEqual({
      pid: process.pid,
      createdAt: expect.stringMatching(/^\d{4}-.*Z$/),
      starttime: process.platform === 'linux' ? expect.any(Number) : undefined,
      origin: expect.any(Object),
    });
    await lease.release();
    expect(existsSync(`${transcript}.lock`)).toBe(false);
  });

  it.each([
    ['our own pid from an earlier container', () => lockOf(process.pid, minutesAgo(10), 1)],
    ['the same without a start time', () => lockOf(process.pid, minutesAgo(10))],
    ['a dead process', () => lockOf(2 ** 30)],
    ['a live process, over 30 minutes old', () => lockOf(process.ppid, minutesAgo(31))],
    ['unreadable for a while', () => ''],
  ])('is reclaimed: %s', async (_name, lock) => {
    const { stateDir, transcript } = stateWith();
    writeFileSync(`${transcript}.lock`, lock());
    utimesSync(`${transcript}.lock`, minutesAgo(1), minutesAgo(1));
    const { say, context } = await open({ stateDir, config: impatient });
    await say('c');
    expect(await context()).toEqual(['a', 'b', 'c']);
  });

  it.each([
    ['a live process', () => lockOf(process.ppid)],
    ['still being written', () => ''],
  ])('gives "session busy": %s', async (_name, lock) => {
    const { stateDir, transcript } = stateWith();
    const { say, context } = await open({ stateDir, config: impatient });
    const text = lock();
    writeFileSync(`${transcript}.lock`, text);
    await expect(say('c')).rejects.toMatchObject({ code: 'SESSION_BUSY' });
    expect([await context(), readFileSync(`${transcript}.lock`, 'utf8')]).toEqual([['a', 'b'], text]);
  });

  it('is waited for, and the turn continues from what its holder wrote', async () => {
    const { stateDir, transcript, ownerLock } = stateWith();
    writeFileSync(`${transcript}.lock`, lockOf(process.ppid));
    const { say, context } = await open({ stateDir });
    const saying = say('d');
    await vi.waitFor(() => expect(existsSync(ownerLock)).toBe(true), { timeout: 20_000 });
    appendFileSync(transcript, jsonl([message('c', 'b')]));
    rmSync(`${transcript}.lock`);
    await saying;
    expect(await context()).toEqual(['a', 'b', 'c', 'd']);
  });
});
