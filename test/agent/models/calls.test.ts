import { describe, expect, test } from 'vitest';
import { ALL_APIS, assistant, boot, connect, inTurn, png, readTool, result, serve, user } from './support.js';

const image = { type: 'image', data: png(), mimeType: 'image/png' };
const call = (id: string) => ({ type: 'toolCall', id, name: 'read', arguments: {} });
const stored = (message: object) => JSON.parse(JSON.stringify(message));

describe.each(ALL_APIS)('%s', (api) => {
  test('streams an answer, with usage that leaves the cache out of the input', async () => {
    const usage = { input: 100, output: 10, cacheRead: 1000 };
    const { ask, server } = await connect(
      { api, apiKey: 'right-key', respond: () => ({ chunks: ['Hel', 'lo 🙂'], usage }) },
      { entry: { cost: { input: 1e6, output: 2e6, cacheRead: 5e5 } } },
    );
    const drafts: string[] = [];
    expect(await ask([user('hi')], {}, { onText: (text: string) => drafts.push(text) })).toStrictEqual({
      role: 'assistant',
      api,
      provider: 'local',
      model: 'test',
      content: [{ type: 'text', text: 'Hello 🙂' }],
      usage: {
        ...usage,
        cacheWrite: 0,
        totalTokens: 1110,
        cost: { input: 100, output: 20, cacheRead: 500, cacheWrite: 0, total: 620 },
      },
      stopReason: 'stop',
      timestamp: expect.any(Number),
    });
    expect(drafts).toEqual(['Hel', 'Hello 🙂']);
    expect(server.requests).toMatchObject([{ system: 'Be brief.', messages: [{ role: 'user', text: 'hi' }] }]);
  });

  test('no usage is zeros, and a cut-off answer says so', async () => {
    const { ask } = await connect({ api, respond: () => ({ text: 'Half', usage: 'none', stopReason: 'length' }) });
    expect(await ask()).toMatchObject({ stopReason: 'length', usage: { input: 0, output: 0, totalTokens: 0 } });
  });

  test('thinking and parallel calls come back through JSON with their signatures', async () => {
    const toolCalls = ['a', 'b'].map((path) => ({ name: 'read', arguments: { path } }));
    const { ask, server, sent } = await connect({ api, respond: inTurn({ thinking: 'Look first.', toolCalls }, 'ok') });
    const request = { tools: [readTool], thinkingLevel: 'low' };
    const first = stored(await ask([user('hi')], request));
    expect(first).toMatchObject({ stopReason: 'toolUse', content: [{ thinking: 'Look first.' }, ...toolCalls] });

    const [thought, a, b] = first.content;
    await ask([user('hi'), first, result(a.id), result(b.id)], request);
    expect(JSON.stringify(sent())).toContain(
      a.thoughtSignature ??
        (api === 'openai-responses'
          ? JSON.parse(thought.thinkingSignature).encrypted_content
          : thought.thinkingSignature),
    );
    expect(server.requests[1]).toMatchObject({
      tools: ['read'],
      messages: [{}, { toolCalls }, { toolCallId: a.id, text: 'done' }, { toolCallId: b.id }],
    });
  });

  test("another provider's thinking and unfinished responses stay behind", async () => {
    const { ask, server, sent } = await connect({ api });
    const thinking = { type: 'thinking', thinking: 'foreign', thinkingSignature: 'reasoning_content' };
    await ask([
      { role: 'compactionSummary', summary: 'Earlier.', tokensBefore: 1, timestamp: 1 },
      assistant([call('never')], { stopReason: 'aborted' }),
      assistant('Broken', { stopReason: 'error' }),
      assistant([]),
      assistant([thinking]),
      assistant('Status', { provider: 'openclaw', model: 'gateway-injected' }),
      assistant([thinking, { type: 'text', text: '' }, { ...call('a'), thoughtSignature: 'foreign' }]),
      result('a'),
    ]);
    expect(JSON.stringify(sent())).not.toContain('foreign');
    expect(server.requests[0]!.messages).toMatchObject([
      { role: 'user', text: expect.stringContaining('Earlier.') },
      { role: 'assistant', text: '', toolCalls: [{ id: 'a' }] },
      { role: 'tool' },
    ]);
  });

  test.each([
    [['text', 'image'], 2],
    [['text'], 0],
  ])('a model with the input %j is sent %d images', async (input, count) => {
    const { ask, server } = await connect({ api }, { entry: { input } });
    await ask([user([image]), assistant([call('a'), call('b')]), result('a', [image]), result('b')]);
    const { messages } = server.requests[0]!;
    expect(messages.reduce((sum, message) => sum + message.images, 0)).toBe(count);
    expect(messages.map((message) => message.text).join()).not.toContain(image.data);
  });

  test("an abort ends the stream with the signal's reason", async () => {
    const controller = new AbortController();
    const reason = new Error('Stopped');
    const { ask, server } = await connect({ api, respond: () => ({ chunks: ['one', 'two'] }) });
    const drafts: string[] = [];
    const onText = (text: string) => {
      drafts.push(text);
      controller.abort(reason);
    };
    await expect(ask(undefined, {}, { signal: controller.signal, onText })).rejects.toBe(reason);
    expect([drafts, server.requests.length]).toEqual([['one'], 1]);
  });
});

describe.each([ALL_APIS[0], ALL_APIS[1], ALL_APIS[3]])('%s', (api) => {
  test('cache writes are counted apart', async () => {
    const usage = { input: 5, cacheRead: 20, cacheWrite: 300 };
    expect((await (await connect({ api, respond: () => ({ text: 'ok', usage }) })).ask()).usage).toMatchObject(usage);
  });

  test('broken arguments are kept as text, unless the output cap broke them', async () => {
    const broken = { text: 'Reading.', toolCalls: [{ name: 'read', arguments: '{"path": "a' }] };
    const { ask } = await connect({ api, respond: inTurn(broken, { ...broken, stopReason: 'length' }) });
    expect((await ask()).content[1]).toMatchObject({ arguments: { invalidJson: '{"path": "a' } });
    expect(await ask()).toMatchObject({ stopReason: 'length', content: [{ text: 'Reading.' }] });
  });
});

test.each([
  [ALL_APIS[0], 'test', { reasoning_effort: 'medium' }],
  [ALL_APIS[1], 'test', { thinking: { type: 'enabled', budget_tokens: 3000 }, max_tokens: 6000 }],
  [ALL_APIS[1], 'claude-opus-4-6', { thinking: { type: 'adaptive' }, output_config: { effort: 'medium' } }],
  [ALL_APIS[1], 'claude-sonnet-4-20250514', { thinking: { type: 'enabled' } }],
  [ALL_APIS[2], 'gemini-2.5-flash', { generationConfig: { thinkingConfig: { thinkingBudget: 8192 } } }],
  [ALL_APIS[2], 'gemini-3-pro', { generationConfig: { thinkingConfig: { thinkingLevel: 'high' } } }],
])('the thinking level reaches %s for %s', async (api, id, body) => {
  const { ask, models, sent } = await connect({ api });
  await ask(undefined, { model: await models.resolve(`local/${id}`), thinkingLevel: 'medium', maxOutputTokens: 6000 });
  expect(sent()).toMatchObject(body);
});

test('a model listed without reasoning is not asked to think', async () => {
  const { ask, sent } = await connect({}, { entry: { reasoning: false } });
  await ask(undefined, { thinkingLevel: 'high' });
  expect(sent()).not.toHaveProperty('reasoning_effort');
});

test('Anthropic gets cache marks on the system prompt, the previous request and this one', async () => {
  const { ask, sent } = await connect({ api: 'anthropic-messages' });
  await ask([user('one'), assistant('1'), user('two'), assistant('2'), user('three')], { cache: { key: 'k' } });
  const blocks = [...sent().system, ...sent().messages.flatMap((message: any) => message.content)];
  expect(blocks.filter((block) => block.cache_control).map((block) => block.text)).toEqual([
    'Be brief.',
    'two',
    'three',
  ]);
});

test("Mistral's order holds when a result has an image", async () => {
  const { ask, server } = await connect({ rules: 'mistral' }, { id: 'mistral' });
  const { usage } = await ask([user('hi'), assistant([call('abcdefghi')]), result('abcdefghi', [image])]);
  expect(server.requests[0]!.messages.at(-1)!.images).toBe(1);
  expect(usage.input).toBeGreaterThan(0);
});

test("OpenRouter's compression is turned off, and no other server sees the switch", async () => {
  const [router, other] = [await connect({}, { id: 'openrouter' }), await connect()];
  await Promise.all([router.ask(), other.ask()]);
  expect(router.sent().plugins).toEqual([{ id: 'context-compression', enabled: false }]);
  expect(other.sent()).not.toHaveProperty('plugins');
});

test("OpenAI's own models get its cap field and the catalogue's prices", async () => {
  const server = await serve({ respond: () => ({ text: 'ok', usage: { input: 1000, output: 0 } }) });
  const { ask } = await boot(
    { agents: { defaults: { model: 'openai/gpt-4' } } },
    { env: { OPENAI_BASE_URL: server.baseUrl } },
  );
  expect((await ask(undefined, { maxOutputTokens: 99 })).usage.cost.total).toBeCloseTo(0.03);
  expect(server.requests[0]!.body).toMatchObject({ max_completion_tokens: 99 });
  expect(server.requests[0]!.body).not.toHaveProperty('max_tokens');
});
