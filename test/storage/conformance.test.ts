import type { KernelOptions } from '@threadkeep/kernel';
import type { Entry } from '@threadkeep/sdk';
import { storageJsonl } from '@threadkeep/storage-jsonl';
import { manualClock, memoryStorage } from '@threadkeep/testkit';
import { describe, expect, it } from 'vitest';
import { tempDir } from '../support/files.js';
import { chain, collect, compaction, ids, impatient, KEY, message, open, start, TIME } from './support.js';

describe.each([
  ['memory', () => ({ plugins: [memoryStorage()] })],
  ['files', () => ({ plugins: [storageJsonl], stateDir: tempDir() })],
])('storage port: %s', (_name, place: () => Partial<KernelOptions>) => {
  it('reads an unknown key as empty, and commits to it only with a rotation', async () => {
    const { storage, commit } = await open(place());
    await expect(commit({ patch: { label: 'x' } })).rejects.toMatchObject({ code: 'NO_SESSION' });
    expect(await storage.get(KEY)).toBeUndefined();
    expect(await storage.readContext({ key: KEY })).toEqual({ branch: [], bytes: 0 });
    expect(await storage.readTail({ key: KEY }, 5)).toEqual([]);
    expect(await collect(storage.scan({ key: KEY }))).toEqual([]);
    expect(await storage.agents()).toEqual([]);
  });

  it('S1 patches a row, keeps unknown fields and sets updatedAt', async () => {
    const clock = manualClock(1000);
    const { storage, commit } = await open({ ...place(), clock });
    await commit({ rotate: start('s1'), patch: { label: 'x', subject: 'y', model: 'm', theirs: { a: [1] } } });
    clock.advance(1);
    const row = await commit({ patch: { label: null, subject: undefined, model: 'n' } });
    expect(row).toMatchObject({ sessionId: 's1', updatedAt: 1001, subject: 'y', model: 'n', theirs: { a: [1] } });
    expect(row).not.toHaveProperty('label');
    expect(await storage.get(KEY)).toEqual(row);
  });

  it('T2 T4 keeps rows, entries of any type and logs over a restart', async () => {
    const options = place();
    const first = await open(options);
    const entries = [
      ...chain('a'),
      { type: 'novel', id: 'n', parentId: 'a', timestamp: TIME, x: 1 } as unknown as Entry,
    ];
    const row = await first.commit({ rotate: start('s1'), append: entries, patch: { label: 'x' } });
    await Promise.all([1, 2, 3].map((n) => first.storage.appendLog('models/windows', { n })));
    await first.close();

    const { storage } = await open(options);
    expect(await storage.get(KEY)).toEqual(row);
    expect(await storage.readContext({ key: KEY })).toMatchObject({
      header: { id: 's1', version: 3 },
      branch: entries,
    });
    expect(await storage.readLog('models/windows')).toEqual([{ n: 1 }, { n: 2 }, { n: 3 }]);
    expect(await storage.readLog('other')).toEqual([]);
  });

  it('stores JSON, and shares no object with the writer', async () => {
    const { storage, commit } = await open(place());
    const data = { when: new Date(0), gone: undefined, list: [1] };
    await commit({ rotate: start('s1'), append: chain('a') });
    await commit({
      append: [{ type: 'custom', id: 'c', parentId: 'a', timestamp: TIME, customType: 't', data }],
      patch: { data },
    });
    data.list.push(2);
    const stored = { when: '1970-01-01T00:00:00.000Z', list: [1] };
    expect((await storage.get(KEY))?.data).toStrictEqual(stored);
    expect((await storage.readContext({ key: KEY })).branch[1]).toHaveProperty('data', stored);
  });

  it('adds nothing twice when a commit is repeated', async () => {
    const { storage, commit } = await open(place());
    const first = { rotate: start('s1'), append: chain('a', 'b') };
    const second = { append: [message('c', 'b'), compaction('k', 'c', 'k')] };
    for (const change of [first, first, second, second]) await commit(change);
    expect(ids(await collect(storage.scan({ key: KEY })))).toEqual(['a', 'b', 'c', 'k']);
  });

  it('T3 T5 follows the active branch back to the kept boundary, or to a number of messages', async () => {
    const { storage, commit } = await open(place());
    await commit({ rotate: start('s1'), append: chain('a', 'b', 'c', 'left') });
    await commit({ append: [message('d', 'c'), compaction('k', 'd', 'c'), message('e', 'k')] });
    const ref = { key: KEY };
    expect(ids((await storage.readContext(ref)).branch)).toEqual(['c', 'd', 'k', 'e']);
    expect(ids(await storage.readTail(ref, 0))).toEqual([]);
    expect(ids(await storage.readTail(ref, 2))).toEqual(['k', 'e']);
    expect(ids(await storage.readTail(ref, 99))).toEqual(['a', 'b', 'c', 'd', 'k', 'e']);
    expect(ids(await collect(storage.scan(ref)))).toEqual(['a', 'b', 'c', 'left', 'd', 'k', 'e']);
  });

  it('T5 hands out the same entry objects after an append and a longer read', async () => {
    const { storage, commit } = await open(place());
    await commit({ rotate: start('s1'), append: [...chain('a', 'b'), compaction('k', 'b', 'b')] });
    const before = await storage.readContext({ key: KEY });
    await commit({ append: [message('c', 'k')] });
    await storage.readTail({ key: KEY }, 99);
    const after = await storage.readContext({ key: KEY });
    expect(after.branch[0]).toBe(before.branch[0]);
    expect(after.bytes - before.bytes).toBe(JSON.stringify(message('c', 'k')).length + 1);
  });

  it.each(['archive', 'parent'] as const)('L1 C7 keeps the old transcript readable after %s', async (previous) => {
    const { storage, commit, context } = await open(place());
    await commit({ rotate: start('s1'), append: chain('old'), patch: { verboseLevel: 'on' } });
    const { transcriptId } = await storage.readContext({ key: KEY });
    const row = await commit({ rotate: { sessionId: 's2', previous }, append: chain('new') });
    expect(row).toMatchObject({ sessionId: 's2', verboseLevel: 'on' });
    expect(await context()).toEqual(['new']);
    expect(ids((await storage.readContext({ key: KEY, transcriptId })).branch)).toEqual(['old']);
    const { header } = await storage.readContext({ key: KEY });
    expect(header?.parentSession?.includes('s1')).toBe(previous === 'parent' || undefined);
  });

  it('L5 names the forked transcript in the header', async () => {
    const { storage, commit, context } = await open(place());
    await commit({ rotate: start('s1'), append: chain('a') });
    await commit({ rotate: { ...start('s2'), forkOf: { key: KEY } } }, 'agent:work:child');
    expect((await storage.readContext({ key: 'agent:work:child' })).header?.parentSession).toContain('s1');
    expect(await context()).toEqual(['a']);
  });

  it("lists one agent's rows by page, newest first", async () => {
    const clock = manualClock(0);
    const { storage, commit } = await open({ ...place(), clock });
    for (const key of ['main:a', 'main:b', 'work:x', 'main:c']) {
      clock.advance(10);
      await commit({ rotate: start(key.slice(-1)) }, `agent:${key}`);
    }
    const list = async (page?: object) => {
      const { rows, total } = await storage.list('main', page);
      return [rows.map(({ row }) => row.sessionId).join(''), total];
    };
    expect(await list()).toEqual(['cba', 3]);
    expect(await list({ offset: 1, limit: 1 })).toEqual(['b', 3]);
    expect(await list({ updatedSince: 20 })).toEqual(['cb', 2]);
    expect(await storage.agents()).toEqual(['main', 'work']);
  });

  it('T6 gives a key to one holder at a time, and fences out the last', async () => {
    const { storage } = await open({ ...place(), config: impatient });
    const first = await storage.acquire(KEY);
    await storage.acquire('agent:main:other');
    await expect(storage.acquire(KEY)).rejects.toMatchObject({
      code: 'SESSION_BUSY',
      message: expect.stringContaining('session busy'),
    });
    const waiting = storage.acquire(KEY);
    await first.release();
    const second = await waiting;
    await first.release();
    expect(second.fence).toBeGreaterThan(first.fence);
    await expect(storage.commit(first, { rotate: start('s1') })).rejects.toMatchObject({ code: 'LEASE_LOST' });
    expect(await storage.commit(second, { rotate: start('s2') })).toMatchObject({ sessionId: 's2' });
  });

  it('stops waiting for a lease when the signal aborts', async () => {
    const { storage } = await open(place());
    await storage.acquire(KEY);
    const controller = new AbortController();
    const waiting = storage.acquire(KEY, controller.signal);
    controller.abort(new Error('stopped'));
    await expect(waiting).rejects.toThrow('stopped');
  });

  it('S3 loses none of many concurrent increments', async () => {
    const { storage, commit } = await open(place());
    const keys = ['a', 'b', 'c', 'd'].map((name) => `agent:main:${name}`);
    for (const key of keys) await commit({ rotate: start(key.slice(-1)), patch: { compactionCount: 0 } }, key);
    const increment = async (key: string) => {
      const lease = await storage.acquire(key);
      await storage.commit(lease, { patch: { compactionCount: (await storage.get(key))!.compactionCount! + 1 } });
      await lease.release();
    };
    await Promise.all(keys.flatMap((key) => Array.from({ length: 25 }, () => increment(key))));
    expect((await storage.list('main')).rows.map(({ row }) => row.compactionCount)).toEqual([25, 25, 25, 25]);
  });
});
