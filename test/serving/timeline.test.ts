import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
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

test('a message is found in its own conversation after a reset, and that can be paged, with or without numbers', async () => {
  const { say, call, row, entries } = await boot();
  await say('first');
  const [{ sessionId }, [{ id: entryId }]] = [await row(), await entries()];
  for (const text of ['/new', 'second']) await say(text);
  const texts = async (method, params) =>
    (await call(method, { key: 'main', ...params })).items.map(({ text }) => text);
  expect(await call('sessions.locate', { key: 'main', entryId })).toEqual({ isFound: true, sessionId });
  expect(await call('sessions.locate', { key: 'main', entryId: 'none' })).toEqual({ isFound: false });
  expect(await texts('sessions.page', { sessionId })).toEqual(['first', 'ok']);
  expect(await texts('sessions.tail', { sessionId })).toEqual(['first', 'ok']);
  expect(await texts('sessions.page', { from: 1 })).toEqual(['ok']);
  await expect(texts('sessions.page', { sessionId: 'none' })).rejects.toThrow('no such conversation');
});

test('the request that is shown is the start of the next one, and a stranger’s has a stranger’s tools and files', async () => {
  const { say, call, requests, stateDir } = await boot();
  mkdirSync(join(stateDir, 'workspace'));
  writeFileSync(join(stateDir, 'workspace/USER.md'), 'Lives in Lyon.');
  for (const message of [{}, { from: { channel: 'sms', senderId: 'bob' } }]) {
    const { sessionKey: key } = await say('one', message);
    await call('chat.inject', { sessionKey: key, message: 'A note' });
    const shown = await call('sessions.request', { key });
    await say('two', message);
    const { system, tools } = requests.at(-1);
    expect(shown).toMatchObject({ system, tools: tools.map(({ name }) => ({ name })), lastSystem: undefined });
    expect([shown.messages.map(({ text }) => text), system.includes('Lyon')]).toEqual([
      [expect.stringMatching(/\]\none$/), 'ok'],
      !message.from,
    ]);
  }
});
