import { expect, test } from 'vitest';
import { isSummaryRequest, words } from '../support/kernel.js';
import { structured } from '../support/summaries.js';
import { FETCH, HI, serveDouble, servePlain, step, user } from './endpoint-support.js';

const [ANTHROPIC, GEMINI, RESPONSES] = ['anthropic-messages', 'google-generative-ai', 'openai-responses'];
const schema = {
  type: 'object',
  properties: { tide: { type: 'string' } },
  required: ['tide'],
  additionalProperties: false,
};
const JSON_SCHEMA = { response_format: { type: 'json_schema', json_schema: { name: 'tide', schema, strict: true } } };
const FORCED = { tools: [FETCH], tool_choice: { type: 'function', function: { name: 'fetch' } } };
const STRICT = { ...FETCH, function: { ...FETCH.function, strict: true } };

async function serveModel(api, id = 'test', options = {}) {
  const app = await serveDouble({ api, entry: { id }, model: id, ...options });
  return { ...app, ask: (fields) => step(app.openai(), { ...HI, model: `double/${id}`, ...fields }) };
}

test.each([
  [
    ANTHROPIC,
    'test',
    { temperature: 0, top_k: 5, stop: 'END', ...FORCED, parallel_tool_calls: false },
    {
      temperature: 0,
      top_k: 5,
      stop_sequences: ['END'],
      tool_choice: { type: 'tool', name: 'fetch', disable_parallel_tool_use: true },
    },
  ],
  [ANTHROPIC, 'test', { tools: [FETCH], tool_choice: 'none' }, { tool_choice: { type: 'none' } }],
  [ANTHROPIC, 'claude-sonnet-4-5', JSON_SCHEMA, { output_config: { format: { schema } } }],
  [
    GEMINI,
    'test',
    { temperature: 0.2, top_p: 0.5, seed: 7, presence_penalty: 0.5, stop: ['END'], ...JSON_SCHEMA },
    {
      generationConfig: {
        temperature: 0.2,
        topP: 0.5,
        seed: 7,
        presencePenalty: 0.5,
        stopSequences: ['END'],
        responseSchema: { required: ['tide'] },
      },
    },
  ],
  [
    GEMINI,
    'test',
    { ...FORCED, tools: [STRICT] },
    { toolConfig: { functionCallingConfig: { mode: 'ANY', allowedFunctionNames: ['fetch'] } } },
  ],
  [
    RESPONSES,
    'test',
    { temperature: 0.2, top_p: 0.5, ...FORCED, tools: [STRICT], parallel_tool_calls: false, ...JSON_SCHEMA },
    {
      temperature: 0.2,
      top_p: 0.5,
      tools: [{ strict: true }],
      tool_choice: { name: 'fetch' },
      parallel_tool_calls: false,
      text: { format: { name: 'tide', strict: true, schema } },
    },
  ],
])('%s, %s: the client’s settings go in the provider’s own fields (%#)', async (api, id, fields, sent) => {
  const app = await serveModel(api, id);
  await app.ask(fields);
  expect(app.server.rejections).toEqual([]);
  expect(app.turns()).toMatchObject([{ body: sent }]);
});

test('Claude gives any JSON object through a forced tool, and the client gets it as text', async () => {
  const answer = () => ({ toolCalls: [{ name: 'json', arguments: { tide: 'low' } }] });
  const app = await serveModel(ANTHROPIC, 'claude-sonnet-4-5', { answer });
  const { content, tool_calls } = await app.ask({ response_format: { type: 'json_object' } });
  expect([JSON.parse(content), tool_calls, app.turns()[0].body.tool_choice.type]).toEqual([
    { tide: 'low' },
    undefined,
    'any',
  ]);
});

test.each([
  [
    ANTHROPIC,
    'test',
    [{ seed: 1 }, { temperature: 1.5 }, { frequency_penalty: 1 }, { logprobs: true }, { top_p: 'x' }],
  ],
  [
    GEMINI,
    'test',
    [{ parallel_tool_calls: false, tools: [FETCH] }, { tool_choice: 'required' }, { logit_bias: { 1: 5 } }],
  ],
  [RESPONSES, 'gpt-5', [{ stop: 'END' }, { temperature: 0.2 }, { web_search_options: {} }]],
])('%s, %s: what cannot be applied is refused by name, and defaults are not', async (api, id, refused) => {
  const app = await serveModel(api, id);
  for (const fields of refused)
    await expect(app.ask(fields)).rejects.toMatchObject({
      status: 400,
      code: 'unsupported_parameter',
      message: expect.stringContaining(Object.keys(fields)[0]),
    });
  expect(app.turns()).toEqual([]);
  const defaults = { temperature: 1, top_p: 1, presence_penalty: 0, stop: [], seed: null, logprobs: false, user: 'u' };
  expect(
    await app.ask({ ...defaults, cache_prompt: true, parallel_tool_calls: false, tool_choice: 'none' }),
  ).toMatchObject({
    content: 'ok',
  });
});

async function fillWindow(app, fields = {}) {
  for (const turns of [10, 13, 16]) {
    const pairs = Array.from({ length: turns }, (_, index) => [
      user(`${index} ${words(900)}`),
      { role: 'assistant', content: 'ok' },
    ]);
    await step(app.openai(), { ...HI, ...fields, messages: pairs.flat().slice(0, -1) });
    await app.kernel.idle();
  }
}

test('a translated summary keeps the sampling, and nothing that shapes an answer', async () => {
  const app = await serveDouble({ api: GEMINI, contextWindow: 16_000 });
  await fillWindow(app, { ...FORCED, ...JSON_SCHEMA, stop: '#', temperature: 0.5 });
  const [{ generationConfig, toolConfig }] = app.summaries().map(({ body }) => body);
  const { temperature, stopSequences, responseMimeType } = generationConfig;
  expect([temperature, stopSequences, responseMimeType, toolConfig?.functionCallingConfig.mode ?? 'AUTO']).toEqual([
    0.5,
    undefined,
    undefined,
    'AUTO',
  ]);
});

test.each([
  ['stop', 'content', true],
  ['eos', 'content', true],
  ['content_filter', 'content', false],
  ['model_length', 'content', false],
  ['insufficient_system_resource', 'content', false],
  ['stop', 'refusal', false],
])('a summary that ends with %s, in %s, is used: %s', async (reason, field, isUsed) => {
  let summaries = 0;
  const app = await servePlain(({ body }) => {
    const isSummary = isSummaryRequest({
      system: body.messages[0].content,
      messages: body.messages.map(({ content }) => ({ text: content })),
    });
    if (isSummary) summaries++;
    const message = isSummary ? { [field]: `${structured()}\nFrom the model.` } : { content: 'ok' };
    const choice = { index: 0, message: { role: 'assistant', ...message }, finish_reason: isSummary ? reason : 'stop' };
    return { headers: { 'content-type': 'application/json' }, body: { choices: [choice] } };
  });
  await fillWindow(app);
  const stored = (await app.entries(app.keyOf())).map(({ summary }) => summary).join();
  expect([summaries > 0, stored.includes('From the model.')]).toEqual([true, isUsed]);
});
