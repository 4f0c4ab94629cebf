// What the upstream and the client each get, byte for byte.
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { seeded } from '../context/simulation/random.js';
import { calling, fileText, sent } from '../context/working-set/support.js';
import { modelServer } from '../support/cli.js';
import { isSummaryRequest } from '../support/kernel.js';
import { plainServer, refusal } from '../support/plain-server.js';
import { structured } from '../support/summaries.js';
import { APIS, conversation } from './clients.js';
import { BOUND, startProxy } from './proxy-support.js';

const KEY = 'sk-made-up-7f3a9c1e5b';
const OF_CONNECTION = ['host', 'connection', 'content-length', 'transfer-encoding', 'accept-encoding', 'keep-alive'];

/** Notes each exchange with `target`, and passes responses on in pieces that part characters and events. */
async function wiretap(target, random, edit = (bytes) => bytes) {
  const seen = [];
  const server = createServer(async (request, response) => {
    const headers = Object.fromEntries(
      Object.entries(request.headers).filter(([name]) => !OF_CONNECTION.includes(name)),
    );
    const body = edit(await buffer(request));
    const reply = await fetch(new URL(request.url, target), { method: 'POST', headers, body });
    const bytes = Buffer.from(await reply.arrayBuffer());
    seen.push({ url: request.url, headers, body: String(body), status: reply.status, answer: String(bytes) });
    response.writeHead(reply.status, { 'content-type': reply.headers.get('content-type') });
    for (let at = 0; at < bytes.length; await setImmediate())
      response.write(bytes.subarray(at, (at += random.between(1, 400))));
    response.end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { seen, origin: `http://127.0.0.1:${server.address().port}` };
}

/** As no serialiser of ours would write it. */
const oddly = (bytes) => JSON.stringify(JSON.parse(bytes), null, '\t').replaceAll('é', '\\u00e9');

const filesUnder = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'))
    .join('');

describe.each(APIS.flatMap((api, at) => [false, true].map((observe) => [api, observe, at * 2 + Number(observe) + 1])))(
  'on %s, observing: %s, seed %d',
  (api, observe, seed) => {
    test('bytes are unchanged until something is hidden, conversations never mix, and no key is kept', async () => {
      const random = seeded(seed);
      const oneIn = (count) => random.between(1, count) === 1;
      const server = await modelServer({
        api,
        contextWindow: observe ? 1_000_000 : 24_000,
        respond(request) {
          if (isSummaryRequest(request)) return oneIn(3) ? refusal(`Bad key ${KEY}`, 401) : structured();
          const [name] = /talk\d/.exec(sent(request)) ?? [];
          if (oneIn(15)) return refusal(`Slow down, ${KEY}`, 429);
          const path = `${name}/${server.requests.length}.ts`;
          return oneIn(4)
            ? `Café 日本 ${name}`
            : { ...calling('look', { path }), thinking: oneIn(2) ? 'Hm.' : undefined };
        },
      });
      const after = await wiretap(server.baseUrl, random);
      const proxy = await startProxy(after.origin, { observe, contextWindow: 24_000 });
      const before = await wiretap(proxy.origin, random, oddly);
      const look = ({ path }) => fileText(path, random.between(50, 2500));
      const talks = [0, 1, 2].map((number) => {
        const headers = { 'x-unknown': 'kept', ...(number === 0 && { 'thread-id': 'first' }) };
        return conversation(
          api,
          { origin: before.origin, apiKey: KEY, model: 'test', headers, stream: oneIn(2) },
          { look },
        );
      });
      for (let turn = 0; turn < 30; turn++) {
        const number = random.between(0, 2);
        await talks[number].say(`Résumé ${turn} of talk${number}`).catch((error) => expect(error.status).toBe(429));
      }
      await proxy.kernel.idle();

      const turns = after.seen.filter(
        ({ body, answer }) => !body.includes('You write the summary') && !BOUND.test(answer),
      );
      const isChanged = ({ body }) => !observe && /is hidden|## |recall_read/.test(body);
      const expected = before.seen.map((exchange, at) => (isChanged(turns[at]) ? turns[at] : exchange));
      expect(turns).toEqual(expected);
      expect(turns.some(isChanged)).toBe(!observe);
      expect(after.seen.filter(({ body }) => new Set(body.match(/talk\d/g)).size > 1)).toEqual([]);
      expect(server.rejections.filter((each) => observe || !BOUND.test(each))).toEqual([]);
      expect(server.rejections.length).toBeLessThanOrEqual(talks.length);
      await proxy.kernel.close();
      expect((filesUnder(proxy.stateDir) + JSON.stringify(proxy.logs)).includes(KEY.slice(3))).toBe(false);
    }, 120_000);
  },
);

const post = (url, body, headers) => fetch(url, { method: 'POST', body: JSON.stringify(body), headers });

test('other routes, and requests that rest on the provider’s own state, pass through', async () => {
  const reply = {
    headers: { 'content-type': 'application/json', 'request-id': 'r1' },
    body: { output: [], input_tokens: 7 },
  };
  const server = await plainServer({
    '/v1/messages/count_tokens?beta=true': reply,
    '/v1/responses': reply,
    '/v1/models': reply,
  });
  const { origin, warnings } = await startProxy(server.url);
  const continued = { model: 'm', input: 'More', previous_response_id: 'resp_1' };
  const responses = [
    await post(`${origin}/v1/messages/count_tokens?beta=true`, { messages: [] }, { 'x-api-key': KEY }),
    await post(`${origin}/v1/responses`, continued),
    await fetch(`${origin}/v1/models`),
  ];
  for (const response of responses)
    expect([await response.json(), response.headers.get('request-id')]).toEqual([reply.body, 'r1']);
  expect(server.requests.map(({ body }) => body)).toEqual([{ messages: [] }, continued, null]);
  expect([server.requests[0].headers['x-api-key'], warnings()]).toEqual([
    KEY,
    [expect.stringContaining('previous_response_id')],
  ]);
});

test('a page of another origin is refused, and an upstream that is down is named', async () => {
  const server = await plainServer({ '/v1/messages': () => ({ body: 'A captive portal' }) });
  const { origin } = await startProxy(server.url);
  const body = { model: 'm', messages: [{ role: 'user', content: 'Hi' }] };
  expect((await post(`${origin}/v1/messages`, body, { origin: 'https://example.com' })).status).toBe(403);
  expect(server.requests).toEqual([]);
  expect(await (await post(`${origin}/v1/messages`, body)).text()).toBe('A captive portal');

  const gone = await modelServer({ api: 'anthropic-messages' });
  await gone.close();
  const response = await post(`${(await startProxy(gone.baseUrl)).origin}/v1/messages`, body);
  expect([response.status, (await response.json()).error.message]).toEqual([
    502,
    expect.stringContaining('could not be reached'),
  ]);
});

test('Codex’s own items keep their places, and a hidden result keeps the type of its call', async () => {
  const answer = { output: [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'ok' }] }] };
  const server = await plainServer({ '/v1/responses': { body: answer } });
  const { origin } = await startProxy(server.url);
  const tools = { type: 'additional_tools', tools: [{ type: 'custom', name: 'exec' }] };
  const steps = Array.from({ length: 14 }, (_, at) => [
    { type: 'custom_tool_call', name: 'exec', call_id: `c${at}`, input: `run ${at}` },
    { type: 'custom_tool_call_output', call_id: `c${at}`, output: fileText(`f${at}`, 3000) },
  ]);
  const unknown = { type: 'of_the_future', value: 1 };
  const input = [
    tools,
    { role: 'developer', content: 'Be brief.' },
    { role: 'user', content: 'Go' },
    unknown,
    ...steps.flat(),
    unknown,
  ];
  await post(`${origin}/v1/responses`, { model: 'm', input, novel: true }, { 'thread-id': 't' });
  const [{ body }] = server.requests;
  expect(body.input.map(({ type }) => type)).toEqual(input.map(({ type }) => type));
  expect([body.novel, body.input[5].output, body.tools.map(({ name }) => name)]).toEqual([
    true,
    expect.stringContaining('is hidden'),
    ['recall_read'],
  ]);
});

const [go, calls] = [
  { role: 'user', content: 'Go' },
  { type: 'function_call', call_id: 'a', name: 'f', arguments: '{}' },
];
const output = (text) => ({ type: 'function_call_output', call_id: 'a', output: text });
const summarised = {
  role: 'assistant',
  content: [
    { type: 'compaction', content: 'So far' },
    { type: 'text', text: 'x' },
  ],
};
const unanswered = { role: 'assistant', content: [{ type: 'tool_use', id: 'a', name: 'f', input: {} }] };

test.each([
  ['the vendor’s own summary', 'messages', { messages: [go, summarised, go] }],
  ['a call with no result', 'messages', { messages: [go, unanswered, go] }],
  [
    'a result with no call',
    'messages',
    { messages: [{ role: 'user', content: [{ type: 'tool_result', tool_use_id: 'a' }] }] },
  ],
  ['two results of one call', 'responses', { input: [go, calls, output('One'), output('Two')] }],
  ['a late result', 'responses', { input: [go, calls, go, output('One')] }],
])('a history with %s is not mended', async (_, route, history) => {
  const server = await plainServer({ [`/v1/${route}`]: { body: { content: [], output: [] } } });
  const { origin } = await startProxy(server.url);
  await post(`${origin}/v1/${route}`, { model: 'm', ...history }, { 'thread-id': 't' });
  expect(server.requests.map(({ body }) => body)).toEqual([{ model: 'm', ...history }]);
});

test('the receipt counts the vendor’s own summary, and a cache of an hour at its price', async () => {
  const iterations = [{ cache_creation_input_tokens: 100_000 }, { input_tokens: 1000 }];
  const server = await plainServer({
    '/v1/messages': { body: { content: [], usage: { input_tokens: 1000, iterations } } },
  });
  const { origin, receipt } = await startProxy(server.url);
  const messages = [
    { role: 'user', content: [{ type: 'text', text: 'Go', cache_control: { type: 'ephemeral', ttl: '1h' } }] },
  ];
  await post(`${origin}/v1/messages`, { model: 'claude-sonnet-4-5', messages });
  expect((await receipt()).billed).toEqual({ tokens: 201_000, dollars: expect.closeTo(0.603) });
});
