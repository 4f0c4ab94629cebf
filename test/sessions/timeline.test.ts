import { expect, test } from 'vitest';
import { boot, compactionConfig, words } from '../support/kernel.js';

test.each([false, true])(
  'the timeline keeps what left the context through a restore, with truncateAfterCompaction %s',
  async (truncateAfterCompaction) => {
    const { say, call } = await boot({
      storage: null,
      config: compactionConfig({ provider: 'extractive', truncateAfterCompaction, keepRecentTokens: 20 }),
    });
    for (const cycle of [1, 2, 3]) for (const text of [words(2000, `Part ${cycle}.`), '/compact']) await say(text);
    const key = 'main';
    const droppedBy = ({ id }) => call('sessions.dropped', { key, checkpointId: id });
    const { compactions } = await call('sessions.timeline', { key });
    const before = await droppedBy(compactions[1]);
    await call('sessions.compaction.restore', { key, checkpointId: compactions[2].id });

    expect((await call('sessions.timeline', { key })).compactions).toEqual(compactions.slice(0, 2));
    expect([before.messages, await droppedBy(compactions[1])]).toEqual([2, before]);
    const { items } = await call('sessions.page', { key });
    expect(
      items.flatMap(({ kind, text, inContext }) => (kind === 'user' ? [[text.slice(0, 6), inContext]] : [])),
    ).toEqual([
      ['Part 1', false],
      ['Part 2', false],
      ['Part 3', true],
    ]);
    expect((await call('sessions.page', { key, around: 0, limit: 2 })).items).toEqual(items.slice(0, 2));
  },
);
