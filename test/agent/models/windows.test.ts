import type { Message } from '@threadkeep/sdk';
import { memoryStorage, type WireRequest } from '@threadkeep/testkit';
import { tokenizer } from '@threadkeep/tokenizer';
import { describe, expect, test } from 'vitest';
import { configFor as chatConfigFor } from '../../support/cli.js';
import { boot as bootAll, words } from '../../support/kernel.js';
import { APIS, assistant, boot, configFor, connect, result, serve, session, user } from './support.js';

const plugins = [tokenizer];
const { row, cache } = session();
/** About 12 tokens a time, by any tokenizer. */
const english = (times: number) => 'The harbour pilot checks tide tables at 5:40 am. '.repeat(times);
const chinese = (times: number) => '领航员每天清晨都会查看潮汐表。'.repeat(times);
const claiming = (contextWindow: number | undefined) => ({ entry: { contextWindow }, plugins });

/** Talks until a call fails or the turns are over. */
async function converse(ask: (messages: Message[]) => Promise<Message>, text: string, turns: number) {
  const messages: Message[] = [];
  try {
    while (messages.length < 2 * turns) {
      messages.push(user(text));
      messages.push(await ask([...messages]));
    }
    return { messages };
  } catch (error) {
    return { messages, error };
  }
}

describe('a window stated in an error', () => {
  test.each(APIS)('by %s is used from then on', async (api) => {
    const { ask, window } = await connect({ api, contextWindow: 4000 }, { entry: { contextWindow: 64_000 } });
    await expect(ask([user(english(500))], { cache })).rejects.toMatchObject({ kind: 'overflow' });
    expect(await window(row)).toBe(4000);
  });

  test('outlives a restart, but not a change of server or of the configured window', async () => {
    const [server, other] = [await serve({ contextWindow: 4000 }), await serve()];
    const storage = { plugins: [memoryStorage()] };
    const first = await boot(configFor(server, { contextWindow: 64_000 }), storage);
    await expect(first.ask([user(english(500))], { cache })).rejects.toMatchObject({ kind: 'overflow' });
    await first.kernel.close();

    const windowWith = async (double: typeof server, contextWindow: number) =>
      (await boot(configFor(double, { contextWindow }), storage)).window(row);
    expect(await windowWith(server, 64_000)).toBe(4000);
    expect(await windowWith(server, 32_000)).toBe(32_000);
    expect(await windowWith(other, 64_000)).toBe(64_000);
  });

  test('never raises a configured window', async () => {
    const { ask, window } = await connect({ contextWindow: 4000 }, { entry: { contextWindow: 3000 } });
    await expect(ask([user(english(500))], { cache })).rejects.toMatchObject({ kind: 'overflow' });
    expect(await window(row)).toBe(3000);
  });
});

describe('a smaller window in an error', () => {
  const HOUR = 3_600_000;
  const tooLong = { status: 400, body: { error: { message: "This model's maximum context length is 4096 tokens." } } };

  /** A model of 128,000 tokens that gives the error as often as `glitch.times` says. */
  async function open(times: number) {
    const glitch = { times };
    const server = await serve({ contextWindow: 128_000, respond: () => (glitch.times-- > 0 ? tooLong : 'ok') });
    const storage = memoryStorage();
    async function start(options = {}) {
      const app = await bootAll({ script: null, config: chatConfigFor(server), storage, ...options });
      const models = app.kernel.use('models');
      const model = (id?: string) => models.resolve('double/test', session(id).row);
      const ask = async (size: number, id?: string) =>
        models.complete({
          model: await model(id),
          system: '',
          tools: [],
          messages: [user(words(size))],
          cache: session(id).cache,
        });
      return { ...app, model, ask, window: async (id?: string) => (await model(id)).contextWindow };
    }
    return { glitch, server, start, ...(await start()) };
  }

  test('costs nobody anything if it comes once', async () => {
    const { say, row, window, server } = await open(1);
    expect((await say(words(6000))).replies).toEqual(['ok']);
    expect(server.requests[1]!.body).toEqual(server.requests[0]!.body);
    expect([await window(), (await row()).compactionCount ?? 0]).toEqual([128_000, 0]);
  });

  test('shrinks no other session, also after a restart, until a second one is refused', async () => {
    const { ask, kernel, start, glitch } = await open(2);
    await expect(ask(6000)).rejects.toMatchObject({ kind: 'overflow', contextWindow: 4096 });
    await kernel.close();
    const next = await start();
    expect([await next.window(), await next.window('two')]).toEqual([4096, 128_000]);
    glitch.times = 2;
    await expect(next.ask(6000, 'two')).rejects.toMatchObject({ kind: 'overflow' });
    expect(await next.window('three')).toBe(4096);
  });

  test('ends for the refused session when another one’s larger prompt is answered', async () => {
    const { ask, window } = await open(2);
    await expect(ask(6000)).rejects.toMatchObject({ kind: 'overflow' });
    await ask(6000, 'two');
    expect(await window()).toBe(128_000);
  });

  test('is told to a request without a session, which is no second witness', async () => {
    const { ask, model, window, kernel } = await open(4);
    await expect(ask(6000)).rejects.toMatchObject({ kind: 'overflow' });
    const request = { model: await model('two'), system: '', tools: [], messages: [user(words(7000))] };
    await expect(kernel.use('models').complete(request)).rejects.toMatchObject({ contextWindow: 4096 });
    expect(await window('two')).toBe(128_000);
  });

  test('is never believed of a prompt that is smaller still', async () => {
    const { ask, window } = await open(Infinity);
    for (let round = 0; round < 3; round++) await expect(ask(100)).rejects.toMatchObject({ kind: 'overflow' });
    expect(await window()).toBe(128_000);
  });

  test('takes a second request to be believed, if a larger prompt was answered before', async () => {
    const { ask, window, glitch } = await open(0);
    for (let round = 0; round < 2; round++) {
      await ask(9000);
      glitch.times = 2;
      await expect(ask(6000)).rejects.toMatchObject({ kind: 'overflow' });
      expect(await window()).toBe(128_000);
    }
    glitch.times = 2;
    await expect(ask(6000)).rejects.toMatchObject({ kind: 'overflow' });
    expect(await window()).toBe(4096);
  });

  test('expires, also across a restart', async () => {
    const { ask, model, kernel, clock, start } = await open(2);
    await expect(ask(6000)).rejects.toMatchObject({ kind: 'overflow' });
    expect(await model()).toMatchObject({ contextWindow: 4096, windowSource: 'learned' });
    await kernel.close();
    clock.advance(5 * HOUR);
    const { window } = await start({ clock });
    expect(await window()).toBe(4096);
    clock.advance(2 * HOUR);
    expect(await window()).toBe(128_000);
  });

  test('once believed, stops a request that was sized before it', async () => {
    const { ask, model, kernel, server } = await open(2);
    const request = { model: await model(), system: '', tools: [], messages: [user(words(7000))], cache };
    await expect(ask(6000)).rejects.toMatchObject({ kind: 'overflow' });
    await expect(kernel.use('models').complete(request)).rejects.toMatchObject({ kind: 'overflow' });
    expect(server.requests).toHaveLength(2);
  });

  test('is forgotten for good when a larger prompt is answered', async () => {
    const { ask, kernel, start } = await open(2);
    await expect(ask(6000)).rejects.toMatchObject({ kind: 'overflow' });
    await ask(6000);
    await kernel.close();
    expect(await (await start()).window()).toBe(128_000);
  });

  test('that release 0.1 stored, untested, is read and tested again', async () => {
    const { ask, kernel, start, glitch } = await open(2);
    await expect(ask(6000)).rejects.toMatchObject({ kind: 'overflow' });
    await kernel.idle();
    const [{ key, window }] = await kernel.use('records').readLog('models/windows');
    await kernel.use('records').appendLog('models/windows', { key, window });
    await kernel.close();

    const next = await start();
    expect([await next.window(), next.logs]).toEqual([128_000, []]);
    glitch.times = 2;
    await expect(next.ask(6000)).rejects.toMatchObject({ kind: 'overflow' });
    expect(await next.window()).toBe(4096);
  });
});

test('a listed model with a window and no cost has the catalogue’s prices', async () => {
  const config = configFor(await serve({ api: 'anthropic-messages' }), { id: 'claude-sonnet-4-5' }, 'anthropic');
  const { ask } = await boot({ ...config, agents: { defaults: { model: 'anthropic/claude-sonnet-4-5' } } });
  expect((await ask()).usage.cost.total).toBeGreaterThan(0);
});

describe.each(APIS)('the output cap on %s', (api) => {
  test('is lowered once when it alone overflows', async () => {
    const { ask, server } = await connect({ api, contextWindow: 8000 });
    expect((await ask([user(english(300))], { maxOutputTokens: 6000 })).stopReason).toBe('stop');
    expect(server.requests.map((request) => request.maxTokens)).toEqual([
      6000,
      7999 - server.requests[0]!.promptTokens,
    ]);
  });

  test('is not lowered to a size that no answer fits', async () => {
    const { ask, server } = await connect({ api, contextWindow: 4000 });
    await expect(ask([user(english(320))], { maxOutputTokens: 1000 })).rejects.toMatchObject({ kind: 'overflow' });
    expect(server.requests).toHaveLength(1);
  });

  test("fits the first time when it is the model's own", async () => {
    const { ask, server } = await connect({ api, contextWindow: 8000 }, { entry: { maxTokens: 6000 }, plugins });
    await ask([user(english(300))]);
    expect(server.rejections).toEqual([]);
    expect(server.requests[0]!.maxTokens).toBeGreaterThan(1000);
  });
});

describe('silent truncation', () => {
  const ollama = { rules: 'ollama', contextWindow: 4096 } as const;

  test.each([
    ['English', english(40), undefined],
    ['Chinese', chinese(130), undefined],
    ['Chinese at a token a character', chinese(30), (text: string) => text.length],
  ])('by Ollama is noticed on the first call that loses %s', async (_language, text, countTokens) => {
    const { ask, server, window } = await connect({ ...ollama, countTokens }, claiming(128_000));
    expect((await converse(ask, text, 20)).error).toMatchObject({ kind: 'overflow' });
    expect(server.requests.filter((request) => request.dropped)).toHaveLength(1);
    expect(await window()).toBe(4096);
  });

  test.each([
    ['a long history', Array.from({ length: 41 }, (_, index) => (index % 2 ? assistant : user)(english(20)))],
    ['one huge message', [user(english(2000))]],
    ['one large message before a short one', [user(english(400)), assistant('ok'), user('And now?')]],
  ])('by Ollama is noticed with no earlier usage, in %s', async (_case, messages) => {
    const { ask, window } = await connect(ollama, claiming(undefined));
    await expect(ask(messages)).rejects.toMatchObject({ kind: 'overflow' });
    expect(await window()).toBe(4096);
  });

  test('is not suspected when pruning or compaction made the prompt shorter', async () => {
    const { ask, window } = await connect({ ...ollama, contextWindow: 32_768 }, claiming(32_768));
    const start = [user(chinese(300)), assistant([{ type: 'toolCall', id: 'a', name: 'read', arguments: {} }])];
    const answer = await ask([...start, result('a', [{ type: 'text', text: chinese(900) }])]);
    expect((await ask([...start, result('a'), answer, user('More')])).stopReason).toBe('stop');
    expect((await ask([user(chinese(200)), answer, user('More')])).stopReason).toBe('stop');
    expect(await window()).toBe(32_768);
  });

  const reporting = (input: (request: WireRequest) => number) => ({
    respond: (request: WireRequest) => ({ text: 'ok', usage: { input: Math.round(input(request)) } }),
  });

  test('by another server is noticed once its true counts stop rising', async () => {
    const { ask, window } = await connect(
      reporting(({ promptTokens }) => Math.min(promptTokens, 4000)),
      claiming(128_000),
    );
    const { error } = await converse((messages) => ask(messages, { cache }), english(40), 20);
    expect(error).toMatchObject({ kind: 'overflow' });
    expect(await window(row)).toBe(4096);
  });

  test.each<[string, (request: WireRequest) => number]>([
    ['zero', () => 0],
    ['a small constant', () => 10],
    ['a large constant', () => 2000],
    ['a constant above the window', () => 500_000],
    ['a count of the turns', ({ messages }) => 100 * messages.length],
    ['a third of the truth', ({ promptTokens }) => promptTokens / 3],
    ['only what was not cached', ({ promptTokens, messages }) => (messages.length < 8 ? promptTokens : 500)],
  ])('is not suspected of a server that reports %s', async (_case, input) => {
    const { ask, window } = await connect(reporting(input), claiming(128_000));
    expect((await converse(ask, english(40), 20)).error).toBeUndefined();
    expect(await window()).toBe(128_000);
  });

  test('is not suspected of a mock that stands in for Ollama', async () => {
    const { ask } = await connect(
      reporting(() => 10),
      { id: 'ollama', plugins },
    );
    expect((await converse(ask, english(40), 8)).error).toBeUndefined();
  });

  test('a true size above the window is an overflow, but not above a mere cap', async () => {
    const messages = [user(english(400))];
    await expect((await connect({}, claiming(4000))).ask(messages)).rejects.toMatchObject({ kind: 'overflow' });
    const capped = await connect({}, { entry: { contextTokens: 4000 }, plugins });
    expect((await capped.ask(messages)).stopReason).toBe('stop');
  });
});
