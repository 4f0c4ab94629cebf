import { expect, test } from 'vitest';
import { modelServer } from '../support/cli.js';
import { openSocket, TOKEN } from '../support/gateway.js';
import { gate, until, words } from '../support/kernel.js';
import { never } from '../support/pipeline.js';
import { placesOf } from '../support/traces.js';
import { HI, serve, serveDouble, step, user } from './endpoint-support.js';

const OWN_TOKEN = 'the-endpoint-token';
const bearing = (token) => ({ headers: { authorization: `Bearer ${token}` } });
const refusalOf = async (pending) => {
  const response = await pending;
  const { error } = await response.json();
  expect(error).toMatchObject({ message: expect.any(String), type: expect.any(String), param: null });
  return response.status;
};

test('it needs a token, and its own opens nothing else', async () => {
  const app = await serveDouble({ endpoint: { token: OWN_TOKEN } });
  expect((await app.post(HI, bearing(OWN_TOKEN))).status).toBe(200);
  expect(await refusalOf(app.post(HI, bearing('wrong')))).toBe(401);
  expect(await refusalOf(fetch(`${app.baseURL()}/models`))).toBe(401);
  expect(await refusalOf(app.post(HI, { headers: { origin: 'https://other.example' } }))).toBe(403);
  expect((await fetch(`${app.url}/metrics`, bearing(OWN_TOKEN))).status).toBe(401);
  for (const hook of ['agent', 'wake'])
    expect((await fetch(`${app.url}/hooks/${hook}`, { method: 'POST', ...bearing(OWN_TOKEN) })).status).toBe(401);
  const socket = await openSocket(app.url.replace('http', 'ws'), { token: OWN_TOKEN });
  expect(socket.hello.ok).toBe(false);
  expect(app.server.requests).toHaveLength(1);
});

test('it can be turned off', async () => {
  const app = await serveDouble({ endpoint: { enabled: false } });
  expect((await app.post(HI)).status).toBe(404);
});

test('only configured models are served, and with its own token not those of other agents', async () => {
  const server = await modelServer();
  const config = {
    models: { providers: { double: server.providerConfig, work: server.providerConfig } },
    agents: { defaults: { model: 'double/test' }, list: [{ id: 'work', model: 'work/test' }] },
  };
  const app = await serve(config, { endpoint: { token: OWN_TOKEN } });
  const listed = async (apiKey) => (await app.openai('s', { apiKey }).models.list()).data.map(({ id }) => id);
  expect([await listed(TOKEN), await listed(OWN_TOKEN)]).toEqual([['double/test', 'work/test'], ['double/test']]);
  expect(await app.openai().models.retrieve('work/test')).toMatchObject({ id: 'work/test', object: 'model' });
  expect(await refusalOf(app.post({ ...HI, model: 'double/dearer' }))).toBe(404);
  expect(await refusalOf(app.post({ ...HI, model: 'work/test' }, bearing(OWN_TOKEN)))).toBe(404);
  expect(server.requests).toEqual([]);
});

test('any name is a session of its own, and none is the owner’s', async () => {
  const app = await serveDouble();
  await app.say('The owner speaks');
  const names = [
    'main',
    'Main',
    'agent:main:main',
    'telegram:direct:1',
    '../a/b',
    'a?b#c%',
    '😀',
    '',
    'n'.repeat(2000),
  ];
  for (const name of names)
    await step(app.openai(name, { defaultQuery: { history: 'new' } }), { ...HI, messages: [user('/new')] });
  expect(
    app
      .turns()
      .slice(1)
      .map(({ body }) => body.messages),
  ).toEqual(names.map(() => [user('/new')]));
  expect(await app.context()).toHaveLength(2);
});

test('bad requests get errors in OpenAI’s shape, and reach no provider', async () => {
  const app = await serveDouble();
  const extra = (json) => `${JSON.stringify(HI).slice(0, -1)},"extra":${json}}`;
  const bodies = [
    '',
    '{',
    'null',
    '[]',
    {},
    { ...HI, messages: [] },
    { ...HI, messages: [null] },
    { ...HI, tools: [1] },
  ];
  for (const body of bodies) expect(await refusalOf(app.post(body))).toBe(400);
  expect(await refusalOf(app.post(HI, { headers: { 'x-threadkeep-history': 'some' } }))).toBe(400);
  expect(await refusalOf(fetch(`${app.url}/sessions/%ff/v1/models`, bearing(TOKEN)))).toBe(400);
  expect(await refusalOf(fetch(`${app.baseURL()}/embeddings`, bearing(TOKEN)))).toBe(404);
  expect(await refusalOf(fetch(`${app.baseURL()}/chat/completions`, bearing(TOKEN)))).toBe(405);
  for (const json of ['['.repeat(201) + ']'.repeat(201), `[${'0,'.repeat(500_000)}0]`, `"${'a'.repeat(2 ** 26)}"`])
    expect(await refusalOf(app.post(extra(json)))).toBe(413);
  const fields = Object.fromEntries(Array.from({ length: 1000 }, (_, index) => [`f${index}`, 0]));
  for (const more of [fields, { tools: [{ description: words(250_000) }] }])
    expect(await refusalOf(app.post({ ...HI, ...more }))).toBe(413);
  expect(await refusalOf(app.post({ ...HI, messages: [user(words(250_000))] }))).toBe(400);
  expect(app.turns()).toEqual([]);
});

test('brackets in text are text, and a body may be far larger than a webhook’s', async () => {
  const app = await serveDouble();
  expect((await app.post({ ...HI, messages: [user('\\"['.repeat(500))], user: 'u'.repeat(3e6) })).status).toBe(200);
});

test('calls past the limits are refused at once, with a time to come back', async () => {
  const { opened, open } = gate();
  const app = await serveDouble({
    endpoint: { maxConcurrent: 1, callsPerMinute: 2 },
    answer: () => opened.then(() => 'ok'),
  });
  const waitOf = (response) => [response.status, response.headers.get('retry-after')];
  const running = step(app.openai(), HI);
  await until(() => expect(app.server.requests).toHaveLength(1));
  expect(waitOf(await app.post(HI))).toEqual([429, '1']);
  open();
  await running;
  await step(app.openai(), HI);
  expect(waitOf(await app.post(HI))).toEqual([429, '30']);
  app.clock.advance(30_000);
  await step(app.openai(), HI);
});

test('erasing a session ends its call, and leaves no trace of it', async () => {
  const app = await serveDouble({ answer: ({ messages }) => (messages.length > 1 ? never() : 'zqanswer') });
  const messages = [{ ...user('zqasked'), name: 'zqname' }];
  messages.push(await step(app.openai('zqada'), { ...HI, messages }), user('zqagain'));
  const running = app.post({ ...HI, messages }, { name: 'zqada' });
  await until(() => expect(app.server.requests).toHaveLength(2));
  expect(placesOf('zqname', [app.stateDir])).not.toEqual([]);
  await app.call('sessions.erase', { key: app.keyOf('zqada') });
  expect(await refusalOf(running)).toBe(410);
  await app.kernel.close();
  expect(placesOf('zq', [app.stateDir])).toEqual([]);
});
