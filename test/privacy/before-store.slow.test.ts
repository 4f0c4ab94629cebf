import { textOf } from '@threadkeep/transcript';
import { expect, test } from 'vitest';
import { APIS, conversation } from '../serving/clients.js';
import { startProxy } from '../serving/proxy-support.js';
import { modelServer } from '../support/cli.js';
import { filesWith, leaking, redactor, SECRET, storedMessages } from '../support/guards.js';
import { plugin, words } from '../support/kernel.js';
import { servePipeline } from '../support/pipeline.js';
import { isFlushRequest, structured } from '../support/summaries.js';
import { ALL_WAYS, converse } from '../support/ways.js';
import { person, PLANTERS, serveAll } from './markers.js';

const look = () => JSON.stringify({ found: `first line\n${SECRET}` });
const TURN = ['user', 'assistant', 'toolResult', 'assistant'];

async function expectKeptOut({ kernel, stateDir }, key, server, turns) {
  await kernel.idle();
  const stored = await storedMessages(kernel, key);
  expect(stored.map(({ role }) => role)).toEqual(Array(turns).fill(TURN).flat());
  expect(textOf(stored.at(-1))).toBe('It is [removed].');
  expect(filesWith(stateDir, '[removed]')).not.toEqual([]);
  expect(filesWith(stateDir, SECRET)).toEqual([]);
  expect(server.requests).toHaveLength(2 * turns);
  expect(JSON.stringify(server.requests)).not.toContain(SECRET);
  expect(server.rejections).toEqual([]);
}

test.each(ALL_WAYS)(
  'under %s, a secret reaches neither the state nor the model, and each message is stored once',
  async (way) => {
    const app = await converse(way, { answer: leaking, plugins: [redactor], tools: { look } });
    for (const turn of [1, 2, 3]) await app.say(`Turn ${turn} has ${SECRET}`);
    await expectKeptOut(app, app.key, app.server, 3);
  },
);

test.each(APIS)('the same holds through the proxy, for %s', async (api) => {
  const server = await modelServer({ api, respond: leaking });
  const proxy = await startProxy(server.baseUrl, { plugins: [redactor] });
  const chat = conversation(api, { origin: proxy.origin, apiKey: 'made-up', model: 'test' }, { look });
  for (const turn of [1, 2, 3]) await chat.say(`Turn ${turn} has ${SECRET}`);
  const [{ key }] = await proxy.sessions();
  await expectKeptOut(proxy, key, server, 3);
});

test.each(ALL_WAYS)('under %s, a secret that the summariser writes is not stored', async (way) => {
  const app = await converse(way, {
    answer: () => 'ok',
    summarise: () => `${structured()}\nThe key is ${SECRET}.`,
    contextWindow: 16_000,
    compaction: { mode: 'default' },
    plugins: [redactor],
  });
  for (let turn = 0; turn < 9; turn++) {
    await app.say(words(2000, `turn-${turn} ${SECRET}`));
    await app.kernel.idle();
  }
  expect(await app.compactions()).toBeGreaterThan(0);
  expect(filesWith(app.stateDir, 'The key is [removed]')).not.toEqual([]);
  expect(filesWith(app.stateDir, SECRET)).toEqual([]);
});

test('every way in which the gateway stores text passes the taps', async () => {
  // Each marker stays, so that the planters find it, but never without the mark of the tap.
  const mark = (text) => text.replace(/\bzqann[a-z]+(?![a-z_])/g, '$&_seen');
  const marking = plugin('marking', (api) => api.on('beforeStore', ({ texts }) => ({ texts: texts.map(mark) })));
  const app = await serveAll({ storage: null, extra: [marking] });
  const { index: _index, ...rest } = PLANTERS;
  const who = await person(app, 'ann');
  for (const [name, planter] of Object.entries(rest)) await planter(who, who.tag + name);
  for (const name of Object.keys(rest)) {
    const marker = who.tag + name;
    expect(filesWith(app.stateDir, `${marker}_seen`), name).not.toEqual([]);
    for (const end of ['"', ' ', '\\', '\n']) expect(filesWith(app.stateDir, marker + end), name).toEqual([]);
  }
});

test('the queue, the outbox, the notes and the search index hold no secret, and a repeat is still known', async () => {
  const write = { name: 'write', arguments: { path: 'memory/2027-01-05.md', content: `- noted ${SECRET}` } };
  function script(request) {
    if (!isFlushRequest(request)) return { thinking: SECRET, text: `Yours is ${SECRET}` };
    return request.messages.at(-1).role === 'toolResult' ? 'NO_REPLY' : { toolCalls: [write] };
  }
  const app = await servePipeline({ script, storage: null, without: ['gateway'], extra: [redactor] });
  const from = {
    channel: 'sms',
    senderId: 'ada',
    senderName: SECRET,
    raw: { event: { text: SECRET, note: `On ${SECRET}` } },
  };
  const send = () => app.accept(`Mine is ${SECRET}`, { id: 'one', from, quoted: SECRET });
  const { sessionKey: key } = await (await send()).result;
  await app.line.hears(['Yours is [removed]']);
  expect((await send()).status).toBe('done');
  expect((await app.call('sessions.search', { key, query: 'mine' })).hits).not.toEqual([]);
  await app.call('sessions.index', {});
  await (await app.accept('/new')).result;
  await app.kernel.idle();
  expect(filesWith(app.stateDir, 'noted [removed]')).not.toEqual([]);
  expect(filesWith(app.stateDir, SECRET)).toEqual([]);
});

test('ids, addresses and images are not offered as text, and a number in arguments is', async () => {
  const digits = plugin('digits', (api) =>
    api.on('beforeStore', ({ texts }) => ({ texts: texts.map((text) => text.replace(/\d/g, '#')) })),
  );
  const script = [{ toolCalls: [{ name: 'pay', arguments: { card: 4111 } }] }, 'Done.'];
  const app = await servePipeline({ script, extra: [digits] });
  const images = [{ type: 'image', data: 'AAA1', mimeType: 'image/jp2' }];
  const { sessionKey } = await (await app.accept('Card 4111', { id: 'm1', senderId: '555', images })).result;
  await app.line.hears(['Done.'], '555');
  expect(await app.context(sessionKey)).toMatchObject([
    { content: [{ text: 'Card ####' }, ...images], idempotencyKey: 'm1' },
    { content: [{ id: 'call_1_0', arguments: { card: '####' } }] },
    { toolCallId: 'call_1_0' },
    { role: 'assistant' },
  ]);
});

test.each([
  ['throws', () => Promise.reject(new Error('down'))],
  ['returns a bare list', ({ texts }) => texts],
  ['drops a text', () => ({ texts: [] })],
])('nothing is stored if a tap %s', async (_name, tap) => {
  const app = await servePipeline({ storage: null, extra: [plugin('broken', (api) => api.on('beforeStore', tap))] });
  await expect(app.send(SECRET)).rejects.toThrow('Plugin "broken" (hook beforeStore) failed');
  await expect(app.accept(SECRET, { id: 'one' })).rejects.toThrow('Plugin "broken"');
  expect(filesWith(app.stateDir, SECRET)).toEqual([]);
});
