import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { textOf } from '@threadkeep/transcript';
import { describe, expect, onTestFinished, test } from 'vitest';
import { gate, isSummaryRequest, until, words } from '../support/kernel.js';
import { structured } from '../support/summaries.js';
import { wireText } from '../support/wire.js';
import { FETCH, HI, MODEL, serveDouble, servePlain, step, user } from './endpoint-support.js';

const PNG =
  'data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==';
const PDF = { type: 'file', file: { filename: 'a.pdf', file_data: 'data:application/pdf;base64,JVBERi0=' } };
const SSE = { 'content-type': 'text/event-stream' };
const event = (delta, rest) => `data: ${JSON.stringify({ id: 'c', choices: [{ index: 0, delta, ...rest }] })}\n\n`;
const DONE = 'data: [DONE]\n\n';
const streamOf = (content) => ({ headers: SSE, body: event({ content }, { finish_reason: 'stop' }) + DONE });
const usesTool = ({ messages }) =>
  messages.at(-1).role === 'user' ? { thinking: 'hm', toolCalls: [{ name: 'fetch' }] } : 'ok';
const longHistory = (turns) => [
  ...Array.from({ length: turns }, (_, turn) => [
    user(words(1000, `t${turn}`)),
    { role: 'assistant', content: 'ok' },
  ]).flat(),
  user('And now?'),
];

describe('OpenAI’s client runs for five windows with tools and a restart, and is never refused', () => {
  test.each([
    ['openai-completions', 'full', true],
    ['openai-completions', 'new', false],
    ['anthropic-messages', 'full', true],
    ['google-generative-ai', 'new', true],
    ['openai-responses', 'full', false],
  ])('on %s, with a %s history, streaming %s', async (api, history, stream) => {
    const first = await serveDouble({ api, contextWindow: 16_000, answer: usesTool, promptCache: {} });
    const { server, summaries, turns } = first;
    let app = first;
    mkdirSync(join(app.stateDir, 'workspace'), { recursive: true });
    writeFileSync(
      join(app.stateDir, 'workspace/AGENTS.md'),
      '## Session Startup\nowner-secret\n## Red Lines\nowner-secret',
    );
    const messages = [];
    async function ask(message) {
      messages.push(message);
      const given = [{ role: 'system', content: 'Be brief.' }, ...(history === 'new' ? [message] : messages)];
      const client = app.openai('acme:42', { defaultHeaders: { 'x-threadkeep-history': history } });
      const body = { model: MODEL, messages: given, tools: [FETCH], stream, reasoning_effort: 'low' };
      messages.push(await step(client, body));
      await app.kernel.idle();
      return messages.at(-1);
    }
    for (let turn = 0; turn < 20; turn++) {
      const { tool_calls } = await ask(user(words(2000, `turn-${turn}-`)));
      if (turn === 10) app = await app.restart();
      const answer = await ask({ role: 'tool', tool_call_id: tool_calls[0].id, content: words(2000) });
      expect(answer.content).toBe('ok');
    }
    expect([server.rejections, (await app.stored('acme:42')).length]).toEqual([[], 80]);
    expect(summaries().length).toBeGreaterThan(4);
    // Just after the restart, no earlier request is known that a summary could extend.
    expect(summaries().filter(({ cache, promptTokens }) => cache.read < 0.7 * promptTokens).length).toBeLessThan(2);
    expect(new Set(turns().map(({ system, tools }) => system + tools))).toEqual(
      new Set(['Be brief.fetch', 'Be brief.fetch,recall_read']),
    );
    expect(server.requests.map(wireText).join()).not.toContain('owner-secret');
  });
});

describe('with a provider of chat completions', () => {
  test('the body goes as it was given, and the provider’s bytes come back', async () => {
    const choice = (index) => `{"index": ${index}, "message": {"role": "assistant", "content": "é${index}"}}`;
    const whole = `{ "choices": [${choice(0)}, ${choice(1)}], "odd": 1.0 }`;
    const headers = { 'content-type': 'application/json', 'x-request-id': 'r1', 'set-cookie': 'a=b' };
    const app = await servePlain(() => ({ headers, body: whole }), { apiKey: 'the-provider-key' });
    const call = { id: 'c1', type: 'custom', custom: { name: 'sh', input: 'ls' } };
    const messages = [
      { role: 'developer', content: [{ type: 'text', text: 'Be brief.' }] },
      { ...user([{ type: 'image_url', image_url: { url: PNG, detail: 'low' } }, PDF]), name: 'ada' },
      { role: 'assistant', content: null, reasoning_content: 'hm', tool_calls: [call] },
      { role: 'tool', tool_call_id: 'c1', content: [{ type: 'text', text: 'a b' }] },
      { role: 'assistant', content: '' },
      user('Go on'),
    ];
    const body = { model: MODEL, messages, n: 2, response_format: { type: 'json_object' }, unheard_of: { a: [null] } };
    const response = await app.post(body);
    expect([await response.text(), response.headers.get('x-request-id'), response.headers.get('set-cookie')]).toEqual([
      whole,
      'r1',
      null,
    ]);
    const sent = app.server.requests.at(-1);
    expect([sent.body, sent.headers.authorization]).toEqual([{ ...body, model: 'test' }, 'Bearer the-provider-key']);
    expect(textOf((await app.stored()).at(-1))).toBe('é0');
  });

  test('a 64-bit seed is not rounded', async () => {
    const app = await servePlain(() => streamOf('ok'));
    const seed = '"seed":12345678901234567890123';
    const given = (model) => `{"model":"${model}",${seed},"messages":[{"role":"user","content":"Hi"}]}`;
    await (await app.post(given(MODEL))).text();
    // Rounded, it would be written with an exponent.
    expect(app.server.requests.at(-1).headers['content-length']).toBe(String(given('test').length));
  });

  test('a stream’s usage is accounted, and shown only to a client that asks', async () => {
    const usage = 'data: {"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2}}\n\n';
    const parts = [
      event({ role: 'assistant', content: '' }),
      ': ping\r\n\r\n',
      event({ content: 'ok' }),
      event({}, { finish_reason: 'stop' }),
    ];
    const withUsage = parts.map((part) => part.replace(/}\n\n$/, ',"usage":null}\n\n')).join('') + usage + DONE;
    const app = await servePlain(({ body }) => ({
      headers: SSE,
      body: body.stream_options?.include_usage && withUsage,
    }));
    expect(await (await app.post({ ...HI, stream: true })).text()).toBe(parts.join('') + DONE);
    expect((await app.stored()).at(-1).usage).toMatchObject({ input: 9, output: 2 });
    await app.kernel.idle();
    expect(app.events).toContainEqual(expect.objectContaining({ type: 'modelCalled', sessionKey: app.keyOf() }));
    expect(await (await app.post({ ...HI, stream: true, stream_options: { include_usage: true } })).text()).toBe(
      withUsage,
    );
  });

  test('a server that refuses to report usage is no longer asked to', async () => {
    const refusal = { status: 422, body: { detail: 'stream_options: extra inputs are not permitted' } };
    const app = await servePlain(({ body }) => (body.stream_options ? refusal : streamOf('ok')));
    for (const _ of [1, 2]) expect(await (await app.post({ ...HI, stream: true })).text()).toBe(streamOf('ok').body);
    expect(app.server.requests.filter(({ body }) => body?.stream_options)).toHaveLength(1);
  });

  test('an error keeps its status, bytes and retry headers, but no key or address', async () => {
    const said = (key, address) => `{"error": {"message": "Slow down, ${key} at ${address}"}}`;
    const app = await servePlain(
      ({ headers }) => ({ status: 429, headers: { 'retry-after': '7' }, body: said('the-provider-key', headers.host) }),
      { apiKey: 'the-provider-key' },
    );
    const response = await app.post(HI);
    expect([response.status, response.headers.get('retry-after')]).toEqual([429, '7']);
    expect(await response.text()).toBe(said('[redacted]', '[redacted]'));
    expect(app.server.requests.filter(({ body }) => body)).toHaveLength(1);
  });

  test('an overflow inside a 200 stream is cured unseen', async () => {
    const error = { message: 'Your input exceeds the context window of this model.', code: 'context_length_exceeded' };
    const refused = {
      headers: SSE,
      body: `${event({ role: 'assistant', content: '' })}data: ${JSON.stringify({ error })}\n\n`,
    };
    const app = await servePlain(({ body }) => {
      const messages = body.messages.map(({ role, content }) => ({ role, text: content }));
      if (isSummaryRequest({ system: messages[0].role === 'system' ? messages[0].text : '', messages }))
        return streamOf(structured());
      return messages.length > 14 ? refused : streamOf('fits');
    });
    expect(await (await app.post({ ...HI, messages: longHistory(8), stream: true })).text()).toBe(
      streamOf('fits').body,
    );
  });

  test('a summary is not bent by the client’s response format or forced tool', async () => {
    const app = await serveDouble({ contextWindow: 16_000 });
    const settings = { tools: [FETCH], tool_choice: 'required', stop: ['#'], response_format: { type: 'text' } };
    for (const turns of [10, 13, 16]) {
      await step(app.openai(), { ...HI, ...settings, messages: longHistory(turns).slice(0, -2), temperature: 0.5 });
      await app.kernel.idle();
    }
    const [{ body }] = app.summaries();
    expect(body).toMatchObject({ tools: [FETCH], tool_choice: 'auto', temperature: 0.5 });
    expect([body.stop, body.response_format]).toEqual([undefined, undefined]);
  });

  test('a connection that the provider closes without a word is made again', async () => {
    let calls = 0;
    const server = createServer((request, response) => {
      if (request.method === 'POST' && ++calls === 1) request.socket.destroy();
      else request.resume().on('end', () => response.writeHead(200, SSE).end(streamOf('ok').body));
    }).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close().closeAllConnections());
    await once(server, 'listening');
    const app = await servePlain(undefined, { baseUrl: `http://127.0.0.1:${server.address().port}/v1` });
    expect([await (await app.post({ ...HI, stream: true })).text(), calls]).toEqual([streamOf('ok').body, 2]);
  });

  test('a long list of tools is sent whole, and takes its room in the window', async () => {
    const app = await serveDouble({ contextWindow: 16_000 });
    const tools = Array.from({ length: 70 }, (_, index) => ({
      ...FETCH,
      function: { ...FETCH.function, name: `t${index}`, description: words(60) },
    }));
    await step(app.openai(), { ...HI, tools, messages: longHistory(11) });
    expect([app.server.rejections, app.turns().at(-1).body.tools]).toEqual([[], tools]);
  });

  test('a model that takes tools only through Responses is called as in our own turns', async () => {
    const app = await serveDouble({ rules: 'openai', entry: { id: 'gpt-5.6' } });
    expect((await step(app.openai(), { ...HI, model: 'double/gpt-5.6', tools: [FETCH] })).content).toBe('ok');
    expect(app.server.rejections[0]).toContain('/v1/responses');
  });

  test('an answer to a prompt that Ollama cut is not passed on', async () => {
    const app = await serveDouble({
      rules: 'ollama',
      contextWindow: 8192,
      entry: { contextWindow: undefined },
      answer: ({ dropped }) => `dropped ${dropped}`,
    });
    expect((await step(app.openai(), { ...HI, messages: longHistory(20) })).content).toBe('dropped 0');
  });

  test('a stream in which Ollama shows that it cut the prompt ends in an error, and the retry fits', async () => {
    const app = await serveDouble({
      rules: 'ollama',
      contextWindow: 8192,
      entry: { contextWindow: undefined },
      answer: ({ dropped }) => `dropped ${dropped}`,
    });
    const ask = () => step(app.openai(), { ...HI, messages: longHistory(20), stream: true });
    await expect(ask()).rejects.toMatchObject({ code: 'context_length_exceeded' });
    expect((await ask()).content).toBe('dropped 0');
  });
});

describe.each(['openai-completions', 'anthropic-messages'])('on %s', (api) => {
  test.each([false, true])('an overflow is cured unseen, streaming %s', async (stream) => {
    const app = await serveDouble({ api, contextWindow: 32_000, entry: { contextWindow: 200_000 } });
    expect((await step(app.openai(), { ...HI, messages: longHistory(40), max_tokens: 500, stream })).content).toBe(
      'ok',
    );
    expect(app.server.rejections).not.toEqual([]);
  });

  test('text arrives as it is written, and a client that leaves ends the provider’s call', async () => {
    let hasEnded = false;
    async function* chunks() {
      try {
        for (;;) yield await new Promise((resolve) => setTimeout(resolve, 5, 'more '));
      } finally {
        hasEnded = true;
      }
    }
    const app = await serveDouble({ api, answer: () => ({ chunks: chunks() }) });
    for await (const { choices } of await app.openai().chat.completions.create({ ...HI, stream: true }))
      if (choices[0].delta.content) break;
    await until(() => expect(hasEnded).toBe(true));
    await app.kernel.idle();
    expect((await app.stored()).map(({ role }) => role)).toEqual(['user']);
  });

  test.each([{ cutOff: 'end' }, { cutOff: 'drop' }, { streamError: 'Overloaded' }])(
    'a stream that breaks off with %j is an error, and is not stored',
    async (ending) => {
      const app = await serveDouble({ api, answer: () => ({ text: 'Half', ...ending }) });
      await expect(step(app.openai(), { ...HI, stream: true })).rejects.toMatchObject({
        error: { message: expect.any(String) },
      });
      expect(await app.stored()).toHaveLength(1);
    },
  );

  test('a provider that is down gives 502, without its address', async () => {
    const app = await serveDouble({ api });
    await app.server.close();
    const response = await app.post(HI);
    expect([response.status, await response.text()]).toEqual([502, expect.not.stringMatching(/127\.0|localhost/)]);
  });
});

describe('with a provider of another API', () => {
  test('signed reasoning goes back in a tool loop, though the client drops it', async () => {
    const first = await serveDouble({ api: 'anthropic-messages', answer: usesTool });
    const body = { model: MODEL, tools: [FETCH], reasoning_effort: 'low' };
    const messages = [
      user([
        { type: 'text', text: 'Look' },
        { type: 'image_url', image_url: { url: PNG } },
      ]),
    ];
    const { choices, usage } = await first.openai().chat.completions.create({ ...body, messages });
    expect([choices[0], usage.prompt_tokens]).toMatchObject([
      { finish_reason: 'tool_calls', message: { reasoning_content: 'hm' } },
      first.turns()[0].promptTokens,
    ]);
    const { tool_calls } = choices[0].message;
    messages.push({ role: 'assistant', tool_calls }, { role: 'tool', tool_call_id: tool_calls[0].id, content: 'a' });
    await step((await first.restart()).openai(), { ...body, messages });
    const sent = first.turns().at(-1);
    expect([sent.messages[0].images, sent.body.messages[1].content[0]]).toMatchObject([
      1,
      { thinking: 'hm', signature: expect.any(String) },
    ]);
  });

  test('reasoning that the provider no longer takes is left out from then on', async () => {
    const refusal = { status: 400, body: { error: { message: 'Invalid `signature` in `thinking` block' } } };
    let refusals = 0;
    const answer = ({ body, messages }) =>
      JSON.stringify(body).includes('thought 1') && ++refusals
        ? refusal
        : { thinking: `thought ${messages.length}`, text: 'ok' };
    const app = await serveDouble({ api: 'anthropic-messages', answer });
    const messages = [];
    for (const text of ['a', 'b', 'c']) {
      messages.push(user(text));
      messages.push(await step(app.openai(), { model: MODEL, messages, reasoning_effort: 'low' }));
    }
    expect([refusals, JSON.stringify(app.turns().at(-1).body)]).toEqual([1, expect.stringContaining('thought 3')]);
  });

  test('what cannot be translated is refused, and a response format becomes an instruction', async () => {
    const app = await serveDouble({ api: 'google-generative-ai' });
    for (const fields of [{ n: 2 }, { messages: [user([PDF])] }])
      await expect(step(app.openai(), { ...HI, ...fields })).rejects.toMatchObject({
        status: 400,
        code: 'unsupported_parameter',
      });
    await step(app.openai(), {
      ...HI,
      response_format: { type: 'json_schema', json_schema: { name: 'a', schema: { title: 'Tide' } } },
    });
    expect(app.turns().map(({ body }) => body.generationConfig.responseMimeType)).toEqual(['application/json']);
  });
});

test('a query picks the new history, and the answer is stored before the stream ends', async () => {
  const app = await serveDouble();
  const client = app.openai('s', { defaultQuery: { history: 'new' } });
  for (const text of ['one', 'two']) await step(client, { model: MODEL, messages: [user(text)], stream: true });
  expect(
    app
      .turns()
      .at(-1)
      .messages.map(({ text }) => text),
  ).toEqual(['one', 'ok', 'two']);
});

describe('a shutdown', () => {
  async function midStream() {
    const { opened, open } = gate();
    async function* chunks() {
      yield 'Half ';
      yield await opened.then(() => 'and half');
    }
    const app = await serveDouble({ answer: () => ({ chunks: chunks() }) });
    return { app, open, response: await app.post({ ...HI, stream: true }) };
  }

  test('lets a call finish, and tells new ones to come back', async () => {
    const { app, open, response } = await midStream();
    const closed = app.kernel.close();
    await until(async () => expect((await fetch(`${app.url}/readyz`)).status).toBe(503));
    const late = await app.post(HI);
    expect([late.status, late.headers.get('retry-after')]).toEqual([503, '1']);
    open();
    expect(await response.text()).toMatch(/and half[^]*\[DONE\]/);
    await closed;
  });

  test('that cannot wait ends the stream with an error', async () => {
    const { app, response } = await midStream();
    await app.kernel.close({ cancel: true });
    expect(await response.text()).toContain('"code":"shutting_down"');
  });
});

test.each(['openai-completions', 'anthropic-messages'])(
  'on %s, a message of too many bytes gets the provider’s 413, and costs the history nothing',
  async (api) => {
    const tooLarge = { status: 413, body: { error: { message: 'Request exceeds the maximum size' } } };
    const app = await serveDouble({
      api,
      answer: ({ body }) => (JSON.stringify(body).includes('huge') ? tooLarge : 'ok'),
    });
    const send = (text) => app.post({ ...HI, messages: [user(text)] }, { headers: { 'x-threadkeep-history': 'new' } });
    for (let turn = 0; turn < 3; turn++) await (await send(words(9000, `part-${turn}`))).text();
    expect((await send(words(40_000, 'huge'))).status).toBe(413);
    expect((await send('hello')).status).toBe(200);
    expect(app.summaries()).toEqual([]);
    expect(JSON.stringify(app.turns().at(-1).body)).toContain(words(9000, 'part-0'));
  },
);
