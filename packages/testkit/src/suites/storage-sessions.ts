import assert from 'node:assert/strict';
import type { Entry } from '@threadkeep/sdk';
import { collect } from './harness.js';
import { chain, type Checks, compaction, ids, KEY, message, start, TIME } from './storage-bench.js';

const ref = { key: KEY };

export const SESSION_CHECKS: Checks = {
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

  async 'lists the rows whose keys have a prefix, and takes every character of it literally'({
    storage,
    commit,
    clock,
    leased,
  }) {
    const long = 'é'.repeat(300);
    const names = ['a%3a1', 'a_1', 'ab1', 'A_1', 'a%3a2', 'a!_', 'a\\b', `${long}x`, `${long}y`, 'a%3a3'];
    const add = (name: string, sessionId: string, agentId = 'main'): Promise<unknown> => {
      clock.advance(10);
      return commit({ rotate: start(sessionId) }, `agent:${agentId}:app:${name}`);
    };
    for (const [index, name] of names.entries()) await add(name, `${index}`);
    await add('a_1', 'w', 'work');
    const list = async (prefix: string, page?: object): Promise<string> => {
      const { rows, total } = await storage.list('main', { keyPrefix: `agent:main:app:${prefix}`, ...page });
      return `${rows.map(({ row }) => row.sessionId).join('')} of ${total}`;
    };
    assert.deepEqual(
      await Promise.all(['a%', 'a_', 'a!', 'a\\', 'ab1', `${long}x`, '%', '_', '\0'].map((prefix) => list(prefix))),
      ['940 of 3', '1 of 1', '5 of 1', '6 of 1', '2 of 1', '7 of 1', ' of 0', ' of 0', ' of 0'],
    );
    const pages = [{ offset: 1, limit: 1 }, { offset: 3 }, { updatedSince: clock.now() - 10 }];
    assert.deepEqual(await Promise.all(pages.map((page) => list('a%', page))), ['4 of 3', ' of 3', '9 of 1']);
    assert.equal((await storage.list('main', { keyPrefix: 'agent:work:' })).total, 0);

    await add('a%3a0', 'n');
    await add('a%3a1', 'r');
    await leased('agent:main:app:a%3a2', (lease) => storage.remove(lease));
    assert.equal(await list('a%'), 'rn9 of 3');
  },

  async 'finds the rows that are linked to a key, if it offers to'({ storage, commit }) {
    if (!storage.linkedRows) return;
    const parent = 'agent:main:a"b\\';
    await commit({ rotate: start('s1') }, parent);
    await commit({ rotate: start('s1') }, 'agent:main:alias');
    await commit({ rotate: start('s2'), patch: { theirs: { spawnedBy: 'x' }, spawnedBy: parent } }, 'agent:work:sub');
    await commit({ rotate: start('s3') }, 'agent:main:branch');
    await commit({ patch: { parentSessionKey: parent } }, 'agent:main:branch');
    const keys = (await storage.linkedRows(parent)).map(({ key }) => key);
    for (const key of ['agent:main:alias', 'agent:work:sub', 'agent:main:branch']) assert.ok(keys.includes(key), key);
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

  async 'keeps entries of any type and any text over a restart'({ commit, restart }) {
    const text = 'nul \0, half an emoji \ud83d, \\u0000, "quotes" and\nlines';
    const entries = [
      ...chain('a'),
      { type: 'novel', id: 'n', parentId: 'a', timestamp: TIME, text } as unknown as Entry,
    ];
    await commit({ rotate: start('s1'), append: entries, patch: { label: text } });
    const { storage } = await restart();
    const { header, branch } = await storage.readContext(ref);
    assert.deepEqual([header?.id, header?.version, branch, (await storage.get(KEY))?.label], ['s1', 3, entries, text]);
  },

  async 'stores JSON, and shares no object with the writer'({ storage, commit }) {
    const data = { when: new Date(0), gone: undefined, list: [1] };
    await commit({ rotate: start('s1'), append: chain('a') });
    await commit({
      append: [{ type: 'custom', id: 'c', parentId: 'a', timestamp: TIME, customType: 't', data }],
      patch: { data },
    });
    data.list.push(2);
    const stored = { when: '1970-01-01T00:00:00.000Z', list: [1] };
    assert.deepEqual(
      [(await storage.get(KEY))?.data, ((await storage.readContext(ref)).branch[1] as { data?: unknown }).data],
      [stored, stored],
    );
  },

  async 'adds nothing twice when a commit is repeated'({ storage, commit }) {
    const first = { rotate: start('s1'), append: chain('a', 'b') };
    const second = { append: [message('c', 'b'), compaction('k', 'c', 'k')] };
    for (const change of [first, first, second, second]) await commit(change);
    assert.equal(ids(await collect(storage.scan(ref))), 'a b c k');
  },

  async 'follows the active branch back to the kept boundary, or to a number of messages'({ commit, restart }) {
    await commit({ rotate: start('s1'), append: chain('a', 'b', 'c', 'left') });
    await commit({ append: [message('d', 'c'), compaction('k', 'd', 'c'), message('e', 'k')] });
    const { storage } = await restart();
    assert.equal(ids((await storage.readContext(ref)).branch), 'c d k e');
    assert.deepEqual(await Promise.all([0, 2, 99].map((limit) => storage.readTail(ref, limit).then(ids))), [
      '',
      'k e',
      'a b c d k e',
    ]);
    assert.equal(ids(await collect(storage.scan(ref))), 'a b c left d k e');
  },

  async 'follows a leaf entry to its target, and reads no further back than a reset'({ commit, restart }) {
    const reset = { type: 'reset', id: 'r', parentId: 'b', timestamp: TIME, firstKeptEntryId: 'b' } as const;
    const leaf = { type: 'leaf', id: 'l', parentId: 'left', timestamp: TIME, targetId: 'c' } as const;
    await commit({ rotate: start('s1'), append: [...chain('a', 'b'), reset, message('c', 'r'), message('left', 'c')] });
    await commit({ append: [leaf] });
    const { storage } = await restart();
    assert.equal(ids((await storage.readContext(ref)).branch), 'b r c l');
  },

  async 'resumes a scan at any position that it gave'({ storage, commit }) {
    await commit({ rotate: start('s1'), append: chain('a', 'b') });
    const [, second] = await collect(storage.scanFrom(ref, 0));
    await commit({ append: [message('c', 'b')] });
    assert.equal(ids((await collect(storage.scanFrom(ref, second?.position ?? 0))).map(({ entry }) => entry)), 'b c');
  },

  async 'hands out the same entry objects after an append and a longer read'({ storage, commit }) {
    await commit({ rotate: start('s1'), append: [...chain('a', 'b'), compaction('k', 'b', 'b')] });
    const before = await storage.readContext(ref);
    await commit({ append: [message('c', 'k')] });
    await storage.readTail(ref, 99);
    const after = await storage.readContext(ref);
    assert.equal(after.branch[0], before.branch[0]);
    assert.equal(after.bytes - before.bytes, JSON.stringify(message('c', 'k')).length + 1);
  },

  async 'lists and reads the transcripts that resets and rotations ended'({ storage, commit }) {
    await commit({ rotate: start('s1'), append: chain('one'), patch: { verboseLevel: 'on' } });
    const { transcriptId: first } = await storage.readContext(ref);
    await commit({ rotate: start('s2'), append: chain('two') });
    assert.equal((await storage.readContext(ref)).header?.parentSession, undefined);
    const row = await commit({ rotate: { sessionId: 's3', previous: 'parent' }, append: chain('three') });
    assert.deepEqual([row.sessionId, row.verboseLevel], ['s3', 'on']);
    assert.match((await storage.readContext(ref)).header?.parentSession ?? '', /s2/);
    const all = await storage.transcripts(KEY);
    assert.deepEqual(
      all.map(({ sessionId, endedAt }) => [sessionId, endedAt !== undefined]),
      [
        ['s3', false],
        ['s2', true],
        ['s1', true],
      ],
    );
    assert.equal(all[2]?.transcriptId, first);
    assert.deepEqual(
      await Promise.all(
        all.map(async ({ transcriptId }) => ids((await storage.readContext({ key: KEY, transcriptId })).branch)),
      ),
      ['three', 'two', 'one'],
    );
  },

  async 'names a forked transcript in the header, and leaves it alone'({ storage, commit }) {
    await commit({ rotate: start('s1'), append: chain('a') });
    await commit({ rotate: { ...start('s2'), forkOf: ref } }, 'agent:work:child');
    assert.match((await storage.readContext({ key: 'agent:work:child' })).header?.parentSession ?? '', /s1/);
    assert.equal(ids((await storage.readContext(ref)).branch), 'a');
  },
};
