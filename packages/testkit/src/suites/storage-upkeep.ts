import assert from 'node:assert/strict';
import { type Checks, chain, KEY, start } from './storage-bench.js';

export const UPKEEP_CHECKS: Checks = {
  async 'keeps logs in order, and trims them'({ storage: first, restart }) {
    for (const n of [1, 2, 3]) await first.appendLog('cron/runs/a', { n });
    const { storage } = await restart();
    await storage.trimLog('cron/runs/a', { maxBytes: 1000, keepLines: 1 });
    assert.deepEqual(
      [await storage.readLog('cron/runs/a'), await storage.readLog('other')],
      [[{ n: 1 }, { n: 2 }, { n: 3 }], []],
    );
    await storage.trimLog('cron/runs/a', { maxBytes: 10, keepLines: 2 });
    assert.deepEqual(await storage.readLog('cron/runs/a'), [{ n: 2 }, { n: 3 }]);
  },

  async 'updates a document atomically'({ storage, restart }) {
    assert.equal(await storage.readDocument('a/b'), undefined);
    await Promise.all(
      Array.from({ length: 10 }, () => storage.updateDocument('a/b', (count = 0) => Number(count) + 1)),
    );
    assert.equal(await (await restart()).storage.readDocument('a/b'), 10);
  },

  async 'keeps accepted messages until they are finished, and knows a repeat'({ storage: { queue: first }, restart }) {
    for (const id of ['a', 'b', 'c']) assert.equal(await first.put({ id, text: id }), 'new');
    await first.finish('b');
    await first.finish('c', { forget: true });
    assert.equal(await first.put({ id: 'c', text: 'c' }), 'new');
    assert.deepEqual(await first.reclaim(), []);
    const { queue } = (await restart()).storage;
    assert.deepEqual(
      [await queue.put({ id: 'a', text: '' }), await queue.put({ id: 'b', text: '' })],
      ['waiting', 'finished'],
    );
    assert.deepEqual(
      [await queue.reclaim(), await queue.reclaim()],
      [
        [
          { id: 'a', text: 'a' },
          { id: 'c', text: 'c' },
        ],
        [],
      ],
    );
  },

  async 'says whose each artifact is, and never removes a current one'({ storage, commit }) {
    for (const rotate of [start('s1'), start('s2'), { ...start('s3'), previous: 'parent' as const }])
      await commit({ rotate, append: chain('a') });
    const artifacts = (await storage.artifacts('main')).filter(({ kind }) => kind !== 'store');
    assert.deepEqual(artifacts.map(({ kind, key, current, bytes }) => [kind, key, current, bytes > 0].join()).sort(), [
      `archive,${KEY},false,true`,
      `transcript,${KEY},false,true`,
      `transcript,${KEY},true,true`,
    ]);
    assert.equal(
      (
        await storage.removeArtifacts(
          'main',
          artifacts.map(({ id }) => id),
        )
      ).length,
      2,
    );
    const lengths = (await storage.transcripts(KEY)).map(
      async ({ transcriptId }) => (await storage.readContext({ key: KEY, transcriptId })).branch.length,
    );
    assert.deepEqual((await Promise.all(lengths)).filter(Boolean), [1]);
    assert.deepEqual(await storage.check('main', { fix: false }), []);
  },
};
