import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { modelName } from '@threadkeep/sdk';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { corpus } from '../../support/files.js';
import { ALL_APIS, boot, configFor, serve } from './support.js';

const choosing = (model: unknown, defaults = {}) => ({ agents: { defaults: { model, ...defaults } } });

describe('choosing a model', () => {
  const config = {
    models: {
      providers: {
        a: { models: [{ id: 'one' }, { id: 'org/two', contextWindow: 9000, contextTokens: 7000, maxTokens: 500 }] },
        aws: { api: 'bedrock-converse-stream', models: [{ id: 'three' }] },
      },
    },
    agents: {
      defaults: {
        model: { primary: 'a/one', fallbacks: ['Two', 'gone/model', 'a/one'] },
        models: { 'a/org/two': { alias: 'two' } },
      },
      list: [
        { id: 'Work', model: 'aws/three' },
        { id: 'alone', model: { fallbacks: [] } },
      ],
    },
  };

  test.each([
    ['main', {}, ['a/one', 'a/org/two']],
    ['work', {}, ['aws/three']],
    ['alone', {}, ['a/one']],
    ['main', { providerOverride: 'a', modelOverride: 'org/two' }, ['a/org/two', 'a/one']],
    ['main', { modelOverride: 'three' }, ['aws/three', 'a/org/two', 'a/one']],
    ['main', { providerOverride: 'gone', modelOverride: 'model' }, ['a/one', 'a/org/two']],
  ])('the chain of agent %s with the row %j', async (agentId, row, names) => {
    const { models } = await boot(config);
    expect((await models.chain(agentId, row)).map(modelName)).toEqual(names);
  });

  test('resolves aliases, lists what is configured and names the providers for an unknown model', async () => {
    const { models } = await boot(config);
    expect(await models.resolve('two')).toEqual({
      provider: 'a',
      id: 'org/two',
      api: 'openai-completions',
      contextWindow: 7000,
      windowSource: 'config',
      traits: expect.any(Object),
      maxTokens: 500,
    });
    expect(models.configured()).toEqual(['a/one', 'a/org/two', 'aws/three']);
    await expect(models.resolve('constructor/x')).rejects.toMatchObject({
      code: 'UNKNOWN_MODEL',
      message: expect.stringContaining('a, aws, openai'),
    });
  });

  test.each([
    ['aws/three', 'models.providers.aws.api'],
    ['a/one', 'models.providers.a.baseUrl'],
  ])('%s fails only when it is called', async (name, fix) => {
    const { models, ask } = await boot(config);
    const model = await models.resolve(name);
    await expect(ask(undefined, { model })).rejects.toMatchObject({
      code: 'MODEL_FAILED',
      message: expect.stringContaining(fix),
    });
  });

  test('with no model, says how to set one', async () => {
    await expect((await boot({})).models.chain('main')).rejects.toMatchObject({
      code: 'NO_MODEL',
      message: expect.stringMatching(/--model.*agents\.defaults\.model/),
    });
  });

  test.each([
    ['openai/gpt-4o', {}, 128_000],
    ['openrouter/openai/gpt-4o', {}, 128_000],
    ['proxy/gpt-4', {}, 8192],
    ['proxy/gpt-4o', {}, 5000],
    ['proxy/unheard-of', {}, 200_000],
    ['ollama/gpt-4o', {}, 32_768],
    ['openai/gpt-4o', { contextTokens: 50_000 }, 50_000],
    ['openai/gpt-4', { contextTokens: 50_000 }, 8192],
  ])('the window of %s with %j is %d', async (name, defaults, tokens) => {
    // Ollama is asked for its window, so it must not be left at its default address.
    const ollama = { baseUrl: (await serve()).baseUrl };
    const providers = { ollama, proxy: { models: [{ id: 'gpt-4o', contextWindow: 5000 }] } };
    expect(await (await boot({ models: { providers }, ...choosing(name, defaults) })).window()).toBe(tokens);
  });
});

describe.skipIf(!corpus)("OpenClaw's own config", () => {
  test('a session selects its model', async () => {
    const { models } = await boot(
      JSON.parse(readFileSync(join(corpus!, 'openclaw-2026.5.7/state/openclaw.json'), 'utf8')),
    );
    expect(await models.chain('work')).toEqual([
      {
        provider: 'mock',
        id: 'mock-1',
        api: 'openai-completions',
        contextWindow: 64_000,
        windowSource: 'config',
        traits: expect.any(Object),
        maxTokens: 4096,
      },
    ]);
  });
});

describe('keys and addresses', () => {
  const KEYS = {
    OPENAI_API_KEY: 'openai-secret',
    ANTHROPIC_API_KEY: 'anthropic-secret',
    GEMINI_API_KEY: 'gemini-secret',
  };

  test.each([
    ['openai', 'OPENAI_BASE_URL', ALL_APIS[0], 'openai-secret', (url: string) => `${url}/`],
    ['anthropic', 'ANTHROPIC_BASE_URL', ALL_APIS[1], 'anthropic-secret', (url: string) => url],
    ['anthropic', 'ANTHROPIC_BASE_URL', ALL_APIS[1], 'anthropic-secret', (url: string) => `${url}/v1`],
    ['ollama', 'OLLAMA_HOST', ALL_APIS[0], undefined, (url: string) => new URL(url).host],
  ])('%s needs only %s and its key variable', async (id, variable, api, apiKey, spell) => {
    const server = await serve({ api, apiKey });
    const { ask } = await boot(choosing(`${id}/test`), { env: { ...KEYS, [variable]: spell(server.baseUrl) } });
    expect(await ask()).toMatchObject({ provider: id, api, content: [{ text: 'ok' }] });
  });

  test.each([
    ['openai', 'OPENAI_API_KEY'],
    ['anthropic', 'ANTHROPIC_API_KEY'],
    ['google', 'GEMINI_API_KEY'],
    ['openrouter', 'OPENROUTER_API_KEY'],
    ['mistral', 'MISTRAL_API_KEY'],
  ])('%s without a key names %s and contacts nobody', async (id, variable) => {
    const fetch = vi.spyOn(globalThis, 'fetch').mockRejectedValue(new Error('No network in this test'));
    onTestFinished(() => fetch.mockRestore());
    const { ask } = await boot(choosing(`${id}/test`));
    await expect(ask()).rejects.toMatchObject({ kind: 'auth', message: expect.stringContaining(variable) });
    expect(fetch).not.toHaveBeenCalled();
  });

  test.each(ALL_APIS)("a keyless %s provider gets its headers and no vendor's key", async (api) => {
    for (const name of [...Object.keys(KEYS), 'GOOGLE_GENERATIVE_AI_API_KEY']) vi.stubEnv(name, 'process-secret');
    onTestFinished(() => void vi.unstubAllEnvs());
    const server = await serve({ api });
    const config = configFor(server);
    Object.assign(config.models.providers.local!, { headers: { 'x-team': 'blue' } });
    await (await boot(config, { env: KEYS })).ask();
    expect(server.requests[0]!.headers['x-team']).toBe('blue');
    expect(JSON.stringify(server.requests[0]!.headers)).not.toContain('secret');
  });

  test('a redirect is not followed', async () => {
    const elsewhere = await serve();
    const location = `${elsewhere.baseUrl}/chat/completions`;
    const server = await serve({ respond: () => ({ status: 307, headers: { location } }) });
    await expect((await boot(configFor(server))).ask()).rejects.toThrow('models.providers.local.baseUrl (HTTP 307)');
    expect(elsewhere.requests).toEqual([]);
  });
});
