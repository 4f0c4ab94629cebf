import { withThreadkeep } from '@threadkeep/library/ai-sdk';
import { generateText } from 'ai';
import { describe, expect, test } from 'vitest';
import { open } from '../agent/own-loop/support.js';
import { isSummaryRequest, words } from '../support/kernel.js';
import { structured } from '../support/summaries.js';
import { ALL_WAYS, converse } from '../support/ways.js';

const summarise = () => structured();
const reporting = (input) => ({ text: 'ok', usage: { input } });

describe.each(ALL_WAYS)('under %s', (way) => {
  test.each([
    [10_000, 6],
    [24_000, 2],
    [28_000, 2],
  ])('four messages of %i tokens stay, though one answer’s usage adds up %i calls', async (size, calls) => {
    const answer = ({ messages, promptTokens }) =>
      messages.at(-1).text === 'Search' ? reporting(promptTokens * calls) : 'ok';
    const app = await converse(way, { answer, summarise });
    for (const text of [...Array(4).fill(words(size)), 'Search', 'And now?']) {
      await app.say(text);
      await app.kernel.idle();
    }
    expect([await app.compactions(), app.server.requests.length]).toEqual([0, 6]);
    expect(app.server.requests.at(-1).promptTokens).toBeGreaterThan(4 * size);
  });
});

test.each(['our own turn', 'the AI SDK', 'the endpoint'])(
  'under %s, two first answers that both add up their calls cut nothing',
  async (way) => {
    const app = await converse(way, { answer: ({ promptTokens }) => reporting(promptTokens * 6), summarise });
    for (const text of [words(31_000, '[File: a.pdf]\n'), 'Search again', 'And again']) {
      await app.say(text);
      await app.kernel.idle();
    }
    expect([await app.compactions(), app.server.requests.length]).toEqual([0, 3]);
  },
);

test('a first answer’s impossible size is not believed, and is still billed', async () => {
  const app = await converse('our own turn', { answer: () => reporting(190_000), summarise });
  await app.say(words(30_000));
  await app.kernel.idle();
  const { row } = await app.kernel.read(app.key);
  expect([row.compactionCount, row.inputTokens, row.totalTokensFresh]).toEqual([undefined, 190_000, false]);
  expect(await app.say('/status')).toMatch(/Context: (about )?3\d,\d{3} of 200,000/);
});

test.each([
  ['counts twice as much as we do', words(10_000), (tokens) => tokens * 2],
  [
    'counts Hindi by the byte',
    'नमस्ते दुनिया, यह एक लंबा वाक्य है। '.repeat(250),
    (_, { messages }) => Buffer.byteLength(messages.map(({ text }) => text).join()),
  ],
  ['adds a long text of its own to every prompt', words(10_000), (tokens) => tokens + 90_000],
])('a provider that %s is believed', async (_, text, count) => {
  const app = await converse('our own turn', {
    answer: (request) => reporting(count(request.promptTokens, request)),
    summarise,
  });
  for (let turn = 0; turn < 9; turn++) {
    await app.say(text);
    await app.kernel.idle();
  }
  expect(await app.compactions()).toBe(1);
});

describe('a model of the AI SDK that runs tools of its own', () => {
  const SEARCH = { type: 'provider', id: 'test.search', args: {} };
  const searched = [
    { type: 'tool-call', toolCallId: 's1', toolName: 'search', input: '{}', providerExecuted: true },
    { type: 'tool-result', toolCallId: 's1', toolName: 'search', result: 'Found.' },
  ];
  const asRequest = ({ prompt }) => ({
    system: prompt[0].role === 'system' ? prompt[0].content : '',
    messages: [{ text: JSON.stringify(prompt.at(-1)) }],
  });

  async function ask(size, { content = [], total, raw }, options) {
    const calls = [];
    const real = {
      specificationVersion: 'v3',
      provider: 'test',
      modelId: 'test',
      supportedUrls: {},
      async doGenerate(given) {
        calls.push(given);
        const isSummary = isSummaryRequest(asRequest(given));
        return {
          content: isSummary ? [{ type: 'text', text: structured() }] : [...content, { type: 'text', text: 'ok' }],
          usage: { inputTokens: { total }, outputTokens: { total: 5 }, raw },
          finishReason: { unified: 'stop' },
          warnings: [],
        };
      },
    };
    const { keep } = await open();
    const messages = ['user', 'assistant', 'user', 'assistant', 'user'].map((role) => ({
      role,
      content: words(size / 5),
    }));
    const model = withThreadkeep(real, keep.session('s'), { contextWindow: 200_000 });
    await generateText({ model, messages, tools: { search: SEARCH }, ...options });
    await keep.kernel.idle();
    return calls;
  }

  test.each([
    ['a search', { content: searched }],
    ['a search that only its usage shows', { raw: { server_tool_use: { web_search_requests: 2 } } }],
    ['its own compaction', { raw: { iterations: [{}, {}] } }],
  ])('reports a cost and not a size after %s', async (_, answer) => {
    expect(await ask(95_000, { ...answer, total: 190_000 })).toHaveLength(1);
  });

  test.each([
    ['a small file cannot', 200, 1],
    ['a large one can', 200_000, 2],
  ])('%s explain a size far above the text’s', async (_, bytes, calls) => {
    const file = { type: 'file', mediaType: 'application/pdf', data: new Uint8Array(bytes) };
    const messages = [words(20_000), 'ok', words(20_000), 'ok', [file]].map((content, index) => ({
      role: index % 2 ? 'assistant' : 'user',
      content,
    }));
    expect(await ask(0, { total: 188_000 }, { messages })).toHaveLength(calls);
  });

  test('may not run them for a summary', async () => {
    const [turn, summary] = await ask(181_000, { total: 181_000 });
    expect([summary.tools, summary.toolChoice]).toEqual([turn.tools, { type: 'none' }]);
  });

  test.each(['previousResponseId', 'conversation'])(
    'is refused with %s, by which the provider keeps the history',
    async (name) => {
      await expect(ask(10, { total: 10 }, { providerOptions: { openai: { [name]: 'x' } } })).rejects.toThrow(
        'cannot compact',
      );
    },
  );
});
