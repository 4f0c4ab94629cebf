import { manualClock } from '@threadkeep/testkit';
import { describe, expect, test } from 'vitest';
import { ALL_APIS, assistant, boot, connect, failing, inTurn, png, readTool, result, user } from './support.js';

const call = (id: string) => ({ type: 'toolCall', id, name: 'read', arguments: {} });
const foreignRound = [user('hi'), assistant([call('a'), call('b')]), result('a'), result('b')];
const image = { type: 'image', data: png(), mimeType: 'image/png' };
const tools = [readTool];

describe('OpenAI', () => {
  test.each([
    ['openai', {}, {}, 'openai-responses'],
    ['work', { baseUrl: 'https://eu.api.openai.com/v1' }, {}, 'openai-responses'],
    ['openai', { api: 'openai-completions' }, {}, 'openai-completions'],
    ['openai', { baseUrl: 'http://127.0.0.1:1/v1' }, {}, 'openai-completions'],
    ['openai', {}, { OPENAI_BASE_URL: 'http://127.0.0.1:1/v1' }, 'openai-completions'],
  ])('%s with %j and %j speaks %s', async (id, entry, env, api) => {
    const { models } = await boot(
      { models: { providers: { [id]: { models: [{ id: 'm', contextWindow: 9000 }], ...entry } } } },
      { env },
    );
    expect((await models.resolve(`${id}/m`)).api).toBe(api);
  });

  test('a proxy that refuses tools with reasoning is asked through Responses, and then without reasoning', async () => {
    const { ask, server, sent } = await connect({ rules: 'openai' }, { id: 'openai', entry: { id: 'gpt-5.6' } });
    for (const _ of [1, 2]) await ask(undefined, { tools });
    expect(server.rejections).toEqual([expect.stringContaining('Function tools'), 'No such endpoint: /v1/responses']);
    expect(sent()).toMatchObject({ reasoning_effort: 'none', tools: [{}] });
  });

  test("Responses keeps a tool's optional arguments optional, and takes a tiny cap", async () => {
    const { ask, sent } = await connect({ api: 'openai-responses' });
    await ask(undefined, { tools, maxOutputTokens: 1 });
    expect(sent().tools).toMatchObject([{ strict: false }]);
  });

  test('commentary is neither text nor draft, and goes back with its phase', async () => {
    const respond = () => ({ thinking: 'Hm.', commentary: 'Checking.', text: 'NO_REPLY' });
    const { ask, sent } = await connect({ api: 'openai-responses', respond }, { entry: { id: 'gpt-5.6' } });
    const drafts: string[] = [];
    const first = JSON.parse(JSON.stringify(await ask(undefined, {}, { onText: (text: string) => drafts.push(text) })));
    expect([drafts, first.content.filter((block: any) => block.type === 'text').length]).toEqual([['NO_REPLY'], 1]);
    await ask([user('hi'), first, user('more')]);
    expect(sent().input.slice(2, 5)).toMatchObject([
      { type: 'reasoning' },
      { role: 'assistant', phase: 'commentary', content: [{ text: 'Checking.' }] },
      { role: 'assistant', phase: 'final_answer' },
    ]);
  });
});

describe('reasoning that must be sent back', () => {
  test.each(['google/gemini-3-pro', 'anthropic/claude-sonnet-4.5'])('%s through OpenRouter', async (id) => {
    const respond = inTurn({ thinking: 'Look first.', toolCalls: [{ id: 'c', name: 'read' }] }, 'ok');
    const { ask, sent, server } = await connect({ rules: 'openrouter', respond }, { id: 'openrouter', entry: { id } });
    const first = JSON.parse(JSON.stringify(await ask(foreignRound, { tools })));
    await ask([...foreignRound, first, result('c')], { tools });
    expect(sent().messages.at(-2).reasoning_details).toHaveLength(1);
    expect([JSON.stringify(sent().messages.at(-2)).includes('skip_'), server.rejections]).toEqual([false, []]);
  });

  test.each([
    ['deepseek-v4', 0],
    ['renamed', 1],
  ])("DeepSeek, called %s, follows another model's call", async (id, rejections) => {
    const { ask, server } = await connect({ rules: 'deepseek' }, { entry: { id } });
    for (const _ of [1, 2]) await ask(foreignRound, { tools });
    expect(server.rejections).toHaveLength(rejections);
  });

  test('reasoning that the provider can no longer read is left out', async () => {
    const { ask, server } = await connect({ api: 'openai-responses' });
    const thinkingSignature = JSON.stringify({ id: 'rs_1', encrypted_content: 'of another account' });
    const content = [
      { type: 'thinking', thinking: '', thinkingSignature },
      { type: 'text', text: '1' },
    ];
    await ask([
      user('hi'),
      assistant(content, { api: 'openai-responses', provider: 'local', model: 'test' }),
      user('more'),
    ]);
    expect(server.rejections).toEqual([expect.stringContaining('could not be verified')]);
  });

  test('a host of DeepSeek that refuses the field goes without', async () => {
    const respond = ({ body }: any) =>
      body.messages[2].reasoning_content ? failing(400, "property 'reasoning_content' is unsupported") : 'ok';
    await (await connect({ respond }, { entry: { id: 'deepseek-r1' } })).ask(foreignRound, { tools });
  });
});

describe('what a model does not take', () => {
  test.each([
    [400, 'registry.ollama.ai/library/gemma3:1b does not support tools'],
    [500, 'tools param requires --jinja flag'],
    [400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'],
    [404, 'No endpoints found that support tool use.'],
    [400, 'Function calling is not enabled for models/gemma-3-27b-it'],
    [400, "Unsupported parameter: 'tools' is not supported with this model."],
    [400, '`tool calling` is not supported with this model'],
  ])('tools, after %d %s; it is tried again in an hour', async (status, message) => {
    const clock = manualClock(0);
    const usesTools = (request: any) => request.tools.length > 0 || /tool_call/.test(JSON.stringify(request.body));
    const { ask, server } = await connect(
      { respond: (request) => (usesTools(request) ? failing(status, message) : 'ok') },
      { clock },
    );
    for (const _ of [1, 2]) await ask(foreignRound, { tools });
    expect(server.requests).toHaveLength(3);
    expect(server.requests[2]!.messages).toMatchObject([
      { role: 'user' },
      { role: 'assistant', text: expect.stringContaining('read') },
      { role: 'user', text: expect.stringMatching(/done[^]*done/) },
    ]);
    await clock.advance(3_600_000);
    await ask(foreignRound, { tools });
    expect(server.requests).toHaveLength(5);
  });

  test.each([
    [500, 'image input is not supported - hint: if this is unexpected, you may need to provide the mmproj'],
    [500, 'this model is missing data required for image input'],
    [404, 'No endpoints found that support image input'],
    [400, 'Invalid content type. image_url is only supported by certain models.'],
    [400, 'messages[1]: unknown variant `image_url`, expected `text`'],
    [400, 'qwen is not a multimodal model'],
  ])('images, after %d %s', async (status, message) => {
    const { ask, server } = await connect({
      respond: ({ messages }) => (messages.some(({ images }) => images) ? failing(status, message) : 'ok'),
    });
    for (const _ of [1, 2]) await ask([user([image]), assistant([call('a')]), result('a', [image])]);
    expect(server.requests).toHaveLength(3);
  });

  test.each(['This model does not support image/bmp', 'Invalid schema for tools[0]', 'Unsupported image format'])(
    'nothing is dropped after "%s"',
    async (message) => {
      const { ask, server } = await connect({ respond: () => failing(400, message) });
      await expect(ask([user([image])], { tools })).rejects.toMatchObject({ kind: 'invalid_request' });
      expect(server.requests).toHaveLength(1);
    },
  );

  test('what did not help is not remembered', async () => {
    const refusal = failing(400, 'does not support tools');
    const { ask, server } = await connect({ respond: inTurn(refusal, refusal, 'ok') });
    await expect(ask(undefined, { tools })).rejects.toThrow();
    await ask(undefined, { tools });
    expect(server.requests[2]!.tools).toEqual(['read']);
  });
});

describe('params', () => {
  const params = { temperature: 0.2, top_p: 0.9, topK: 40, maxTokens: 500, stop: 'END' };

  test.each([
    [ALL_APIS[0], 'test', { temperature: 0.2, top_p: 0.9, top_k: 40, max_tokens: 500, stop: ['END'] }],
    [ALL_APIS[1], 'claude-sonnet-4-5', { temperature: 0.2, top_k: 40, max_tokens: 500, stop_sequences: ['END'] }],
    [ALL_APIS[2], 'test', { generationConfig: { temperature: 0.2, topP: 0.9, topK: 40, maxOutputTokens: 500 } }],
    [ALL_APIS[3], 'gpt-4.1', { temperature: 0.2, top_p: 0.9, max_output_tokens: 500 }],
    [ALL_APIS[3], 'gpt-5.6', { max_output_tokens: 500 }],
  ])('reach %s for %s', async (api, id, body) => {
    const { ask, sent, server } = await connect({ api }, { entry: { id }, params });
    await ask();
    expect([sent(), server.rejections]).toMatchObject([body, []]);
  });

  test('that the server refuses are left out, and stay out', async () => {
    const { ask, server } = await connect({ rules: 'openai' }, { entry: { id: 'o3' }, params });
    await ask();
    const refusals = server.rejections.length;
    await ask();
    expect(server.requests).toHaveLength(refusals + 2);
  });

  test("extra fields are merged in, and maxTokens does not cut a summary's own cap", async () => {
    const extra = { maxTokens: 50, chat_template_kwargs: { a: 1 }, extra_body: { min_p: 0.1 } };
    const { ask, sent } = await connect({}, { id: 'llama.cpp', params: extra });
    await ask(undefined, { thinkingLevel: 'off', maxOutputTokens: 900 });
    expect(sent()).toMatchObject({
      max_tokens: 900,
      min_p: 0.1,
      chat_template_kwargs: { a: 1, enable_thinking: false },
    });
  });
});

describe('thinking levels', () => {
  const gemini = (thinkingConfig: object) => ({ generationConfig: { thinkingConfig } });

  test.each([
    ['ollama', 'qwen3', 'off', { rules: 'ollama' }, { reasoning_effort: 'none' }],
    ['ollama', 'qwen3', 'minimal', { rules: 'ollama' }, { reasoning_effort: 'low' }],
    ['ollama', 'qwen3', 'xhigh', { rules: 'ollama' }, { reasoning_effort: 'high' }],
    ['llama.cpp', 'qwen3', 'off', {}, { chat_template_kwargs: { enable_thinking: false } }],
    ['openrouter', 'z-ai/glm-5', 'off', { rules: 'openrouter' }, { reasoning: { effort: 'none' } }],
    ['openai', 'o3', 'off', { rules: 'openai' }, { reasoning_effort: 'low' }],
    ['openai', 'gpt-5', 'off', { api: ALL_APIS[3] }, { reasoning: { effort: 'minimal' } }],
    ['openai', 'gpt-5.6', 'off', { api: ALL_APIS[3] }, { reasoning: { effort: 'none' } }],
    ['openai', 'gpt-5.6', 'minimal', { api: ALL_APIS[3] }, { reasoning: { effort: 'low' } }],
    ['openai', 'gpt-4o', 'high', { api: ALL_APIS[3] }, {}],
    ['anthropic', 'claude-sonnet-5', 'off', { api: ALL_APIS[1] }, { thinking: { type: 'disabled' } }],
    ['anthropic', 'claude-opus-5-5', 'off', { api: ALL_APIS[1] }, { output_config: { effort: 'low' } }],
    ['anthropic', 'claude-opus-4-6', 'xhigh', { api: ALL_APIS[1] }, { output_config: { effort: 'high' } }],
    ['google', 'gemini-2.5-flash', 'off', { api: ALL_APIS[2] }, gemini({ thinkingBudget: 0 })],
    ['google', 'gemini-2.5-pro', 'off', { api: ALL_APIS[2] }, gemini({ thinkingBudget: 1024 })],
    ['google', 'gemini-3-flash', 'off', { api: ALL_APIS[2] }, gemini({ thinkingLevel: 'minimal' })],
  ] as const)('%s/%s is asked for %s in its own terms', async (id, model, thinkingLevel, double, body) => {
    const { ask, sent, server } = await connect(double, { id, entry: { id: model } });
    await ask(undefined, { thinkingLevel });
    expect([sent(), server.rejections]).toMatchObject([body, []]);
    await ask();
    expect(JSON.stringify(sent())).not.toMatch(/effort|thinking/);
  });

  test('the levels that a refusal lists are used from then on', async () => {
    const { ask, server } = await connect({ rules: 'ollama' });
    for (const thinkingLevel of ['xhigh', 'minimal']) await ask(undefined, { thinkingLevel });
    expect(server.requests.map(({ body }) => body.reasoning_effort)).toEqual(['xhigh', 'high', 'low']);
  });

  test.each([
    ['"test" does not support thinking', 'high', undefined],
    ['Reasoning is mandatory for this endpoint and cannot be disabled.', 'off', { effort: 'minimal' }],
  ])('the call goes on after: %s', async (message, thinkingLevel, reasoning) => {
    const { ask, sent } = await connect({ respond: inTurn(failing(400, message), 'ok') }, { id: 'openrouter' });
    await ask(undefined, { thinkingLevel });
    expect(sent().reasoning).toEqual(reasoning);
  });

  test('an unknown server is asked for no thinking once it has thought, and not after it refuses', async () => {
    const { ask, server } = await connect({
      respond: ({ body }) => (body.chat_template_kwargs ? failing(400, 'Bad request') : '<think>hm</think>ok'),
    });
    for (const _ of [1, 2, 3]) await ask(undefined, { thinkingLevel: 'off' });
    expect(server.requests.map(({ body }) => body.reasoning_effort)).toEqual([undefined, 'none', undefined, undefined]);
  });

  test.each(ALL_APIS)('an answer of %s that is cut off in thought keeps the thought', async (api) => {
    const { ask } = await connect({ api, respond: () => ({ thinking: 'Well', stopReason: 'length', usage: 'none' }) });
    expect(await ask()).toMatchObject({ stopReason: 'length', content: [{ thinking: 'Well' }] });
  });
});
