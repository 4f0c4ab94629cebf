import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { assistant, user } from '../models/support.js';
import { connect, english, hasOllama, LANGUAGES, startOllama } from './support.js';

describe.skipIf(!hasOllama)('a real Ollama server', () => {
  let server;
  beforeAll(async () => void (server = await startOllama()), 60_000);
  afterAll(() => server?.stop());

  test('gives the window that a model is loaded with, not the 131,072 that it was trained for', async () => {
    const { model, converse } = await connect(server);
    expect(await model()).toMatchObject({ windowSource: 'guess' });
    expect(await server.loaded()).toEqual([]);
    await converse(1, english);
    expect(await model()).toMatchObject({ contextWindow: 4096, windowSource: 'server' });
  });

  test('gives the window of a model whose weights are loaded under another name', async () => {
    const { model, converse } = await connect(server, { model: 'toolless' });
    await converse(1, english);
    expect([await server.loaded(), await model()]).toMatchObject([
      ['fixed:latest'],
      { contextWindow: 4096, windowSource: 'server' },
    ]);
  });

  test('gives the num_ctx of a model that is not loaded', async () => {
    const { model } = await connect(server, { model: 'wide' });
    expect(await model()).toMatchObject({ contextWindow: 6144, windowSource: 'server' });
  });

  test.each(LANGUAGES)('never truncates a prompt in %s', async (_language, textFor, turns) => {
    const before = server.truncations();
    const { converse, row } = await connect(server);
    await converse(turns, textFor);
    expect((await row()).compactionCount).toBeGreaterThan(3);
    expect(server.truncations()).toBe(before);
  });

  test('does not truncate a long history that meets a model not yet loaded', async () => {
    await server.unload('fixed');
    const before = server.truncations();
    const { converse, kernel, row } = await connect(server);
    const history = Array.from({ length: 20 }, (_, turn) => [user(english(turn)), assistant('Noted.')]).flat();
    await kernel.engine('main').append(history);
    await converse(1, english);
    expect((await row()).compactionCount).toBeGreaterThan(0);
    expect(server.truncations()).toBe(before);
  });

  test('is caught truncating when the config claims too much, and does so only once', async () => {
    const before = server.truncations();
    const { converse, model } = await connect(server, { entry: { contextWindow: 100_000 } });
    await converse(14, english);
    expect(await model()).toMatchObject({ contextWindow: 4096, windowSource: 'learned' });
    expect(server.truncations()).toBe(before + 1);
  });

  test('goes on with a model that has no tools, which refuses them once', async () => {
    const { converse, refusals, call } = await connect(server, { model: 'toolless' });
    await converse(3, english);
    expect((await call('doctor')).findings.filter(({ level }) => level === 'error')).toEqual([]);
    expect(refusals()).toHaveLength(1);
  });
});
