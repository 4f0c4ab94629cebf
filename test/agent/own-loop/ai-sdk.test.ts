import { recallTools, withThreadkeep } from '@threadkeep/library/ai-sdk';
import { textOf } from '@threadkeep/transcript';
import {
  convertToModelMessages,
  generateText,
  jsonSchema,
  readUIMessageStream,
  stepCountIs,
  streamText,
  tool,
} from 'ai';
import { describe, expect, test } from 'vitest';
import { gate, plugin, until, words } from '../../support/kernel.js';
import { structured } from '../../support/summaries.js';
import { wireText } from '../../support/wire.js';
import { open, provider } from './support.js';
import { longTest } from '../../support/sweeps.js';

const user = (content) => ({ role: 'user', content });
const PNG = new Uint8Array(
  Buffer.from(
    'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==',
    'base64',
  ),
);
const fetching = (size, calls = []) => ({
  fetch: tool({
    description: 'Fetches',
    inputSchema: jsonSchema({ type: 'object', properties: {} }),
    execute: (_, { toolCallId }) => (calls.push(toolCallId), words(size)),
  }),
});
/** In version 7, `response` is the last step's alone. */
const addedBy = async (result) => (await result.responseMessages) ?? (await result.response).messages;
const WAYS = {
  generateText: async (options) => addedBy(await generateText(options)),
  streamText: (options) => addedBy(streamText(options)),
};

describe.each(Object.keys(WAYS))('with %s', (way) => {
  const ask = WAYS[way];

  longTest.each(['full', 'new'])(
    'a %s history runs for five windows with tools and a restart, from the cache',
    async (history) => {
      const answer = ({ messages }) =>
        messages.at(-1).role === 'user' ? { thinking: 'hm', toolCalls: [{ name: 'fetch' }] } : 'ok';
      const { server, model, summaries, turns } = await provider({ contextWindow: 16_000, answer });
      let app = await open();
      const messages = [];
      for (let turn = 0; turn < 40; turn++) {
        if (turn === 20) app = await app.keep.close().then(() => open({ stateDir: app.stateDir }));
        const wrapped = withThreadkeep(model, app.keep.session('acme:42'), { contextWindow: 16_000, history });
        messages.push(user(words(1000, `turn-${turn}-`)));
        const given = history === 'new' ? messages.slice(-1) : messages;
        messages.push(
          ...(await ask({
            model: wrapped,
            system: 'Be brief.',
            tools: fetching(1000),
            messages: given,
            stopWhen: stepCountIs(3),
          })),
        );
        await app.keep.kernel.idle();
      }
      expect([server.rejections, (await app.stored('acme:42')).length]).toEqual([[], 160]);
      expect(new Set(summaries().flatMap((request) => wireText(request).match(/turn-\d+-/g))).size).toBeGreaterThan(34);
      const sent = turns().map(({ body }) => [body.tools, body.messages]);
      for (const { body } of summaries()) expect(sent).toContainEqual([body.tools, body.messages.slice(0, -2)]);
    },
  );

  test('compacts between the steps of one tool loop', async () => {
    const calls = [];
    const { server, model } = await provider({
      contextWindow: 16_000,
      answer: () => (calls.length < 30 ? { toolCalls: [{ name: 'fetch' }] } : 'done'),
    });
    const wrapped = withThreadkeep(model, (await open()).keep.session('s'), { contextWindow: 16_000 });
    const added = await ask({
      model: wrapped,
      tools: fetching(2000, calls),
      prompt: 'Rent a car',
      stopWhen: stepCountIs(40),
    });
    expect([added.at(-1).content, calls.length, server.rejections]).toMatchObject([[{ text: 'done' }], 30, []]);
    expect(wireText(server.requests.findLast(({ messages }) => messages.at(-1).role === 'tool'))).toContain(
      'Rent a car',
    );
  });

  test('an overflow is cured unseen, and the window that it states is kept to', async () => {
    const { server, model } = await provider({ contextWindow: 12_000 });
    const { keep } = await open();
    const wrapped = withThreadkeep(model, keep.session('s'));
    const messages = [];
    for (let turn = 0; turn < 14; turn++) {
      messages.push(user(words(2000)));
      messages.push(...(await ask({ model: wrapped, messages, maxRetries: 0 })));
      await keep.kernel.idle();
    }
    expect([messages.length, server.rejections.length]).toEqual([28, 1]);
  });
});

test('files, reasoning, provider options and system messages reach the provider as given, also in a kept tail', async () => {
  const { server, model, turns } = await provider({ contextWindow: 16_000 });
  const { keep } = await open();
  const marked = { openaiCompatible: { cache_control: { type: 'ephemeral' } } };
  const tail = [
    {
      role: 'user',
      content: [
        { type: 'text', text: 'Look', providerOptions: marked },
        { type: 'image', image: PNG },
        { type: 'file', data: PNG, mediaType: 'application/pdf', filename: 'a.pdf' },
      ],
    },
    {
      role: 'assistant',
      content: [
        { type: 'reasoning', text: 'hm' },
        { type: 'text', text: 'A dot.' },
      ],
    },
    { role: 'system', content: 'It is Monday.' },
    user('And now?'),
  ];
  const old = Array.from({ length: 8 }, () => [user(words(2500)), { role: 'assistant', content: 'ok' }]).flat();
  const options = { system: 'Be brief.', temperature: 0.2, allowSystemInMessages: true };
  await generateText({ ...options, model, messages: tail });
  await generateText({ ...options, model: withThreadkeep(model, keep.session('a')), messages: tail });
  await generateText({
    ...options,
    model: withThreadkeep(model, keep.session('b'), { contextWindow: 16_000 }),
    messages: [...old, ...tail],
  });
  const [bare, whole, compacted] = turns().map(({ body }) => body);
  expect(whole).toEqual(bare);
  expect([compacted.messages[0], ...compacted.messages.slice(-4)]).toEqual(bare.messages);
  expect([compacted.messages[1].content, server.rejections]).toEqual([expect.stringContaining('## Decisions'), []]);
});

test('with new messages alone, files and reasoning come back from storage as they were given', async () => {
  const { model, turns } = await provider({ answer: () => ({ thinking: 'hm', text: 'ok' }) });
  const first = await open();
  const question = user([
    { type: 'image', image: PNG },
    { type: 'file', data: PNG, mediaType: 'application/pdf' },
  ]);
  const { response } = await generateText({
    model: withThreadkeep(model, first.keep.session('s'), { history: 'new' }),
    messages: [question],
  });
  await first.keep.close();
  const { keep } = await open({ stateDir: first.stateDir });
  await generateText({ model: withThreadkeep(model, keep.session('s'), { history: 'new' }), prompt: 'more' });
  await generateText({ model, messages: [question, ...response.messages, user('more')] });
  expect(turns()[1].body).toEqual(turns()[2].body);
});

test('a history that went through useChat is recognised, and a regenerate is a branch', async () => {
  const replies = [
    { thinking: 'hm', text: 'One moment.', toolCalls: [{ name: 'fetch', arguments: '{ "b": 1.0 }' }] },
    'first',
    'second',
    'other',
  ];
  const { model } = await provider({ answer: () => replies.shift() });
  const { keep, stored } = await open();
  async function reply(messages) {
    const result = streamText({
      model: withThreadkeep(model, keep.session('s')),
      tools: fetching(5),
      messages: await convertToModelMessages(messages),
      stopWhen: stepCountIs(3),
    });
    let last;
    for await (last of readUIMessageStream({ stream: result.toUIMessageStream({ sendReasoning: false }) }));
    return JSON.parse(JSON.stringify(last));
  }
  const said = (text) => ({ role: 'user', parts: [{ type: 'text', text }] });
  const chat = [said('go')];
  chat.push(await reply(chat), said('again'));
  await reply(chat);
  await reply(chat);
  expect((await stored('s')).map(textOf)).toEqual(['go', 'One moment.', words(5), 'first', 'again', 'second', 'other']);
});

describe('a summary and the branches', () => {
  async function compacted() {
    const app = await open();
    const served = await provider({
      contextWindow: 16_000,
      summarise: (request) =>
        structured(
          wireText(request)
            .match(/turn-\d+-/g)
            .join(),
        ),
    });
    const model = withThreadkeep(served.model, app.keep.session('s'), { contextWindow: 16_000 });
    const say = async (messages) => {
      const { response } = await generateText({ model, messages });
      await app.keep.kernel.idle();
      return [...messages, ...response.messages];
    };
    let messages = [];
    for (let turn = 0; turn < 11; turn++) messages = await say([...messages, user(words(1000, `turn-${turn}-`))]);
    return { ...app, ...served, say, messages };
  }

  test('an edit after what it read keeps it', async () => {
    const { say, messages, turns, summaries } = await compacted();
    const paid = summaries().length;
    await say([...messages.slice(0, -4), user('edited')]);
    expect([wireText(turns().at(-1)), summaries().length]).toEqual([expect.stringContaining('## Decisions'), paid]);
  });

  test('an edit of what it read drops it', async () => {
    const { say, messages, turns } = await compacted();
    await say([...messages.slice(0, 4), user('edited')]);
    expect(wireText(turns().at(-1)).match(/turn-\d+-/g)).toEqual(['turn-0-', 'turn-1-']);
  });

  test('a loop that adds retrieved text to its newest message still compacts in the background', async () => {
    let started = 0;
    const { keep, entries } = await open({
      plugins: [plugin('count', (api) => api.on('beforeCompact', () => void started++))],
    });
    const served = await provider({ contextWindow: 16_000 });
    const model = withThreadkeep(served.model, keep.session('s'), { contextWindow: 16_000 });
    const messages = [];
    for (let turn = 0; turn < 30; turn++) {
      const question = words(1000, `turn-${turn}-`);
      const { response } = await generateText({ model, messages: [...messages, user(`Found: ${turn}. ${question}`)] });
      messages.push(user(question), ...response.messages);
      await keep.kernel.idle();
    }
    const reasons = (await entries('s'))
      .filter(({ type }) => type === 'compaction')
      .map(({ details }) => details.reason);
    expect([new Set(reasons), served.server.rejections]).toEqual([new Set(['threshold']), []]);
    // None is thrown away, though the last may still be waiting.
    expect(started).toBeLessThanOrEqual((await keep.kernel.read(keep.session('s').key)).row.compactionCount + 1);
  });
});

test('the caller gets the provider’s own error, and a retry stores nothing twice', async () => {
  const replies = [{ status: 429, body: { error: { message: 'Slow down' } } }, 'ok'];
  const { model } = await provider({ answer: () => replies.shift() });
  const { keep, stored } = await open();
  const call = () =>
    generateText({ model: withThreadkeep(model, keep.session('s'), { history: 'new' }), prompt: 'hi', maxRetries: 0 });
  await expect(call()).rejects.toMatchObject({ name: 'AI_APICallError', statusCode: 429, message: 'Slow down' });
  await call();
  expect((await stored('s')).map(textOf)).toEqual(['hi', 'ok']);
});

test('with new messages alone, one that the provider rejects fails no later call', async () => {
  const rejection = { status: 400, body: { error: { message: 'Unsupported content.' } } };
  const { model, turns } = await provider({
    answer: (request) => (wireText(request).includes('bad') ? rejection : 'ok'),
  });
  const wrapped = withThreadkeep(model, (await open()).keep.session('s'), { history: 'new' });
  for (const prompt of ['first', 'bad', 'good']) await generateText({ model: wrapped, prompt }).catch(() => {});
  expect(
    turns()
      .at(-1)
      .messages.map(({ text }) => text),
  ).toEqual(['first', 'ok', 'good']);
});

test('an overflow inside a stream is cured unseen', async () => {
  const replies = [{ streamError: 'This model’s maximum context length is exceeded' }, 'ok'];
  const { model } = await provider({ answer: () => replies.shift() });
  const messages = [user(words(3000)), { role: 'assistant', content: 'ok' }, user('hi')];
  const result = streamText({ model: withThreadkeep(model, (await open()).keep.session('s')), messages });
  const types = [];
  for await (const { type } of result.fullStream) types.push(type);
  expect([await result.text, types.includes('error')]).toEqual(['ok', false]);
});

test('calls on one session do not wait for each other', async () => {
  const both = gate();
  const { model, server } = await provider({
    answer: ({ messages }) => (
      server.requests.length === 2 && both.open(), both.opened.then(() => `re ${messages.length}`)
    ),
  });
  const wrapped = withThreadkeep(model, (await open()).keep.session('s'));
  const results = await Promise.all(['a', 'b'].map((prompt) => generateText({ model: wrapped, prompt })));
  expect(results.map(({ text }) => text)).toEqual(['re 1', 're 1']);
});

test('the recall tools find what was compacted, in their own session alone', async () => {
  const answer = ({ messages }) => {
    const { role, text } = messages.at(-1);
    if (role === 'tool') return text;
    return text === 'code?' ? { toolCalls: [{ name: 'recall_search', arguments: { query: 'locker' } }] } : 'ok';
  };
  const { model } = await provider({ answer, contextWindow: 16_000 });
  const { keep } = await open();
  const filler = Array.from({ length: 8 }, () => [{ role: 'assistant', content: 'ok' }, user(words(2500))]).flat();
  const found = async (name, first) => {
    const session = keep.session(name);
    const messages = [user(first), ...filler, { role: 'assistant', content: 'ok' }, user('code?')];
    const wrapped = withThreadkeep(model, session, { contextWindow: 16_000 });
    return (await generateText({ model: wrapped, messages, tools: recallTools(session), stopWhen: stepCountIs(3) }))
      .text;
  };
  expect([await found('ada', 'The locker is 4471.'), await found('Ada', 'Hello.')]).toEqual([
    expect.stringContaining('The locker is 4471.'),
    expect.stringContaining('Nothing matches'),
  ]);
  expect(await found('ada', 'An edit.')).toContain('Nothing matches');
});

test('two names never share anything, and one is erased alone', async () => {
  const names = [
    '',
    ' ',
    'main',
    'Main',
    'a:b',
    'a%3ab',
    'a',
    'a:thread:1',
    'agent:main:main',
    '../x',
    '\ud83d',
    '\ufffd',
    'é',
    'e\u0301',
    'x'.repeat(5000),
    `${'x'.repeat(5000)}y`,
  ];
  const { model, turns } = await provider();
  const { keep, stored } = await open();
  for (const name of names)
    await generateText({ model: withThreadkeep(model, keep.session(name), { history: 'new' }), prompt: 'hi' });
  expect(turns().map(({ messages }) => messages.length)).toEqual(names.map(() => 1));
  await keep.session('a').erase();
  expect([await stored('a'), (await stored('a:thread:1')).length]).toEqual([[], 2]);
});

test('a call that was under way does not bring an erased conversation back', async () => {
  const erased = gate();
  const { model, server } = await provider({ answer: () => erased.opened.then(() => 'ok') });
  const { keep, stored } = await open();
  const call = generateText({ model: withThreadkeep(model, keep.session('s')), prompt: 'my secret' });
  await until(() => expect(server.requests).toHaveLength(1));
  await keep.session('s').erase();
  erased.open();
  expect([(await call).text, await stored('s')]).toEqual(['ok', []]);
});

const step = (toolCallId, value) => [
  { role: 'assistant', content: [{ type: 'tool-call', toolCallId, toolName: 'fetch', input: {} }] },
  { role: 'tool', content: [{ type: 'tool-result', toolCallId, toolName: 'fetch', output: { type: 'text', value } }] },
];

test('a tool result that the caller changes is what is sent, counted and summarised, and nothing is stored again', async () => {
  const { model, server, turns, summaries } = await provider({ contextWindow: 16_000 });
  const { keep, stored } = await open();
  const wrapped = withThreadkeep(model, keep.session('s'), { contextWindow: 16_000 });
  const send = async (result, later = []) => {
    await generateText({ model: wrapped, messages: [user('go'), ...step('c1', result), ...later] });
    await keep.kernel.idle();
    return wireText(turns().at(-1));
  };
  await send(words(30_000, 'secret'));
  expect(await send('[redacted]')).toMatch(/\[redacted\]$/);
  expect(await send(words(30_000, 'grown'))).toMatch(/grown[\s\S]*characters left out/);
  expect(await stored('s')).toHaveLength(4);
  const before = server.requests.length;
  await send(
    'code NEW-5678',
    Array.from({ length: 8 }, () => [{ role: 'assistant', content: 'ok' }, user(words(2500))]).flat(),
  );
  expect(summaries().map(wireText).join()).toContain('NEW-5678');
  expect([server.requests.slice(before).map(wireText).join(), server.rejections]).toEqual([
    expect.not.stringMatching(/secret|grown/),
    [],
  ]);
});

describe('with new messages alone', () => {
  test('a rejected message is taken back also when its first try met an outage', async () => {
    const failures = [
      { status: 503, body: 'busy' },
      { status: 400, body: { error: { message: 'Unsupported content.' } } },
    ];
    const { model, turns } = await provider({ answer: () => failures.shift() ?? 'ok' });
    const wrapped = withThreadkeep(model, (await open()).keep.session('s'), { history: 'new' });
    for (const prompt of ['bad', 'bad', 'good'])
      await generateText({ model: wrapped, prompt, maxRetries: 0 }).catch(() => {});
    expect(
      turns()
        .at(-1)
        .messages.map(({ text }) => text),
    ).toEqual(['good']);
  });

  test('a call id that repeats hides no new message', async () => {
    const { model, turns } = await provider();
    const wrapped = withThreadkeep(model, (await open()).keep.session('s'), { history: 'new' });
    for (const name of ['one', 'two'])
      await generateText({ model: wrapped, messages: [user(name), ...step('call_0', `found ${name}`)] });
    expect(
      turns()
        .at(-1)
        .messages.map(({ text }) => text),
    ).toEqual(['one', '', 'found one', 'ok', 'two', '', 'found two']);
  });

  test('an answer of tools that the provider ran is kept', async () => {
    const prompts = [];
    const ids = { toolCallId: 'img_1', toolName: 'draw' };
    const content = [
      { type: 'tool-call', ...ids, input: '{}', providerExecuted: true },
      { type: 'tool-result', ...ids, result: { image: 'cat' } },
    ];
    const given = {
      specificationVersion: 'v3',
      provider: 'p',
      modelId: 'm',
      doGenerate: async ({ prompt }) => (prompts.push(prompt), { content }),
    };
    const wrapped = withThreadkeep(given, (await open()).keep.session('s'), { history: 'new' });
    for (const text of ['a cat', 'in blue']) await wrapped.doGenerate({ prompt: [user([{ type: 'text', text }])] });
    expect(prompts[1][1]).toMatchObject({
      role: 'assistant',
      content: [{ providerExecuted: true }, { output: { value: { image: 'cat' } } }],
    });
  });
});

test.each([{ stopReason: 'content_filter' }, { stopReason: '' }])(
  'a summary that ends with %j replaces nothing',
  async (ending) => {
    const { model } = await provider({
      contextWindow: 16_000,
      summarise: () => ({ text: structured('half'), ...ending }),
    });
    const { keep, entries } = await open();
    const messages = [user(words(6000)), { role: 'assistant', content: 'ok' }, user(words(5500))];
    await streamText({ model: withThreadkeep(model, keep.session('s'), { contextWindow: 16_000 }), messages }).text;
    await keep.kernel.idle();
    expect(JSON.stringify(await entries('s'))).not.toContain('half');
  },
);

test('recall reads the branch of the call that asks, though another has moved the session', async () => {
  const answer = ({ messages }) =>
    messages.at(-1).text === 'code?'
      ? { toolCalls: [{ id: 'r1', name: 'recall_search', arguments: { query: 'zebra' } }] }
      : 'ok';
  const { model } = await provider({ answer });
  const session = (await open()).keep.session('s');
  const wrapped = withThreadkeep(model, session);
  await generateText({ model: wrapped, prompt: 'code?' });
  await generateText({ model: wrapped, messages: [user('other'), ...step('c1', 'The zebra code is B.')] });
  const search = (toolCallId) => recallTools(session).recall_search.execute({ query: 'zebra' }, { toolCallId });
  expect(await search('r1')).toContain('Nothing matches');
  expect(await search(undefined)).toContain('zebra code');
});

test('a summary that lands during a call does not have that call’s usage start another', async () => {
  const [summary, landed] = [gate(), gate()];
  const answer = ({ messages }) =>
    messages.at(-1).text === 'last' ? (summary.open(), landed.opened.then(() => 'ok')) : 'ok';
  const { model, summaries } = await provider({
    contextWindow: 16_000,
    answer,
    summarise: () => summary.opened.then(() => structured()),
  });
  const watcher = plugin('watcher', (api) =>
    api.on('event', ({ type }) => void (type === 'compacted' && landed.open())),
  );
  const { keep } = await open({ plugins: [watcher] });
  const wrapped = withThreadkeep(model, keep.session('s'), { contextWindow: 16_000, history: 'new' });
  for (const prompt of [words(7000), words(4500), 'last']) await generateText({ model: wrapped, prompt });
  await keep.kernel.idle();
  expect([summaries().length, (await keep.kernel.read(keep.session('s').key)).row.compactionCount]).toEqual([1, 1]);
});

test('closing waits for a stream, and its answer is stored', async () => {
  const closing = gate();
  const { model, server } = await provider({ answer: () => closing.opened.then(() => 'ok') });
  const first = await open();
  const { text } = streamText({ model: withThreadkeep(model, first.keep.session('s')), prompt: 'hi' });
  await until(() => expect(server.requests).toHaveLength(1));
  const closed = first.keep.close();
  closing.open();
  await closed;
  expect([await text, (await (await open({ stateDir: first.stateDir })).stored('s')).map(textOf)]).toEqual([
    'ok',
    ['hi', 'ok'],
  ]);
});

test('these tests have the version of the SDK that was asked for', async () => {
  expect((await provider()).model.specificationVersion).toBe(process.env.THREADKEEP_AI_SDK ? 'v4' : 'v3');
});

test('a wrong call says what to pass', async () => {
  const { keep } = await open();
  const { model } = await provider();
  expect(() => withThreadkeep('openai/gpt-5', keep.session('s'))).toThrow('needs a model object');
  expect(() => withThreadkeep(model, 's')).toThrow('needs a session');
  const wrapped = withThreadkeep(model, keep.session('s'));
  await keep.close();
  await expect(generateText({ model: wrapped, prompt: 'hi' })).rejects.toThrow('closed');
});
