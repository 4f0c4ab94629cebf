import { createAnthropic } from '@ai-sdk/anthropic';
import { describe, expect, test } from 'vitest';
import { boot as bootKernel, plugin } from '../../support/kernel.js';
import { boot, configFor, failing, inTurn, serve, session, user } from './support.js';

describe('an API that a plugin adds', () => {
  const added = plugin('mine', (api) =>
    api.registerModelApi({
      id: 'my-api',
      createModel: (id, connection) => createAnthropic({ ...connection, baseURL: `${connection.baseURL}/v1` })(id),
    }),
  );
  async function connect(double, plugins = [added]) {
    const server = await serve({ api: 'anthropic-messages', ...double });
    const config = configFor(server, { cost: { input: 1e6, output: 1e6 } });
    Object.assign(config.models.providers.local, { api: 'my-api', baseUrl: server.baseUrl.replace(/\/v1$/, '') });
    return { server, ...(await boot(config, { plugins })) };
  }

  test('is retried and priced, and gets its signed thinking back', async () => {
    const { ask, server } = await connect({
      respond: inTurn(failing(529, 'Overloaded'), { thinking: 'hm', text: 'Hi' }),
    });
    const answer = await ask();
    expect(answer).toMatchObject({ api: 'my-api', content: [{ thinking: 'hm' }, { text: 'Hi' }] });
    expect(answer.usage.cost.total).toBe(answer.usage.totalTokens);
    await ask([user('hi'), answer, user('again')]);
    expect(server.requests.at(-1).body.messages[1].content[0]).toMatchObject({
      thinking: 'hm',
      signature: expect.any(String),
    });
    expect([server.requests.length, server.rejections]).toEqual([3, []]);
  });

  test('has its failures parsed', async () => {
    const { ask } = await connect({ respond: () => failing(413, 'Too large') });
    await expect(ask()).rejects.toMatchObject({ kind: 'overflow', status: 413, blames: ['bytes'] });
  });

  test('is named in the error when its plugin is missing', async () => {
    await expect((await connect({}, [])).ask()).rejects.toThrow(/"my-api".*one of openai-completions/);
  });
});

describe('an added API that fails', () => {
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
  const finish = { type: 'finish', finishReason: { unified: 'stop' }, usage };
  const streaming = (part) => () => ({ stream: ReadableStream.from([part]) });

  async function turnWith(doStream) {
    let calls = 0;
    const model = { doStream: async () => doStream(calls++) };
    const mine = plugin('mine', (api) => api.registerModelApi({ id: 'my-api', createModel: () => model }));
    const config = configFor(await serve({}));
    config.models.providers.local.api = 'my-api';
    const plugins = { entries: { models: { config: { retries: 2, retryDelayMs: 0 } } } };
    const { say } = await bootKernel({ script: null, extra: [mine], config: { ...config, plugins } });
    return { error: (await say('hi')).error, calls };
  }

  test.each([
    ['zqfield', (nothing) => nothing.absent.zqfield],
    ['usage', streaming({ ...finish, usage: undefined })],
    ['finishReason', streaming({ ...finish, finishReason: 'stop' })],
    ['delta', streaming({ type: 'text-delta', id: '1', text: 'Hi' })],
    ['input', streaming({ type: 'tool-call', toolCallId: 'c', toolName: 'list', input: {} })],
  ])('by a bug is asked once, and named with the cause: %s', async (cause, doStream) => {
    const message = expect.stringMatching(new RegExp(`"my-api".*${cause}`));
    expect(await turnWith(doStream)).toMatchObject({ calls: 1, error: { retryable: false, message } });
  });

  test('by a bug leaves the turn to a fallback', async () => {
    const model = { doStream: async (nothing) => nothing.absent.zqfield };
    const mine = plugin('mine', (api) => api.registerModelApi({ id: 'my-api', createModel: () => model }));
    const config = configFor(await serve({ respond: () => 'From the fallback.' }));
    const { local } = config.models.providers;
    config.models.providers.broken = { ...local, api: 'my-api' };
    const { id } = local.models[0];
    config.agents.defaults.model = { primary: `broken/${id}`, fallbacks: [`local/${id}`] };
    const { say } = await bootKernel({ script: null, extra: [mine], config });
    expect((await say('hi')).replies).toEqual(['From the fallback.']);
  });

  test.each(['fetch failed', 'terminated'])('by the network is retried: %s', async (said) => {
    const { calls, error } = await turnWith(() => Promise.reject(new TypeError(said)));
    expect([calls > 2, error.message, error.retryable]).toEqual([true, expect.stringContaining('unreachable'), true]);
  });
});

describe('the window of a caller’s own model', () => {
  const model = { provider: 'lab.chat', id: 'own', api: 'ai-sdk', contextWindow: 100_000 };
  const [one, two, three] = ['one', 'two', 'three'].map((id) => session(id));
  const request = ({ cache }, tokens) => ({
    model,
    system: '',
    tools: [],
    messages: [user('four'.repeat(tokens))],
    cache,
  });

  test('shrinks for one session, and for all once a second is refused', async () => {
    const { models } = await boot({});
    const windows = () => Promise.all([one, three].map(({ row }) => models.windowOf(model, row)));
    await models.noteOverflow(model, request(one, 9000), { window: 8000 });
    expect(await windows()).toEqual([8000, 100_000]);
    await models.noteOverflow(model, request(two, 9000), { window: 8000 });
    expect(await windows()).toEqual([8000, 8000]);
  });

  test('does not shrink to a limit that cannot explain the refusal', async () => {
    const { models } = await boot({});
    for (const _ of [1, 2]) await models.noteOverflow(model, request(one, 10), { window: 8000 });
    expect(await models.windowOf(model, one.row)).toBe(100_000);
  });
});

test('a turn’s retries and remedies share one budget of failed requests, and each fallback is still asked', async () => {
  const server = await serve({ respond: () => failing(503, 'Down') });
  const config = configFor(server);
  config.agents.defaults.model = { primary: 'local/test', fallbacks: ['local/second', 'local/third'] };
  const entries = {
    models: { config: { retries: 10, retryDelayMs: 0 } },
    runner: { config: { maxFailedRequests: 4 } },
  };
  const app = await bootKernel({ script: null, config: { ...config, plugins: { entries } } });
  expect((await app.say('hi')).status).toBe('failed');
  expect(server.requests.map(({ body }) => body.model)).toEqual(['test', 'test', 'test', 'test', 'second', 'third']);
});

test('a remedy that never helps ends the turn once the budget is spent', async () => {
  const server = await serve({ respond: () => failing(400, 'No') });
  const hopeful = plugin('hopeful', (api) => api.on('recoverContext', () => ({ remedy: 'hope' })));
  const entries = { runner: { config: { maxFailedRequests: 3 } } };
  const app = await bootKernel({
    script: null,
    extra: [hopeful],
    config: { ...configFor(server), plugins: { entries } },
  });
  expect((await app.say('hi')).error).toMatchObject({ code: 'TOO_MANY_FAILURES', retryable: false });
  expect(server.requests).toHaveLength(3);
});
