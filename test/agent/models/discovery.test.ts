import { describe, expect, test } from 'vitest';
import { json, run, stateWith } from '../../support/cli.js';
import { boot, gate, until, words } from '../../support/kernel.js';
import { chatAnswer, plainServer, refusal } from '../../support/plain-server.js';
import { user } from './support.js';
import { longTest } from '../../support/sweeps.js';

const CHAT = '/v1/chat/completions';
const listing = (fields) => ({
  '/v1/models': {
    body: {
      data: [
        { id: 'other', context_length: 999 },
        { id: 'm', ...fields },
      ],
    },
  },
});
const props = (n_ctx, total_slots = 1) => ({
  '/props': { body: { default_generation_settings: { n_ctx }, total_slots } },
});
const ollama = (models, parameters = '') => ({
  '/api/ps': { body: { models } },
  '/api/show': { body: { parameters, model_info: { 'general.architecture': 'x', 'x.context_length': 131_072 } } },
});
const configOf = (server, provider = {}) => ({
  models: { providers: { lab: { baseUrl: `${server.url}/v1`, apiKey: 'the-key', ...provider } } },
  agents: { defaults: { model: 'lab/m' } },
});

async function open(routes, provider?) {
  const server = await plainServer({ [CHAT]: chatAnswer(), ...routes });
  const app = await boot({ script: null, config: configOf(server, provider) });
  const models = app.kernel.use('models');
  const model = () => models.resolve('lab/m');
  const ask = async (key, size = 1, options = {}) =>
    models.complete(
      { model: await model(), system: '', tools: [], messages: [user(words(size))], cache: { key } },
      options,
    );
  return { ...app, server, model, ask };
}

describe('the window is asked of the server', () => {
  test.each([
    ['llama.cpp', { ...listing({ owned_by: 'llamacpp', meta: { n_ctx_train: 131_072 } }), ...props(8192) }],
    ['a llama.cpp router', { ...props(0), '/props?model=m&autoload=false': props(8192)['/props'] }],
    [
      'Ollama',
      ollama([
        { name: 'm:7b', context_length: 999 },
        { name: 'm:latest', context_length: 8192 },
      ]),
    ],
    ['Ollama, before it loads the model', ollama([], 'stop "x"\nnum_ctx      8192')],
    ['vLLM', listing({ max_model_len: 8192 })],
    ['OpenRouter', listing({ context_length: 8192 })],
    ['Groq', listing({ context_window: 8192 })],
    ['Mistral', listing({ id: 'm-2501', aliases: ['m'], max_context_length: 8192 })],
    ['Together', { '/v1/models': { body: [{ id: 'm', context_length: 8192 }] } }],
    [
      'LM Studio',
      {
        ...listing({}),
        '/api/v0/models': listing({ max_context_length: 131_072, loaded_context_length: 8192 })['/v1/models'],
      },
    ],
    ['Anthropic', { '/v1/models/m': { body: { max_input_tokens: 8192 } } }, 'anthropic-messages', 'x-api-key'],
    ['Gemini', { '/v1/models/m': { body: { inputTokenLimit: 8192 } } }, 'google-generative-ai', 'x-goog-api-key'],
  ])('%s', async (_name, routes, api?, keyHeader = 'authorization') => {
    const { model, server } = await open(routes, { api });
    expect(await model()).toMatchObject({ contextWindow: 8192, windowSource: 'server' });
    for (const { headers } of server.requests) expect(headers[keyHeader]).toContain('the-key');
  });

  test('but not when the config gives it', async () => {
    const { say, model, server } = await open(props(8192), { models: [{ id: 'm', contextWindow: 5000 }] });
    await say('hi');
    expect(await model()).toMatchObject({ contextWindow: 5000, windowSource: 'config' });
    expect(server.requests.map(({ path }) => path)).toEqual([CHAT]);
  });

  test('and again later, but not on every turn', async () => {
    const { say, model, server, clock } = await open({ '/v1/models': { status: 500 } });
    expect(await model()).toMatchObject({ windowSource: 'guess' });
    for (const window of [8192, 4096, 16_384]) {
      Object.assign(server.routes, props(window));
      clock.advance(60_000);
      expect(await model()).toMatchObject({ contextWindow: window });
    }
    server.requests.length = 0;
    await say('hi');
    expect(server.requests.map(({ path }) => path)).toEqual([CHAT]);
  });

  test.each([
    ['never answers', () => new Promise(() => {})],
    ['sends a page', { body: '<html>' }],
    ['sends nonsense', listing({ context_length: -1, max_model_len: 'many' })['/v1/models']],
    ['sends too much', () => listing({ context_length: 8192, padding: 'x'.repeat(9e6) })['/v1/models']],
    ['redirects', { status: 307, headers: { location: '/elsewhere' } }],
  ])('and a turn goes on if it %s', async (_name, route) => {
    const { say, model } = await open({
      '/v1/models': route,
      '/elsewhere': listing({ context_length: 8192 })['/v1/models'],
    });
    expect((await say('hi')).replies).toEqual(['OK']);
    expect(await model()).toMatchObject({ contextWindow: 200_000, windowSource: 'guess' });
  });

  test('once Ollama has loaded the model, before a prompt that it would truncate is sent', async () => {
    const { ask, model, server } = await open(ollama([]));
    server.routes['/api/generate'] = () => (
      Object.assign(server.routes, ollama([{ name: 'm', context_length: 4096 }])), {}
    );
    expect(await model()).toMatchObject({ windowSource: 'guess' });
    await expect(ask('a', 5000)).rejects.toMatchObject({ kind: 'overflow' });
    expect(await model()).toMatchObject({ contextWindow: 4096, windowSource: 'server' });
    expect(server.requests.map(({ path }) => path)).not.toContain(CHAT);
  });

  longTest('and a guess is shown as one by /status, status and doctor', async () => {
    const { say, call, server } = await open({});
    expect((await say('/status')).replies[0]).toContain('200,000 tokens is a guess');
    expect((await call('doctor')).findings).toMatchObject([
      { level: 'warning', message: expect.stringMatching(/lab\/m is a guess/) },
    ]);
    const dir = stateWith(configOf(server));
    expect((await run(dir, ['status'])).stdout).toMatch(/Window +200,000 tokens \(a guess/);
    Object.assign(server.routes, props(8192));
    expect(await json(dir, ['status'])).toMatchObject({ contextWindow: 8192, windowSource: 'server' });
  });
});

describe('the catalogue', () => {
  const resolve = async (name, config = {}) =>
    (await boot({ script: null, config })).kernel.use('models').resolve(name);

  // None has a key, so none is contacted.
  test.each([
    ['anthropic/claude-sonnet-5-6', 1_000_000, undefined],
    ['openrouter/anthropic/claude-opus-5.6', 1_000_000, undefined],
    ['anthropic/claude-sonnet-4-5', 200_000, undefined],
    ['google/gemini-2.5-pro', 1_048_576, 200_000],
    ['google/gemini-3.1-pro-preview', 1_048_576, 200_000],
    ['openai/gpt-5.6', 922_000, 272_000],
  ])('gives %s a window of %d and a price step of %s', async (name, contextWindow, step) => {
    const model = await resolve(name);
    expect([model.contextWindow, model.windowSource, model.priceStepTokens]).toEqual([
      contextWindow,
      'catalogue',
      step,
    ]);
  });

  test.each([
    { agents: { defaults: { contextTokens: 500_000 } } },
    { models: { providers: { openai: { models: [{ id: 'gpt-5.6', contextWindow: 500_000 }] } } } },
  ])('gives no price step with %j', async (config) => {
    expect(await resolve('openai/gpt-5.6', config)).not.toHaveProperty('priceStepTokens');
  });
});

describe('llama.cpp’s slots', () => {
  async function crowd(slots) {
    const { open: release, opened } = gate();
    const app = await open({ ...props(4096, slots), [CHAT]: () => opened.then(() => chatAnswer()) });
    return { ...app, release, running: () => app.server.requests.filter(({ path }) => path === CHAT).length };
  }

  test('take one request of a session at a time, while other sessions pass', async () => {
    const { ask, release, running } = await crowd(2);
    const asked = [ask('a'), ask('a'), ask('b', 3000)];
    await until(() => expect(running()).toBe(2));
    release();
    await Promise.all(asked);
    expect(running()).toBe(3);
  });

  test('are not overfilled when they share a window, and a waiting request can be cancelled', async () => {
    const { ask, release, running } = await crowd(4);
    const cancel = new AbortController();
    const first = ask('a', 2500);
    await until(() => expect(running()).toBe(1));
    const second = ask('b', 2500, { signal: cancel.signal });
    await new Promise((waited) => setTimeout(waited, 100));
    cancel.abort(new Error('cancelled'));
    await expect(second).rejects.toThrow('cancelled');
    release();
    await Promise.all([first, ask('c', 2500)]);
    expect(running()).toBe(2);
  });

  test('are not mistaken for an overflow when other requests filled them', async () => {
    const replies = [refusal('Context size has been exceeded.', 500), chatAnswer()];
    const { ask } = await open({ [CHAT]: () => replies.shift() }, { models: [{ id: 'm', contextWindow: 4096 }] });
    expect((await ask('a')).stopReason).toBe('stop');
  });
});
