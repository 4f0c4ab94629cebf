import { context, propagation, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { ModelError } from '@threadkeep/sdk';
import OpenAI from 'openai';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { startProxy } from '../serving/proxy-support.js';
import { modelServer } from '../support/cli.js';
import { boot, gate, messageText, plugin, until, words } from '../support/kernel.js';
import { structured } from '../support/summaries.js';
import { ALL_WAYS, converse } from '../support/ways.js';

const SECRET = 'zebra7';
let exporter;

beforeEach(() => {
  exporter = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
});
afterEach(() => [trace, context, propagation].forEach((api) => api.disable()));

const spans = (prefix = '') => exporter.getFinishedSpans().filter(({ name }) => name.startsWith(prefix));
const inSpan = (name, work) => trace.getTracer('app').startActiveSpan(name, (span) => work().finally(() => span.end()));
const exported = () =>
  JSON.stringify(spans().map(({ name, attributes, status, events }) => [name, attributes, status, events]));

function pathOf(span) {
  const parentId = span.parentSpanContext?.spanId;
  if (!parentId) return span.name;
  return `${pathOf(spans().find((each) => each.spanContext().spanId === parentId))} > ${span.name}`;
}

const withTool = (run) =>
  plugin('tools', (api) =>
    api.registerTool({ name: 'look', description: 'Looks.', parameters: { type: 'object' }, run }),
  );

test.each(ALL_WAYS)(
  'each request to the model is one span, and summaries are under their compaction: %s',
  async (way) => {
    const app = await converse(way, {
      contextWindow: 16_000,
      answer: ({ messages }) =>
        messages.at(-1).role === 'user' ? { toolCalls: [{ name: 'look', arguments: { SECRET } }] } : SECRET,
      summarise: () => structured(),
      compaction: { qualityGuard: { enabled: false } },
      tools: { look: () => SECRET },
    });
    for (let turn = 0; turn < 8; turn++) {
      await inSpan(`request ${turn}`, () => app.say(words(2000, SECRET)));
      await app.kernel.idle();
    }

    const chats = spans('chat');
    const pathsFor = (purpose) =>
      chats.filter(({ attributes }) => attributes['threadkeep.call.purpose'] === purpose).map(pathOf);
    expect(chats).toHaveLength(app.server.requests.length);
    expect(pathsFor('summary').length).toBeGreaterThan(0);
    for (const path of pathsFor('summary')) expect(path).toMatch(/compact > chat test$/);
    // Nothing instruments the endpoint's HTTP here.
    if (!way.includes('endpoint')) {
      expect(pathsFor('turn').map((path) => path.split(' > ')[0])).toEqual(
        [0, 1, 2, 3, 4, 5, 6, 7].flatMap((turn) => Array(2).fill(`request ${turn}`)),
      );
      for (const span of spans('compact')) expect(pathOf(span)).toMatch(/^request/);
    }
    const { row } = await app.kernel.read(app.key);
    expect(chats[0].kind).toBe(SpanKind.CLIENT);
    expect(chats[0].attributes).toMatchObject({
      'gen_ai.operation.name': 'chat',
      'gen_ai.request.model': 'test',
      'gen_ai.conversation.id': row.sessionId,
      'gen_ai.response.finish_reasons': ['tool_call'],
    });
    expect(chats[0].attributes['gen_ai.usage.input_tokens']).toBeGreaterThan(1900);
    expect(spans().filter(({ status }) => status.code === SpanStatusCode.ERROR)).toEqual([]);
    expect(exported()).not.toContain(SECRET);
    expect(exported()).not.toContain(app.key);
  },
);

test.each(ALL_WAYS)('a rejected request is marked with the kind of failure, and not its message: %s', async (way) => {
  const app = await converse(way, {
    answer: () => ({ status: 401, body: { error: { message: `Bad key for ${SECRET}` } } }),
  });
  await expect(app.say('Hi')).rejects.toThrow();
  expect(spans('chat')[0].status).toEqual({ code: SpanStatusCode.ERROR });
  expect(spans('chat')[0].attributes['error.type']).toBe('auth');
  expect(exported()).not.toContain(SECRET);
});

test('a recall tool that a caller’s loop runs is a span', async () => {
  const app = await converse('the AI SDK', { answer: () => 'ok' });
  await app.say('Hi');
  const [search] = app.session.recallTools();
  await inSpan('request', () => search.run({ query: SECRET }));
  expect(spans('execute_tool').map(pathOf)).toEqual([`request > execute_tool ${search.name}`]);
});

test.each([
  [false, ['chat test']],
  [true, []],
])(
  'the proxy traces the calls that it manages, and none that it simulates (observe: %s)',
  async (observe, expected) => {
    const server = await modelServer({ respond: () => 'ok' });
    const proxy = await startProxy(server.baseUrl, { observe });
    const client = new OpenAI({ baseURL: `${proxy.origin}/v1`, apiKey: 'test', maxRetries: 0 });
    await client.chat.completions.create({ model: 'test', messages: [{ role: 'user', content: 'Hi' }] });
    await proxy.kernel.idle();
    expect(spans().map(pathOf)).toEqual(expected);
  },
);

test('a tool’s own spans are below it, and neither its error nor a made-up name is told', async () => {
  const app = await boot({
    script: [{ toolCalls: [{ name: 'look' }, { name: SECRET }] }, 'Done.'],
    extra: [withTool(() => inSpan('query', () => Promise.reject(new Error(SECRET))))],
  });
  await inSpan('request', () => app.say('Hi'));
  expect(spans('query').map(pathOf)).toEqual(['request > invoke_agent main > execute_tool look > query']);
  expect(spans('execute_tool').map(({ attributes }) => attributes['error.type'])).toEqual(['tool_error', 'tool_error']);
  expect(exported()).not.toContain(SECRET);
});

test('a failed turn is marked', async () => {
  const app = await boot({ script: () => Promise.reject(new ModelError('auth', SECRET)) });
  await app.say('Hi');
  expect(spans('invoke_agent')[0].attributes['error.type']).toBe('MODEL_FAILED');
  expect(exported()).not.toContain(SECRET);
});

test.each(['by a command', 'at the threshold'])('a flush is under the compaction that starts %s', async (how) => {
  const app = await converse('our own turn', {
    contextWindow: 32_000,
    answer: () => 'ok',
    summarise: () => structured(),
    compaction: { qualityGuard: { enabled: false } },
  });
  for (const text of [words(6000), words(6000), how === 'by a command' ? '/compact' : words(14_000)]) {
    await inSpan('request', () => app.say(text));
    await app.kernel.idle();
  }
  const flushes = spans('chat').filter(({ attributes }) => attributes['threadkeep.call.purpose'] === 'flush');
  expect(flushes.map(pathOf)).toEqual([expect.stringMatching(/^request .*> compact > memory_flush > chat test$/)]);
});

test.each(['handle', 'accept'])('turns that overlap or wait are each under their own request: %s', async (entry) => {
  const held = gate();
  const app = await boot({
    script: ({ messages }) =>
      inSpan(`answer ${/\w+$/.exec(messageText(messages.at(-1)))}`, () => held.opened.then(() => 'ok')),
  });
  const results = [];
  async function send(text, sessionKey) {
    const message = { id: text, text, sessionKey };
    results.push(
      entry === 'handle' ? app.kernel.handle(message) : (await app.kernel.use('inbox').accept(message)).result,
    );
  }
  await inSpan('request a', () => send('a', 'one'));
  await Promise.all([inSpan('request b', () => send('b', 'one')), inSpan('request c', () => send('c', 'two'))]);
  await send('d', 'one');
  await until(() => expect(app.requests).toHaveLength(2));
  held.open();
  await Promise.all(results);
  const ends = (span) => pathOf(span).replace(/ > .* > /, ' … ');
  expect(spans('answer').map(ends).sort()).toEqual([
    'invoke_agent main … answer d',
    'request a … answer a',
    'request b … answer b',
    'request c … answer c',
  ]);
});

test('a scheduled turn starts a trace of its own', async () => {
  const app = await boot();
  const { result } = await inSpan('request', () =>
    app.kernel.use('inbox').accept({ id: '1', text: 'Tick', system: 'cron' }),
  );
  await result;
  expect(spans('invoke_agent').map(pathOf)).toEqual(['invoke_agent main']);
});
