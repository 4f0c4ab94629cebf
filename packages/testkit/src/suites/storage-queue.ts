import assert from 'node:assert/strict';
import type { Queue, QueueContents, QueueItem, StoredItem } from '@threadkeep/sdk';
import { type Checks, ids, KEY } from './storage-bench.js';

/** An item in the lane that its id's first letter names. */
const item = (id: string, rest: Partial<QueueItem> = {}): QueueItem => ({
  id,
  token: `token of ${id}`,
  kind: 'message',
  lane: id.slice(0, 1),
  sessionKey: KEY,
  fingerprint: 'content',
  body: { text: `${id} \u0000 \ud83d` },
  ...rest,
});

async function claim(queue: Queue, { adopt = true, channels = [] as string[] } = {}): Promise<string> {
  return (await queue.claim({ adopt, channels }))
    .map(({ id }) => id)
    .sort()
    .join(' ');
}

export const QUEUE_CHECKS: Checks = {
  async 'gives out the first item of each lane, once'({ use }) {
    const queue = use('queue');
    for (const id of ['a1', 'a2', 'b1', 'a3']) await queue.add(item(id));
    assert.deepEqual([await claim(queue), await claim(queue), await queue.depth('a')], ['a1 b1', '', 3]);
    await queue.update('a1', { end: 'answered' });
    assert.equal(await claim(queue), 'a2');
    queue.release('a2');
    assert.equal(await claim(queue), 'a2');
    await queue.update('a2', { lane: 'its own' });
    assert.equal(await claim(queue), 'a3');
  },

  async 'keeps items and their notes across a restart, and knows a repeat'({ use, restart }) {
    const first = use('queue');
    for (const id of ['a1', 'b1']) await first.add(item(id));
    await claim(first);
    await first.update('a1', { notes: { failures: 1 } });
    await first.update('b1', { end: 'handled' });

    const queue = (await restart()).use('queue');
    const again = { token: 'another', fingerprint: 'other' };
    const [waiting, finished] = [await queue.add(item('a1', again)), await queue.add(item('b1', again))];
    assert.deepEqual([waiting.state, waiting.token, waiting.fingerprint], ['waiting', 'token of a1', 'content']);
    assert.deepEqual([finished.state, finished.outcome, finished.fingerprint], ['finished', 'handled', 'content']);
    assert.deepEqual(
      [await claim(queue, { adopt: false }), await queue.update('a1', { end: 'answered' })],
      ['', false],
    );
    assert.deepEqual(await queue.claim({ adopt: true, channels: [] }), [
      { ...item('a1'), state: 'waiting', isCancelled: false, notes: { failures: 1 } },
    ]);
  },

  async 'gives a reply only to a process with its channel, and remembers it while its message is unfinished'({
    use,
    restart,
  }) {
    const first = use('queue');
    const reply = item('r1', { kind: 'reply', channel: 'sms', parentId: 'a1' });
    for (const each of [item('a1'), reply]) await first.add(each);
    assert.deepEqual(await first.counts(), { waiting: 1, undelivered: 1, dead: 0 });
    assert.deepEqual([await claim(first), await claim(first, { channels: ['sms'] })], ['a1', 'r1']);
    await first.update('r1', { end: 'sent' });
    assert.equal((await (await restart()).use('queue').add(reply)).state, 'finished');
  },

  async 'cancels in the same write as it adds, and only for a new item'({ use }) {
    const queue = use('queue');
    for (const id of ['a1', 'b1', 'c1']) await queue.add(item(id));
    await claim(queue);
    await queue.add(item('s1'), { cancel: ['a1'] });
    await queue.add(item('s1'), { cancel: ['b1'] });
    await queue.cancel(['c1']);
    const held = await queue.held(['a1', 'b1', 'c1', 'unknown']);
    assert.deepEqual(
      held.map(({ isCancelled }) => isCancelled),
      [true, false, true],
    );
  },

  async 'keeps a dead letter out of its lane until it is revived or dropped'({ use, restart }) {
    const first = use('queue');
    for (const id of ['a1', 'a2', 'b1']) await first.add(item(id));
    await claim(first);
    for (const id of ['a1', 'b1']) await first.update(id, { end: 'dead', notes: 'why' });

    const queue = (await restart()).use('queue');
    assert.deepEqual(
      (await queue.list({ state: 'dead', sessionKey: KEY })).map(({ notes }) => notes),
      ['why', 'why'],
    );
    await queue.revive('a1', 'again');
    await queue.drop('b1');
    assert.deepEqual([await claim(queue), (await queue.find('b1'))?.outcome], ['a2', 'dropped']);
    await queue.drop('a2', { forget: true });
    assert.deepEqual([await claim(queue), await queue.find('a2')], ['a1', undefined]);
  },

  async 'puts a requeued item last in its lane'({ use }) {
    const queue = use('queue');
    for (const id of ['a1', 'a2']) await queue.add(item(id));
    await claim(queue);
    await queue.update('a1', { end: 'requeued', notes: 'later' });
    assert.equal(await claim(queue, { adopt: false }), 'a2');
    await queue.update('a2', { end: 'answered' });
    assert.deepEqual(
      (await queue.claim({ adopt: false, channels: [] })).map(({ id, notes }) => [id, notes]),
      [['a1', 'later']],
    );
  },

  async 'gives out an item of no process unasked only if it holds back another'({ use }) {
    const queue = use('queue');
    for (const id of ['a1', 'b1']) await queue.add(item(id), { isOwned: false });
    assert.equal(await claim(queue, { adopt: false }), '');
    await queue.add(item('a2'));
    assert.equal(await claim(queue, { adopt: false }), 'a1');
  },

  async 'erases the items of one session'({ use, restart }) {
    const queue = use('queue');
    for (const each of [item('a1'), item('a2'), item('b1', { sessionKey: `${KEY}2` })]) await queue.add(each);
    await queue.erase(KEY);
    assert.equal(ids(await (await restart()).use('queue').list()), 'b1');
  },

  async 'loads what a queue dumps'({ use }) {
    const queue = use('queue');
    const stored = (id: string, state: StoredItem['state']): StoredItem => ({
      ...item(id),
      state,
      isCancelled: false,
      notes: id,
    });
    const contents: QueueContents = {
      items: [stored('a1', 'dead'), stored('a2', 'waiting')],
      finished: [
        { id: 'b1', record: { state: 'finished', outcome: 'answered', token: 't', sessionKey: KEY, fingerprint: 'f' } },
        { id: 'r1', parentId: 'a2', record: { state: 'finished' } },
      ],
    };
    await queue.load(contents);
    await queue.load(contents);
    assert.deepEqual(JSON.parse(JSON.stringify(await queue.dump())), contents);
    assert.equal(await claim(queue), 'a2');
  },
};
