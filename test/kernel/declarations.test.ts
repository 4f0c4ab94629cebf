import { z } from '@threadkeep/sdk';
import { describe, expect, test } from 'vitest';
import { boot, compactionConfig, LONG, MAIN, plugin, words } from '../support/kernel.js';

describe('a plugin declares', () => {
  test('a hook and a slot of its own', async () => {
    const owner = plugin(
      'owner',
      (api) => api.provide('greeter', { greet: (name) => api.call('greet', { text: `Hi ${name}` }) }),
      {
        provides: ['greeter'],
        hooks: { greet: { kind: 'waterfall', failure: 'thrown' } },
      },
    );
    const tapper = plugin('tapper', (api) => api.on('greet', ({ text }) => ({ text: `${text}!` })));
    const { kernel } = await boot({ extra: [tapper, owner] });
    expect(await kernel.use('greeter').greet('Ada')).toEqual({ text: 'Hi Ada!' });
    await expect(boot({ extra: [tapper] })).rejects.toThrow('there is no hook "greet"');
    await expect(boot({ extra: [owner, { ...owner, name: 'rival' }] })).rejects.toThrow('belongs to plugin "owner"');
  });

  test('the slots that it uses, and reaches no other', async () => {
    const nosy = plugin('nosy', (api) => void api.use('storage'), { uses: ['models'] });
    await expect(boot({ extra: [nosy] })).rejects.toThrow('uses the slot "storage"');
  });

  test('its row fields, whose schema is enforced and whose lifetime a reset and a branch obey', async () => {
    const field = (lifetime) => ({ schema: z.int(), lifetime });
    const owner = plugin('owner', () => {}, {
      rowFields: { brief: field('conversation'), lasting: field('key'), chosen: field('preference') },
    });
    const { kernel, say, row, call } = await boot({
      extra: [owner],
      config: compactionConfig({ provider: 'extractive' }),
    });
    const patch = (fields) => kernel.hold(MAIN, (session) => session.commit({ patch: fields }));
    const fields = async (key) => Object.keys(await row(key)).filter((name) => /brief|lasting|chosen/.test(name));
    await say(LONG);
    await expect(patch({ brief: 'one' })).rejects.toThrow('row field "brief"');
    await patch({ brief: 1, lasting: 2, chosen: 3 });
    await say('/compact');
    const [{ checkpointId }] = (await call('sessions.compaction.list', { key: MAIN })).checkpoints;
    expect(await fields((await call('sessions.compaction.branch', { key: MAIN, checkpointId })).key)).toEqual([
      'chosen',
    ]);
    await say('/new');
    expect(await fields(MAIN)).toEqual(['lasting', 'chosen']);
  });
});

describe('a stranger’s tap', () => {
  const HOOKS = ['routeSession', 'openSession', 'beforeTurn', 'prepareContext', 'filterDelivery'];

  test.each(HOOKS)('on %s may return what its last expression gave', async (hook) => {
    const strays = [new Map(), [], setTimeout(() => {}), ...(hook === 'filterDelivery' ? [] : [{ count: 1 }, {}])];
    const extra = strays.map((stray, index) => plugin(`stray-${index}`, (api) => api.on(hook, () => stray)));
    expect(await (await boot({ extra })).say('hi')).toMatchObject({ status: 'answered', replies: ['ok'] });
  });

  test.each([
    ['beforeCompact', ({ session }) => session.key],
    ['planSummary', ({ params }) => params.sessionKey],
  ])('on %s may hold the session while a turn waits for the compaction', async (hook, keyOf) => {
    const holding = plugin('holding', (api) =>
      api.on(
        hook,
        async (first) => void (await api.hold(keyOf(first), (session) => session.commit({ patch: { label: 'seen' } }))),
        { timeoutMs: Infinity },
      ),
    );
    const { send, row } = await boot({
      window: 4000,
      extra: [holding],
      config: compactionConfig({ provider: 'extractive' }),
    });
    // Sent at once, so that a turn is always next in line when a compaction starts.
    const results = await Promise.all(Array.from({ length: 8 }, () => send(words(1100))));
    expect([new Set(results.map(({ status }) => status)), (await row()).label]).toEqual([
      new Set(['answered']),
      'seen',
    ]);
  });

  test('that comes last is still followed by the repair and the size check', async () => {
    const late = plugin('late', (api) =>
      api.on(
        'prepareContext',
        (request, { turn }) => ({ ...request, system: turn.text === 'big' ? words(5000) : 'Cut \ud83d' }),
        { order: 'post' },
      ),
    );
    const { send, requests } = await boot({ window: 4000, extra: [late] });
    await send('hi');
    expect((await send('big')).error.message).toMatch(/system prompt and tools take/);
    expect(requests.map(({ system }) => system.isWellFormed())).toEqual([true]);
  });
});

test('another tokenizer or workspace costs neither the counters nor the NO_REPLY instruction', async () => {
  const counter = { countText: () => 1, countMessage: () => 1 };
  const own = plugin('own', (api) => api.provide('tokenizer', counter), { provides: ['tokenizer'] });
  const { say, row, requests } = await boot({
    without: ['tokenizer', 'workspace'],
    extra: [own],
    script: [{ text: 'ok', usage: { input: 7 } }],
  });
  await say('hi');
  expect([(await row()).inputTokens, requests[0].system]).toEqual([7, expect.stringContaining('NO_REPLY')]);
});
