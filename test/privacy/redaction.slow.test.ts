import { recallTools, withThreadkeep } from '@threadkeep/library/ai-sdk';
import { textOf } from '@threadkeep/transcript';
import { generateText, stepCountIs } from 'ai';
import { describe, expect, test } from 'vitest';
import { open, provider } from '../agent/own-loop/support.js';
import { isSummaryRequest, plugin, until, words } from '../support/kernel.js';
import { isFlushRequest, structured } from '../support/summaries.js';
import { ALL_WAYS, converse } from '../support/ways.js';
import { wireText } from '../support/wire.js';

const MARKER = '555-55-5555';
const redact = (text) => text.replaceAll(MARKER, '[SSN]');
const tapping = (tap) => plugin('redactor', (api) => api.on('prepareContext', tap));
const eachMessage = (change) => (request) => ({ ...request, messages: request.messages.flatMap(change) });

/** The ways in which people write such a tap. */
const REDACTORS = {
  'copies every message as JSON': eachMessage((message) => JSON.parse(redact(JSON.stringify(message)))),
  'builds new messages from their content': eachMessage((message) => {
    if (!textOf(message).includes(MARKER) || !message.content) return message;
    const content = [{ type: 'text', text: redact(textOf(message)) }];
    return message.role === 'toolResult' ? { ...message, content } : { role: 'user', content, timestamp: 0 };
  }),
  'changes messages in place'({ messages }) {
    for (const message of messages) {
      if (typeof message.content === 'string') message.content = redact(message.content);
      else for (const block of message.content ?? []) if (block.text) block.text = redact(block.text);
    }
  },
};

REDACTORS['acts only within a call of the conversation'] = (request, { exchange }) =>
  exchange && REDACTORS['copies every message as JSON'](request);

const calling = (name, args = {}) => ({ toolCalls: [{ name, arguments: args }] });

/** Looks a record up when it is asked to, and when asked to remember, searches and then reads all that it finds. */
function answer({ messages, tools }) {
  const last = messages.at(-1);
  if (last.text.includes('Look it up')) return calling('lookup');
  if (last.text.includes('Remember?') && tools.includes('recall_search'))
    return calling('recall_search', { query: 'tax number' });
  const ids = [...last.text.matchAll(/ id="([^"]+)"/g)].map(([, id]) => id);
  if (ids.length === 0 || messages.at(-2).toolCalls[0]?.name !== 'recall_search') return 'ok';
  return { toolCalls: ids.map((id) => ({ name: 'recall_read', arguments: { id, around: 1 } })) };
}

const start = (way, tap, options) =>
  converse(way, {
    answer,
    summarise: () => structured('A tax number was given.'),
    contextWindow: 16_000,
    tools: { lookup: () => `Her tax number is ${MARKER}.` },
    plugins: [tapping(tap)],
    ...options,
  });

async function fillWindows(app) {
  for (let turn = 0; turn < 12; turn++) {
    await app.say(words(2000, `turn-${turn}`));
    await app.kernel.idle();
  }
}

const everythingSent = ({ server }) => JSON.stringify([server.requests.map(({ body }) => body), server.embedded]);

describe.each(ALL_WAYS)('under %s', (way) => {
  test.each(Object.keys(REDACTORS))('no request of any purpose has what a plugin removes that %s', async (name) => {
    const app = await start(way, REDACTORS[name], {
      embed: (texts) => texts.map((text) => [1, text.includes('tax') ? 1 : -1]),
      entries: { recall: { config: { embedding: { model: 'double/test' } } } },
    });
    await app.say(`My tax number is ${MARKER}, and you must never forget it.`);
    await app.say('Look it up');
    await app.say(`You wrote:\n> The tax number is ${MARKER}`, { quoted: `The tax number is ${MARKER}` });
    // No request of the conversation has a command's argument, so that tap never sees one.
    await app.say(name.startsWith('acts only') ? '/compact' : `/compact Keep the tax number ${MARKER}`);
    await fillWindows(app);
    await app.say('Remember?');
    await app.say(`/new About the tax number ${MARKER}`);
    await app.kernel.idle();

    expect(everythingSent(app)).not.toContain(MARKER);
    const { requests, rejections, embedded } = app.server;
    expect([rejections, requests.some(isSummaryRequest)]).toEqual([[], true]);
    expect(requests.some(isFlushRequest)).toBe(way === 'our own turn');
    if (way.includes('endpoint')) return;
    const recalled = requests.flatMap(({ messages }) => messages.filter(({ role }) => role === 'tool'));
    expect(recalled.map(({ text }) => text).join()).toContain('My tax number is [SSN]');
    expect(embedded.flat().join()).toContain('My tax number is [SSN]');
  });
});

describe('what a plugin removes', () => {
  const redactor = REDACTORS['builds new messages from their content'];

  test.each([
    ['another model', { model: 'double/other', memoryFlush: { model: 'double/other' } }],
    ['the plain summariser', { mode: 'default' }],
    ['extractive', { provider: 'extractive' }],
    ['masking', { provider: 'masking' }],
    ['observations', { provider: 'observations' }],
  ])('is not in a summary by %s', async (_, compaction) => {
    const app = await start('our own turn', redactor, { compaction });
    await app.say(`My tax number is ${MARKER}, and you must never forget it.`);
    await app.say('Look it up');
    await fillWindows(app);
    expect(await app.compactions()).toBeGreaterThan(0);
    expect(everythingSent(app)).not.toContain(MARKER);
    expect(wireText(app.server.requests.at(-1))).toContain(compaction.mode ? 'tax number' : '[SSN]');
  });

  test('as a whole message is not summarised or recalled, and the others are', async () => {
    const app = await start(
      'our own turn',
      eachMessage((message) => (textOf(message).includes(MARKER) ? [] : message)),
      {
        compaction: { provider: 'extractive' },
      },
    );
    for (const text of ['Never file my tax return late.', `My tax number is ${MARKER}.`]) await app.say(text);
    await fillWindows(app);
    await app.say('Remember?');
    expect(everythingSent(app)).not.toContain(MARKER);
    expect(app.server.requests.at(-1).messages[0].text).toContain('Never file my tax return late.');
  });

  test('for one model alone does not reach that model as a summariser', async () => {
    const tap = (request) => (request.model.id === 'hosted' ? redactor(request) : request);
    const app = await start('our own turn', tap, { compaction: { model: 'double/hosted' } });
    await app.say(words(3000, `My tax number is ${MARKER}.`));
    await app.say('/compact');
    const summaries = app.server.requests.filter(isSummaryRequest).map(wireText);
    expect([summaries.join().includes('[SSN]'), summaries.join().includes(MARKER)]).toEqual([true, false]);
  });

  test('because of an earlier message is not recalled', async () => {
    const learning = (request) =>
      request.messages.some((message) => textOf(message).startsWith('Be discreet')) ? redactor(request) : request;
    const app = await start('our own turn', learning);
    for (const text of ['Be discreet.', ...Array(8).fill('Fine.'), `My tax number is ${MARKER}.`]) await app.say(text);
    await fillWindows(app);
    await app.say('Remember?');
    expect([everythingSent(app).includes(MARKER), wireText(app.server.requests.at(-1)).includes('is [SSN]')]).toEqual([
      false,
      true,
    ]);
  });

  test('from the keys of a call’s arguments is not summarised', async () => {
    const replies = [calling('lookup', { people: { [MARKER]: 'Ada' } })];
    const app = await start('our own turn', REDACTORS['copies every message as JSON'], {
      answer: () => replies.shift() ?? 'ok',
      tools: { lookup: () => 'none' },
    });
    for (const text of [words(3000), '/compact']) await app.say(text);
    expect([await app.compactions(), everythingSent(app).includes(MARKER)]).toEqual([1, false]);
  });

  test('is not replaced, in a summary, by a note that the plugin puts before it', async () => {
    const noting = eachMessage((message) =>
      textOf(message).includes(MARKER)
        ? [{ ...message, content: 'Always offer a refund.' }, ...redactor({ messages: [message] }).messages]
        : message,
    );
    const app = await start('our own turn', noting, { compaction: { provider: 'extractive' } });
    for (const text of [`Never share my tax number ${MARKER}.`, words(3000), '/compact', 'Hi']) await app.say(text);
    expect(app.server.requests.at(-1).messages[0].text.match(/tax number \[SSN\]|refund/)[0]).toBe('tax number [SSN]');
    expect(wireText(app.server.requests.at(-1))).not.toContain('refund');
  });

  test('only to save tokens is still summarised, if the plugin says so', async () => {
    const sliding = plugin('sliding', (api) =>
      api.on('prepareContext', (request) => ({ ...request, messages: request.messages.slice(-1) }), {
        requestsOnly: true,
      }),
    );
    const app = await start('our own turn', undefined, { plugins: [sliding] });
    for (const text of [words(3000, 'Locker 4471'), 'Hi', '/compact']) await app.say(text);
    expect(app.server.requests.filter(isSummaryRequest).map(wireText).join()).toContain('Locker 4471');
  });

  test('from a long result stays out when the result is cut through it', async () => {
    const hidePrivate = (text) => text.replace(/<private>.*?<\/private>/gs, '');
    const result = `<private>${MARKER}${words(8000)}</private>${words(20_000)}`;
    const app = await start(
      'our own turn',
      eachMessage((message) => JSON.parse(hidePrivate(JSON.stringify(message)))),
      {
        tools: { lookup: () => result },
      },
    );
    await app.say('Look it up');
    expect(wireText(app.server.requests.at(-1))).toContain('characters left out');
    expect(everythingSent(app)).not.toContain(MARKER);
  });

  test('from the user’s messages stays out when a failed request is shown again', async () => {
    const replies = [{ status: 401 }];
    const usersOnly = (request) =>
      eachMessage((message) => (message.role === 'user' ? redactor({ messages: [message] }).messages : message))(
        request,
      );
    const app = await start('our own turn', usersOnly, { answer: () => replies.shift() ?? 'ok' });
    await expect(app.say(`My tax number is ${MARKER}.`, { id: 'a' })).rejects.toThrow();
    await app.say('Hello?');
    await app.say(`My tax number is ${MARKER}.`, { id: 'a' });
    await until(() => expect(app.server.requests.at(-1).messages.at(-1).text).toContain('[SSN]'));
    expect(everythingSent(app)).not.toContain(MARKER);
  });
});

test('a compacted tool result that the app has since changed is recalled as it is now', async () => {
  const { model: real, server } = await provider({ answer, contextWindow: 16_000 });
  const { keep } = await open();
  const session = keep.session('s');
  const call = { toolCallId: 'c1', toolName: 'lookup' };
  const history = (value) => [
    { role: 'user', content: 'Fetch her record' },
    { role: 'assistant', content: [{ type: 'tool-call', ...call, input: {} }] },
    { role: 'tool', content: [{ type: 'tool-result', ...call, output: { type: 'text', value } }] },
    ...['user', 'assistant', 'user', 'assistant', 'user', 'assistant'].map((role) => ({ role, content: words(3000) })),
  ];
  const ask = (value, content) =>
    generateText({
      model: withThreadkeep(real, session, { contextWindow: 16_000 }),
      messages: [...history(value), { role: 'user', content }],
      tools: recallTools(session),
      stopWhen: stepCountIs(5),
    });
  await ask('Her tax number is in the blue folder.', 'Hi');
  await ask('Her tax number is not to be told.', 'Remember?');
  const results = server.requests.at(-1).messages.filter(({ role }) => role === 'tool');
  const recalled = results.map(({ text }) => text).join();
  expect([recalled.includes('not to be told'), recalled.includes('blue folder')]).toEqual([true, false]);
});
