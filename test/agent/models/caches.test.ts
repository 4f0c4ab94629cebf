import { traitsOf } from '@threadkeep/formats';
import { describe, expect, test } from 'vitest';
import { configFor, modelServer } from '../../support/cli.js';
import { boot, isSummaryRequest, LONG } from '../../support/kernel.js';
import { structured } from '../../support/summaries.js';
import { bootWire } from '../../support/wire.js';

const MINUTE = 60_000;
const resolve = async (name, config = {}) => (await boot({ script: null, config })).kernel.use('models').resolve(name);

test.each([
  ['deepseek', true],
  ['llama.cpp', true],
  ['double', false],
])('on %s, /compact after six idle minutes extends the last request: %s', async (provider, extendsLast) => {
  const server = await modelServer({ respond: (request) => (isSummaryRequest(request) ? structured() : 'ok') });
  const config = {
    ...configFor(server, { agents: { defaults: { model: `${provider}/test` } } }),
    models: { providers: { [provider]: server.providerConfig } },
  };
  const app = await boot({ script: null, config });
  await app.say(LONG);
  app.clock.advance(6 * MINUTE);
  await app.say('/compact');
  const [turn, summary] = server.requests;
  expect(summary.system === turn.system && summary.messages[0].text === turn.messages[0].text).toBe(extendsLast);
});

describe('the table', () => {
  // None has a key, so none is contacted.
  test.each([
    ['anthropic/claude-sonnet-4-5', { readPrice: 0.1, writePrice: 1.25 }],
    ['anthropic/claude-fable-5-2', { readPrice: 0.025, writePrice: 1.25 }],
    ['openai/gpt-4.1', { readPrice: 0.25, writePrice: 1 }],
    ['openai/gpt-5.2', { ttlMs: 24 * 60 * MINUTE }],
    ['openai/gpt-5.6', { ttlMs: 30 * MINUTE, writePrice: 1.25 }],
  ])('knows the cache of %s', async (name, cache) => {
    expect(traitsOf(await resolve(name)).cache).toMatchObject(cache);
  });

  test('a model’s window is no more than the input that it takes', async () => {
    expect((await resolve('openai/gpt-5.2')).contextWindow).toBe(272_000);
  });

  test('the config’s prices replace it, also for a model of that name in a caller’s loop', async () => {
    const cost = { input: 8, output: 40, cacheRead: 0.2, cacheWrite: 16 };
    const { kernel } = await bootWire({ model: { cost } });
    const models = kernel.use('models');
    const caches = [
      traitsOf(await models.resolve('double/test')).cache,
      models.cacheOf({ provider: 'double', id: 'test' }),
    ];
    for (const cache of caches) expect(cache).toMatchObject({ readPrice: 0.025, writePrice: 2 });
  });

  test.each([
    ['anthropic/claude-opus-5-6', 4],
    ['anthropic/claude-sonnet-5-6', 2],
    ['anthropic/claude-fable-5-2', 8],
    ['mistral/mistral-large-latest', 0.7],
    ['openai/gpt-5.6', 5],
  ])('%s costs %d dollars for a million tokens of input', async (name, dollars) => {
    const { kernel } = await boot({ script: null });
    const usage = { input: 1000, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 1000 };
    expect((await kernel.use('models').price(name, usage)).cost.total * 1000).toBeCloseTo(dollars);
  });
});

test.each([
  [1, true],
  [10, false],
])(
  'with %d minutes between its messages, a chat with Claude is marked for the cache: %s',
  async (minutes, isMarked) => {
    const app = await bootWire({ server: { api: 'anthropic-messages' }, model: { id: 'claude-sonnet-4-5' } });
    for (let turn = 0; turn < 10; turn++) {
      await app.say('hi');
      app.clock.advance(minutes * MINUTE);
    }
    expect(JSON.stringify(app.turns().at(-1).body).includes('cache_control')).toBe(isMarked);
  },
);
