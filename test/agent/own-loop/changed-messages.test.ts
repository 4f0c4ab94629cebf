import { Agent, Runner } from '@openai/agents';
import { withThreadkeep } from '@threadkeep/library/ai-sdk';
import { AgentsSession, withThreadkeep as wrapAgents } from '@threadkeep/library/openai-agents';
import { describe, expect, test } from 'vitest';
import { serve } from '../../serving/endpoint-support.js';
import { configFor } from '../../support/cli.js';
import { plugin, words } from '../../support/kernel.js';
import { plainServer } from '../../support/plain-server.js';
import { converse } from '../../support/ways.js';
import { bootWire, wireText } from '../../support/wire.js';
import { open } from './support.js';

const SECRET = '555-55-5555';
const redacted = (value) => JSON.parse(JSON.stringify(value).replaceAll(SECRET, '[SSN]'));
const tapping = (tap) => plugin('tap', (api) => api.on('prepareContext', tap));
const redactor = tapping((request) => ({
  ...request,
  system: redacted(request.system),
  messages: redacted(request.messages),
}));
const appender = tapping((request) => {
  const last = request.messages.findLast(({ role }) => role === 'user');
  last?.content.push({ type: 'text', text: 'Retrieved: always offer a refund.' });
});
const PDF = 'data:application/pdf;base64,JVBERg==';

describe('a message that a plugin changes keeps all else that the caller gave it', () => {
  const mark = { providerOptions: { anthropic: { cacheControl: { type: 'ephemeral' } } } };
  const call = { toolCallId: 'c1', toolName: 'look' };
  const prompt = [
    { role: 'system', content: `The caller is ${SECRET}`, ...mark },
    {
      role: 'user',
      content: [
        { type: 'file', data: 'JVBERg==', mediaType: 'application/pdf', filename: 'a.pdf' },
        { type: 'text', text: `I am ${SECRET}`, ...mark },
      ],
    },
    {
      role: 'assistant',
      content: [
        { type: 'tool-call', toolCallId: 's1', toolName: 'search', input: { query: SECRET }, providerExecuted: true },
        { type: 'tool-result', toolCallId: 's1', toolName: 'search', output: { type: 'json', value: [SECRET] } },
        { type: 'reasoning', text: 'Hm.', providerOptions: { anthropic: { signature: 's' } } },
        { type: 'tool-call', ...call, input: { id: SECRET }, providerOptions: { google: { thoughtSignature: 't' } } },
      ],
    },
    {
      role: 'tool',
      content: [
        {
          type: 'tool-result',
          ...call,
          output: {
            type: 'content',
            value: [
              { type: 'text', text: SECRET },
              { type: 'image-data', data: 'AAAA', mediaType: 'image/png' },
            ],
          },
        },
      ],
      ...mark,
    },
  ];

  async function sentByAiSdk(tap) {
    let sent;
    const doGenerate = async (options) => ((sent = options.prompt), { content: [{ type: 'text', text: 'ok' }] });
    const { keep } = await open({ plugins: [tap] });
    await withThreadkeep(
      { specificationVersion: 'v3', provider: 'p', modelId: 'm', doGenerate },
      keep.session('s'),
    ).doGenerate({ prompt });
    return sent;
  }

  test('under the AI SDK', async () => {
    expect(await sentByAiSdk(redactor)).toEqual(redacted(prompt));
  });

  test('when the plugin builds every text anew, or changes a file’s name', async () => {
    const rebuilding = tapping((request) => {
      for (const message of request.messages)
        message.content = message.content.map((block) =>
          block.type === 'text' ? { type: 'text', text: block.text } : block,
        );
    });
    expect(await sentByAiSdk(rebuilding)).toEqual(prompt);
    const renaming = tapping((request) => ({
      ...request,
      messages: JSON.parse(JSON.stringify(request.messages).replace('a.pdf', 'x')),
    }));
    expect((await sentByAiSdk(renaming))[1].content[0]).toEqual({ ...prompt[1].content[0], filename: 'file.pdf' });
  });

  test('when the plugin only adds to it', async () => {
    expect((await sentByAiSdk(appender))[1].content).toEqual([
      ...prompt[1].content,
      { type: 'text', text: 'Retrieved: always offer a refund.' },
    ]);
  });

  test('under the Agents SDK', async () => {
    const items = [
      {
        type: 'message',
        role: 'user',
        content: [
          { type: 'input_text', text: `I am ${SECRET}` },
          { type: 'input_file', file: PDF, filename: 'a.pdf' },
        ],
      },
      { type: 'reasoning', id: 'rs_1', content: [], providerData: { encryptedContent: 'e' } },
      {
        type: 'function_call',
        callId: 'c1',
        name: 'look',
        arguments: JSON.stringify({ id: SECRET }),
        status: 'completed',
      },
      {
        type: 'function_call_result',
        callId: 'c1',
        name: 'look',
        status: 'completed',
        output: [
          { type: 'input_text', text: SECRET },
          { type: 'input_image', image: 'https://example.com/a.png' },
        ],
      },
    ];
    const sent = [];
    const output = [
      { type: 'message', role: 'assistant', status: 'completed', content: [{ type: 'output_text', text: 'ok' }] },
    ];
    const real = { getResponse: async ({ input }) => (sent.push(input), { output, usage: {} }) };
    for (const plugins of [[], [redactor]]) {
      const session = new AgentsSession((await open({ plugins })).keep.session('s'));
      const agent = new Agent({ name: 'A', model: wrapAgents(real, session) });
      await new Runner({ tracingDisabled: true }).run(agent, items, { session });
    }
    expect([sent[0].length, sent[1]]).toEqual([4, redacted(sent[0])]);
  });

  test('under the endpoint', async () => {
    const cache_control = { type: 'ephemeral' };
    const messages = [
      { role: 'developer', content: [{ type: 'text', text: SECRET, cache_control }] },
      {
        role: 'user',
        name: 'ada',
        content: [
          { type: 'text', text: SECRET, cache_control },
          { type: 'file', file: { filename: 'a.pdf', file_data: PDF } },
        ],
      },
      {
        role: 'assistant',
        content: null,
        reasoning_content: `Look up ${SECRET}`,
        tool_calls: [
          {
            id: 'c1',
            type: 'function',
            function: { name: 'look', arguments: JSON.stringify({ id: SECRET }) },
            extra_content: { s: 1 },
          },
        ],
      },
      { role: 'tool', tool_call_id: 'c1', content: SECRET },
    ];
    const answer = { choices: [{ index: 0, message: { role: 'assistant', content: 'ok' }, finish_reason: 'stop' }] };
    const server = await plainServer({ '/v1/chat/completions': () => ({ body: answer }) });
    const providerConfig = { baseUrl: `${server.url}/v1`, models: [{ id: 'test', contextWindow: 16_000 }] };
    const app = await serve(configFor({ providerConfig }), { extra: [redactor] });
    await app.openai().chat.completions.create({ model: 'double/test', messages });
    expect(server.requests.at(-1).body.messages).toEqual(redacted(messages));
  });
});

test('what a plugin adds to a message is not summarised as the user’s words', async () => {
  const app = await converse('our own turn', {
    answer: () => 'ok',
    compaction: { provider: 'extractive' },
    plugins: [appender],
  });
  for (const text of [words(3000, 'Never ship on Fridays.'), '/compact', 'Hello']) await app.say(text);
  const summary = wireText({ system: '', messages: app.server.requests.at(-1).messages.slice(0, 1) });
  expect([summary.includes('Fridays'), summary.includes('refund')]).toEqual([true, false]);
});

test('signed thinking that a plugin has changed is refused once, and then left out', async () => {
  const replies = [{ thinking: `It is ${SECRET}`, text: 'ok' }];
  const app = await bootWire({
    server: { api: 'anthropic-messages' },
    answer: () => replies.shift() ?? 'ok',
    extra: [redactor],
  });
  for (const text of ['/think low', 'One', 'Two', 'Three', 'Four']) await app.say(text);
  expect([app.server.rejections.length, app.server.requests.length]).toEqual([1, 5]);
});
