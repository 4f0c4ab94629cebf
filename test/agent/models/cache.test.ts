import { tokenizer } from '@threadkeep/tokenizer';
import { describe, expect, test } from 'vitest';
import { assistant, boot, connect, failing, readTool, result, serve, user } from './support.js';

const cache = { key: 'session-1' };
const long = (word: string) => `${word} `.repeat(2000);
const marks = (body: object) =>
  JSON.stringify(body).match(/cache_control|prompt_cache_(key|breakpoint|retention)/g) ?? [];

const PROVIDERS = [
  ['Anthropic', { api: 'anthropic-messages' }, 'anthropic', 'claude-sonnet-4-5'],
  ['Claude through OpenRouter', { rules: 'openrouter' }, 'openrouter', 'anthropic/claude-sonnet-4.5'],
  ['Qwen through OpenRouter', { rules: 'openrouter' }, 'openrouter', 'qwen/qwen3-max'],
  ['OpenAI chat', { rules: 'openai' }, 'openai', 'gpt-5.2'],
  ['OpenAI Responses', { api: 'openai-responses' }, 'openai', 'gpt-5.6'],
] as const;

describe.each(PROVIDERS)('%s', (_, double, id, model) => {
  async function cached(params?: object) {
    const time = { now: 0 };
    const app = await connect(
      { ...double, promptCache: { now: () => time.now } },
      { id, entry: { id: model }, params },
    );
    return { ...app, time, last: () => app.server.requests.at(-1)! };
  }

  test('each request reads all of the last, also after a wide tool round', async () => {
    const { ask, last, server } = await cached();
    const ids = Array.from({ length: 25 }, (_, index) => `c${index}`);
    const calls = assistant(ids.map((call) => ({ type: 'toolCall', id: call, name: 'read', arguments: {} })));
    const messages = [user(long('one'))];
    await ask(messages, { cache, tools: [readTool] });
    for (const added of [
      [calls, ...ids.map((call) => result(call))],
      [assistant('1'), user('two')],
    ]) {
      const before = last().promptTokens;
      messages.push(...added);
      expect((await ask(messages, { cache, tools: [readTool] })).usage.cacheRead).toBe(before);
    }
    expect(server.rejections).toEqual([]);
  });

  test('housekeeping with another cap reads the conversation, and marks nothing of its own', async () => {
    const { ask, last, sent } = await cached();
    await ask([user(long('one'))], { cache, thinkingLevel: 'high' });
    const before = last().promptTokens;
    const request = { cache: { ...cache, uncachedMessages: 1 }, thinkingLevel: 'high', maxOutputTokens: 9000 };
    const { usage } = await ask([user(long('one')), assistant('1'), user(long('summarise'))], request);
    expect(usage.cacheRead).toBeGreaterThanOrEqual(before);
    expect(marks((sent().messages ?? sent().input).at(-1))).toEqual([]);
  });

  test.each([
    ['a prompt that nothing will read', undefined, {}],
    ['cacheRetention none', { cacheRetention: 'none' }, { cache }],
  ])('%s gets no mark or key, and pays for no write', async (_, params, request) => {
    const { ask, sent, server } = await cached(params);
    expect((await ask([user(long('one'))], request)).usage.cacheWrite).toBe(0);
    expect([marks(sent()), server.rejections]).toEqual([[], []]);
  });

  test.each([
    ['short', false],
    ['long', true],
  ])('cacheRetention %s, after 50 minutes', async (cacheRetention, isWarm) => {
    const { ask, time } = await cached({ cacheRetention });
    await ask([user(long('one'))], { cache });
    time.now += 50 * 60_000;
    expect((await ask([user(long('one'))], { cache })).usage.cacheRead > 0).toBe(isWarm);
  });
});

test('Claude’s thinking budget stays the same up to the prompt limit of a small window', async () => {
  const entry = { id: 'claude-sonnet-4-5', reasoning: true };
  const { ask, sent, server } = await connect(
    { api: 'anthropic-messages', contextWindow: 24_000 },
    { entry, plugins: [tokenizer] },
  );
  const budgets = [];
  for (const [size, maxOutputTokens] of [[10], [12_000], [19_900], [19_900, 3200]]) {
    await ask([user('the '.repeat(size))], { cache, thinkingLevel: 'medium', maxOutputTokens });
    budgets.push(sent().thinking.budget_tokens);
  }
  expect([budgets, server.rejections]).toEqual([[2000, 2000, 2000, 2000], []]);
});

test('an unknown server is sent no cache field', async () => {
  const { ask, sent } = await connect({}, { params: { cacheRetention: 'long' } });
  await ask(undefined, { cache });
  expect(marks(sent())).toEqual([]);
});

test('the provider openai at a server that refuses the key, without saying so, keeps working', async () => {
  const { ask, server } = await connect(
    { respond: ({ body }) => (body.prompt_cache_key ? failing(400, 'Bad request') : 'ok') },
    { id: 'openai' },
  );
  for (const _ of [1, 2]) await ask(undefined, { cache });
  expect(server.requests).toHaveLength(3);
});

test('a model without long retention keeps its key', async () => {
  const options = { id: 'openai', entry: { id: 'gpt-4o' }, params: { cacheRetention: 'long' } };
  const { ask, sent } = await connect({ api: 'openai-responses' }, options);
  await ask(undefined, { cache });
  expect(marks(sent())).toEqual(['prompt_cache_key']);
});

test("Claude's hour of cache costs twice the input", async () => {
  const usage = { input: 1000, cacheWrite: 1000 };
  const server = await serve({ api: 'anthropic-messages', respond: () => ({ text: 'ok', usage }) });
  const { ask } = await boot(
    { agents: { defaults: { model: 'anthropic/claude-sonnet-4-5', params: { cacheRetention: 'long' } } } },
    { env: { ANTHROPIC_BASE_URL: server.baseUrl } },
  );
  const { cost } = (await ask(undefined, { cache })).usage;
  expect([cost.input, cost.cacheWrite]).toEqual([0.003, 0.006]);
});

test("OpenRouter's own figure is the cost", async () => {
  const { ask } = await connect({ respond: () => ({ text: 'ok', cost: 0.25 }) }, { id: 'openrouter' });
  expect((await ask()).usage.cost.total).toBe(0.25);
});
