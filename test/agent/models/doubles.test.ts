import { describe, expect, test } from 'vitest';
import { png, serve } from './support.js';

type Server = Awaited<ReturnType<typeof serve>>;

const PATHS = {
  'openai-completions': '/chat/completions',
  'openai-responses': '/responses',
  'anthropic-messages': '/v1/messages',
  'google-generative-ai': '/models/test:streamGenerateContent?alt=sse',
};

async function post(server: Server, body: object, headers = {}) {
  const response = await fetch(server.baseUrl + PATHS[server.providerConfig.api], {
    method: 'POST',
    headers,
    body: JSON.stringify({
      model: 'test',
      stream: true,
      ...('input' in body ? { store: false } : { max_tokens: 2000 }),
      ...body,
    }),
  });
  return { status: response.status, text: await response.text() };
}

async function expectRejected(server: Server, body: object, reason: string) {
  const { status, text } = await post(server, body);
  const parsed = JSON.parse(text);
  expect([status, (parsed.error ?? parsed).message]).toEqual([400, expect.stringContaining(reason)]);
  expect(server.rejections.at(-1)).toContain(reason);
}

const user = (content: unknown = 'hi') => ({ role: 'user', content });
const said = (content: unknown = 'hello') => ({ role: 'assistant', content });

describe('the OpenAI double', () => {
  const calls = (...ids: string[]) => ({
    role: 'assistant',
    tool_calls: ids.map((id) => ({ id, function: { name: 'read', arguments: '{}' } })),
  });
  const answer = (id: string) => ({ role: 'tool', tool_call_id: id, content: 'done' });
  const [nine, long] = ['abcdefghi', 'x'.repeat(41)];

  test.each([
    [undefined, 'did not have response messages: b', [user(), calls('a', 'b'), answer('a'), user()]],
    [undefined, 'did not have response messages: a', [user(), calls('a')]],
    [undefined, 'must be a response', [user(), answer('a')]],
    [undefined, 'must be a response', [user(), calls('a'), answer('a'), answer('a')]],
    [undefined, 'string too long', [user(), calls(long), answer(long)]],
    [undefined, 'surrogate', [user('cut \ud83d')]],
    [undefined, 'maximum context length is 3000', [user('x'.repeat(4004))]],
    ['mistral', 'length of 9', [user(), calls('call_1'), answer('call_1')]],
    ['mistral', 'Duplicate', [user(), calls(nine, nine), answer(nine), answer(nine)]],
    ['mistral', 'Not the same number', [user(), calls(nine), said(), user()]],
    ['mistral', "role 'user' after role 'tool'", [user(), calls(nine), answer(nine), user()]],
    ['mistral', "role 'system' after", [user(), said(), { role: 'system', content: 'x' }, user()]],
    ['mistral', 'either content or tool_calls', [user(), { ...calls(nine), content: 'x' }, answer(nine)]],
    ['mistral', 'Expected last role', [user(), said()]],
  ] as const)('with rules %s rejects: %s', async (rules, reason, messages) => {
    await expectRejected(await serve({ rules, contextWindow: 3000 }), { messages }, reason);
  });

  test('reports usage only when asked', async () => {
    const server = await serve();
    expect((await post(server, { messages: [user()] })).text).not.toContain('usage');
    expect((await post(server, { messages: [user()], stream_options: { include_usage: true } })).text).toContain(
      'usage',
    );
  });

  test('as Ollama, drops the oldest messages and reports what is left', async () => {
    const server = await serve({ rules: 'ollama', contextWindow: 250 });
    const hundred = 'x'.repeat(400);
    const ask = (...messages: object[]) => post(server, { messages, stream_options: { include_usage: true } });
    expect((await ask(user(hundred), said(hundred), user(hundred))).text).toContain('"prompt_tokens":200');
    expect(server.requests[0]).toMatchObject({ promptTokens: 300, dropped: 1 });
    expect((await ask(user(hundred.repeat(9)))).text).toContain('"prompt_tokens":125');
  });
});

describe('the Responses double', () => {
  const call = { type: 'function_call', call_id: 'a', name: 'read', arguments: '{}' };
  const reasoning = { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: btoa('test rs_1') };

  test.each([
    ['No tool output found', { input: [user(), call] }],
    ['No tool call found', { input: [user(), { type: 'function_call_output', call_id: 'a', output: '' }] }],
    ['required following item', { input: [user(), reasoning, user()] }],
    ['could not be verified', { model: 'other', input: [user(), reasoning, said(), user()] }],
    ['Duplicate item', { input: [user(), reasoning, said(), reasoning, said()] }],
    ["Invalid value: 'input_text'", { input: [said([{ type: 'input_text', text: 'x' }])] }],
    ['.phase', { input: [{ ...user(), phase: 'commentary' }] }],
    ["Unknown parameter: 'max_tokens'", { input: [user()], max_tokens: 99 }],
    ['below minimum', { input: [user()], max_output_tokens: 15 }],
    ["'temperature' is not supported", { model: 'gpt-5.6', input: [user()], temperature: 0 }],
    ['Supported values', { model: 'o3', input: [user()], reasoning: { effort: 'none' } }],
  ])('rejects: %s', async (reason, body) => {
    await expectRejected(await serve({ api: 'openai-responses' }), body, reason);
  });
});

test("the Anthropic double's cache needs a mark within 20 blocks, the same thinking, and a live entry", async () => {
  let now = 0;
  const server = await serve({ api: 'anthropic-messages', promptCache: { now: () => now } });
  const long = { type: 'text', text: 'x'.repeat(8000) };
  const marked = (block: object) => ({ ...block, cache_control: { type: 'ephemeral' } });
  const more = { type: 'text', text: 'more' };
  const read = async (blocks: object[], fields = {}) => {
    await post(server, { messages: [user(blocks)], ...fields });
    return server.requests.at(-1)!.cache!.read;
  };
  expect([await read([long]), await read([marked(long)]), await read([long, marked(more)])]).toEqual([0, 0, 2000]);
  expect(await read([long, more])).toBe(0);
  expect(await read([long, ...Array(25).fill(more), marked(more)])).toBe(0);
  expect(await read([marked(long)], { thinking: { type: 'enabled', budget_tokens: 1024 } })).toBe(0);
  now += 301_000;
  expect(await read([marked(long)])).toBe(0);
});

describe('the Anthropic double', () => {
  const text = (words: string, fields = {}) => ({ type: 'text', text: words, ...fields });
  const use = (id: string) => ({ type: 'tool_use', id, name: 'read', input: {} });
  const done = (id: string, fields = {}) => ({ type: 'tool_result', tool_use_id: id, content: 'done', ...fields });
  const images = (count: number, data: string) => Array(count).fill({ type: 'image', source: { data } });
  const round = (id: string) => [said([use(id)]), user([done(id)])];

  test.each([
    [undefined, 'without `tool_result`', [user(), said([use('a')]), user()]],
    [undefined, 'without `tool_result`', [user(), said([use('a')]), user([text('x'), done('a')])]],
    [undefined, 'unexpected `tool_use_id`', [user([done('a')])]],
    [undefined, 'should match pattern', [user(), ...round('a|b')]],
    [undefined, 'must be unique', [user(), ...round('a'), ...round('a')]],
    [undefined, 'first message', [said(), user()]],
    [undefined, 'prefill', [user(), said()]],
    [undefined, 'non-whitespace', [user([text(' \n')])]],
    [undefined, 'non-empty content', [user(), said([]), user()]],
    [undefined, 'surrogate', [user('\ud83d')]],
    [undefined, '8000 pixels', [user(images(1, png(8001)))]],
    [undefined, '2000 pixels', [user(images(21, png(2001)))]],
    [undefined, 'too many images', [user(images(101, png()))]],
    [undefined, '5 MB', [user(images(1, 'A'.repeat(5_242_884)))]],
    [undefined, 'maximum of 4 blocks', [user(Array(5).fill(text('x', { cache_control: {} })))]],
    [undefined, '3001 tokens > 3000 maximum', [user('x'.repeat(12_004))]],
    [undefined, '1001 + 2000 > 3000', [user('x'.repeat(4004))]],
    ['bedrock', 'must start with a user', [said(), user()]],
    ['bedrock', 'must alternate', [user(), user()]],
    ['bedrock', 'is blank', [user([text('')])]],
    ['bedrock', 'toolConfig', [user(), ...round('a')]],
    ['bedrock', 'equal to 64', [user(), ...round('a'.repeat(65))]],
    ['bedrock', 'status value is error', [user([done('a', { is_error: true, content: '' })])]],
    ['bedrock', 'at most 20 images', [user(images(21, png()))]],
  ] as const)('with rules %s rejects: %s', async (rules, reason, messages) => {
    await expectRejected(await serve({ api: 'anthropic-messages', rules, contextWindow: 3000 }), { messages }, reason);
  });

  test('binds thinking to all before it, and lets it go from the front or the back only', async () => {
    const server = await serve({ api: 'anthropic-messages', respond: () => ({ thinking: 'hm', text: 'hello' }) });
    const messages: any[] = [user()];
    for (let turn = 0; turn < 3; turn++) {
      const signature = /"signature":"(.*?)"/.exec((await post(server, { messages })).text)![1];
      messages.push(said([{ type: 'thinking', thinking: 'hm', signature }, text('hello')]), user());
    }
    for (const accepted of [messages, messages.with(1, said()), messages.with(5, said())]) {
      expect((await post(server, { messages: accepted })).status).toBe(200);
    }
    const unbound = 'bound to a different conversation';
    await expectRejected(server, { messages: messages.with(3, said()) }, unbound);
    await expectRejected(server, { messages: messages.with(0, user('a summary')) }, unbound);
    await expectRejected(server, { messages, system: 'new' }, unbound);
    await expectRejected(server, { messages, tools: [{ name: 'read' }] }, unbound);
    const edited = said([{ ...messages[1].content[0], thinking: 'edited' }, text('hello')]);
    await expectRejected(server, { messages: messages.with(1, edited) }, 'Invalid `signature`');

    const lenient = {
      messages,
      system: 'new',
      thinking: { block_binding: { prefix_mismatch_behavior: 'drop_block' } },
    };
    await expectRejected(server, lenient, 'Extra inputs');
    expect((await post(server, lenient, { 'anthropic-beta': 'thinking-binding-controls-2026-08-01' })).status).toBe(
      200,
    );
  });

  test('demands the thinking of the tool round under way, while thinking is on', async () => {
    const respond = () => ({ thinking: 'hm', toolCalls: [{ id: 'a', name: 'read' }] });
    const server = await serve({ api: 'anthropic-messages', respond });
    await post(server, { messages: [user()] });
    const messages = [user(), ...round('a')];
    await expectRejected(server, { messages, thinking: { type: 'adaptive' } }, 'must start with a thinking block');
    expect((await post(server, { messages })).status).toBe(200);
  });
});

describe('the Gemini double', () => {
  const asks = { role: 'user', parts: [{ text: 'hi' }] };
  const calls = (thoughtSignature: string | undefined, ...ids: string[]) => ({
    role: 'model',
    parts: ids.map((id) => ({ functionCall: { id, name: 'read', args: {} }, thoughtSignature })),
  });
  const answer = (id: string) => ({ role: 'user', parts: [{ functionResponse: { id, name: 'read', response: {} } }] });
  const skip = 'skip_thought_signature_validator';

  test.each([
    ['number of function response parts', [asks, calls(skip, 'a', 'b'), answer('a'), answer('b')]],
    ['function call turn comes immediately after', [calls(skip, 'a'), answer('a')]],
    ['function response turn comes immediately after', [asks, answer('a')]],
    ['id of its function call', [asks, calls(skip, 'a'), answer('b')]],
    ['must not be empty', [asks, { role: 'model', parts: [] }, asks]],
    ['missing a thought_signature', [asks, calls(undefined, 'a'), answer('a')]],
    ['Corrupted thought signature', [asks, calls('forged', 'a'), answer('a')]],
  ])('rejects: %s', async (reason, contents) => {
    await expectRejected(await serve({ api: 'google-generative-ai' }), { contents }, reason);
  });

  test('leaves the signatures of earlier turns unchecked', async () => {
    const contents = [asks, calls(undefined, 'a'), answer('a'), asks];
    expect((await post(await serve({ api: 'google-generative-ai' }), { contents })).status).toBe(200);
  });
});
