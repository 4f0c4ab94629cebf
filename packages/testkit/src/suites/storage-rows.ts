import assert from 'node:assert/strict';
import { chain, type Checks, collect, KEY, start } from './storage-bench.js';

export const ROW_CHECKS: Checks = {
  async 'reads an unknown key as empty, and commits to it only with a rotation'({ storage, commit }) {
    await assert.rejects(commit({ patch: { label: 'x' } }), { code: 'NO_SESSION' });
    assert.equal(await storage.get(KEY), undefined);
    assert.deepEqual(await storage.readContext({ key: KEY }), { branch: [], bytes: 0 });
    assert.deepEqual(
      [await storage.readTail({ key: KEY }, 5), await collect(storage.scan({ key: KEY })), await storage.agents()],
      [[], [], []],
    );
  },

  async 'patches a row, keeps unknown fields and sets updatedAt'({ storage, commit, clock, restart }) {
    await commit({ rotate: start('s1'), patch: { label: 'x', subject: 'y', model: 'm', theirs: { a: [1] } } });
    clock.advance(1);
    const row = await commit({ patch: { label: null, subject: undefined, model: 'n' } });
    const { sessionFile: _own, ...fields } = row;
    assert.deepEqual(fields, { sessionId: 's1', updatedAt: clock.now(), subject: 'y', model: 'n', theirs: { a: [1] } });
    assert.deepEqual(await storage.get(KEY), row);
    assert.deepEqual(await (await restart()).storage.get(KEY), row);
  },

  async 'lists one agent’s rows by page, newest first'({ storage, commit, clock }) {
    const begun = clock.now();
    for (const key of ['main:a', 'main:b', 'work:x', 'main:c']) {
      clock.advance(10);
      await commit({ rotate: start(key.slice(-1)) }, `agent:${key}`);
    }
    const list = (page?: object): Promise<string> =>
      storage
        .list('main', page)
        .then(({ rows, total }) => `${rows.map(({ row }) => row.sessionId).join('')} of ${total}`);
    assert.deepEqual(
      [await list(), await list({ offset: 1, limit: 1 }), await list({ updatedSince: begun + 20 })],
      ['cba of 3', 'b of 3', 'cb of 2'],
    );
    assert.deepEqual(await storage.agents(), ['main', 'work']);
  },

  async 'gives a key to one holder at a time, and fences out the last'({ restart }) {
    const { storage } = await restart(300);
    const first = await storage.acquire(KEY);
    await storage.acquire('agent:main:other');
    await assert.rejects(storage.acquire(KEY), { code: 'SESSION_BUSY', message: /session busy/ });
    const waiting = storage.acquire(KEY);
    await first.release();
    const second = await waiting;
    await first.release();
    assert.ok(second.fence > first.fence);
    await assert.rejects(storage.commit(first, { rotate: start('s1') }), { code: 'LEASE_LOST' });
    assert.equal((await storage.commit(second, { rotate: start('s2') })).sessionId, 's2');
  },

  async 'stops waiting for a lease when the signal aborts'({ storage }) {
    await storage.acquire(KEY);
    const controller = new AbortController();
    const waiting = storage.acquire(KEY, controller.signal);
    controller.abort(new Error('stopped'));
    await assert.rejects(waiting, /stopped/);
  },

  async 'loses none of many concurrent increments'({ storage, commit }) {
    const keys = ['a', 'b', 'c', 'd'].map((name) => `agent:main:${name}`);
    for (const key of keys) await commit({ rotate: start(key.slice(-1)) }, key);
    async function increment(key: string): Promise<void> {
      const lease = await storage.acquire(key);
      await storage.commit(lease, { patch: { compactionCount: ((await storage.get(key))?.compactionCount ?? 0) + 1 } });
      await lease.release();
    }
    await Promise.all(keys.flatMap((key) => Array.from({ length: 25 }, () => increment(key))));
    assert.deepEqual(
      (await storage.list('main')).rows.map(({ row }) => row.compactionCount),
      [25, 25, 25, 25],
    );
  },

  async 'gives a key that was removed no past'({ storage, commit, leased }) {
    for (const sessionId of ['s1', 's2']) await commit({ rotate: start(sessionId), append: chain('a') });
    await leased(KEY, (lease) => storage.remove(lease));
    assert.equal(await storage.get(KEY), undefined);
    await commit({ rotate: start('s3') });
    assert.deepEqual(
      (await storage.transcripts(KEY)).map(({ sessionId }) => sessionId),
      ['s3'],
    );
  },
};
