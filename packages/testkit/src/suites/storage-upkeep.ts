import assert from 'node:assert/strict';
import { collect } from './harness.js';
import { chain, type Checks, KEY, start } from './storage-bench.js';

export const RECORD_CHECKS: Checks = {
  async 'keeps logs in order, and trims them'({ use, restart }) {
    for (const n of [1, 2, 3]) await use('records').appendLog('cron/runs/a', { n });
    const records = (await restart()).use('records');
    await records.trimLog('cron/runs/a', { maxBytes: 1000, keepLines: 1 });
    assert.deepEqual(
      [await records.readLog('cron/runs/a'), await records.readLog('other')],
      [[{ n: 1 }, { n: 2 }, { n: 3 }], []],
    );
    await records.trimLog('cron/runs/a', { maxBytes: 10, keepLines: 2 });
    assert.deepEqual(await records.readLog('cron/runs/a'), [{ n: 2 }, { n: 3 }]);
  },

  async 'removes records from a log, and a log that has none left'({ use, restart }) {
    for (const name of ['a', 'b']) for (const n of [1, 2, 3]) await use('records').appendLog(name, n);
    await use('records').removeFromLog('a', (n) => n === 2);
    for (const name of ['b', 'absent']) await use('records').removeFromLog(name, () => true);
    const records = (await restart()).use('records');
    assert.deepEqual([await records.readLog('a'), (await records.names()).logs], [[1, 3], ['a']]);
  },

  async 'names the logs and documents that have a prefix'({ use }) {
    const records = use('records');
    for (const name of ['a_/1', 'a_/2/3', 'ab/1', 'cron/runs/x']) await records.appendLog(name, 1);
    await records.updateDocument('a_/d', () => 1);
    const named = async (prefix: string): Promise<string> => {
      const { logs, documents } = await records.names(prefix);
      return [...logs.sort(), ...documents].join(' ');
    };
    assert.deepEqual(await Promise.all(['a_/', 'a_/2', 'ab', 'cron/runs/', 'none/'].map(named)), [
      'a_/1 a_/2/3 a_/d',
      'a_/2/3',
      'ab/1',
      'cron/runs/x',
      '',
    ]);
  },

  async 'updates a document atomically'({ use, restart }) {
    const records = use('records');
    assert.equal(await records.readDocument('a/b'), undefined);
    await Promise.all(
      Array.from({ length: 10 }, () => records.updateDocument('a/b', (count = 0) => Number(count) + 1)),
    );
    assert.equal(await (await restart()).use('records').readDocument('a/b'), 10);
  },
};

export const UPKEEP_CHECKS: Checks = {
  async 'dumps and erases all of a key, its deleted sessions too, and names its forks'({
    storage,
    use,
    commit,
    leased,
  }) {
    const fork = `${KEY}:fork`;
    const dumped = async (key: string): Promise<string[]> => {
      const dumps = await collect(use('upkeep').dump(key));
      return dumps.map(({ sessionId, records }) => `${sessionId}/${records.length}`).sort();
    };
    for (const id of ['s1', 's2']) await commit({ rotate: start(id), append: chain('a') });
    await leased(fork, async (lease) => {
      await storage.commit(lease, { rotate: { ...start('f1'), forkOf: { key: KEY } }, append: chain('a') });
      await storage.remove(lease);
    });
    await leased(KEY, (lease) => storage.remove(lease));
    await commit({ rotate: start('s3'), append: chain('a') });
    assert.deepEqual([await dumped(KEY), await use('upkeep').forks(KEY)], [['s1/2', 's2/2', 's3/2'], [fork]]);

    await leased(KEY, (lease) => storage.erase(lease));
    assert.deepEqual([await storage.get(KEY), await storage.transcripts(KEY), await dumped(KEY)], [undefined, [], []]);
    assert.deepEqual(await dumped(fork), ['f1/2']);
  },

  async 'says whose each artifact is, and never removes a current one'({ storage, use, commit }) {
    const upkeep = use('upkeep');
    for (const rotate of [start('s1'), start('s2'), { ...start('s3'), previous: 'parent' as const }])
      await commit({ rotate, append: chain('a') });
    const artifacts = (await upkeep.artifacts('main')).filter(({ kind }) => kind !== 'store');
    assert.deepEqual(artifacts.map(({ kind, key, current, bytes }) => [kind, key, current, bytes > 0].join()).sort(), [
      `archive,${KEY},false,true`,
      `transcript,${KEY},false,true`,
      `transcript,${KEY},true,true`,
    ]);
    const all = artifacts.map(({ id }) => id);
    assert.equal((await upkeep.removeArtifacts('main', all)).length, 2);
    const lengths = (await storage.transcripts(KEY)).map(
      async ({ transcriptId }) => (await storage.readContext({ key: KEY, transcriptId })).branch.length,
    );
    assert.deepEqual((await Promise.all(lengths)).filter(Boolean), [1]);
    assert.deepEqual(await upkeep.check('main', { fix: false }), []);
  },
};
