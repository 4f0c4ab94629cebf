import { once } from 'node:events';
import { findGateway } from '@threadkeep/gateway';
import { ModelError } from '@threadkeep/sdk';
import { textOf } from '@threadkeep/transcript';
import { expect, onTestFinished, test } from 'vitest';
import { configFor, json, modelServer, run, start, stateWith } from '../../support/cli.js';
import { listening, openSocket, TOKEN } from '../../support/gateway.js';
import { gate, until } from '../../support/kernel.js';
import { never, servePipeline } from '../../support/pipeline.js';

const gateway = { port: 0, auth: { token: TOKEN } };

async function serve(options) {
  const app = await servePipeline({ config: { gateway }, without: ['memory-flush'], ...options });
  const { url } = await findGateway(app.stateDir);
  const client = await openSocket(url);
  onTestFinished(() => client.socket.terminate());
  const get = (path) => fetch(url.replace('ws', 'http') + path, { headers: { authorization: `Bearer ${TOKEN}` } });
  return { ...app, client, get };
}

const ends = ({ frames }) =>
  frames.filter(({ event, payload }) => event === 'chat' && payload.state !== 'delta').map(({ payload }) => payload);

test('one idempotency key runs in two sessions, and is refused for another message', async () => {
  const { client } = await serve();
  for (const key of ['a', 'b']) expect(textOf((await client.chat(key, `to ${key}`, '1')).message)).toBe(`re to ${key}`);
  await expect(client.begin('a', 'other', '1').accepted).rejects.toMatchObject({
    code: 'INVALID_REQUEST',
    details: { code: 'ID_REUSED' },
  });
});

test('a repeated sessions.steer cancels nothing', async () => {
  const held = gate();
  const { client, requests } = await serve({ script: [never, () => held.opened] });
  await client.begin('main', 'old', 'old').accepted;
  await until(() => expect(requests).toHaveLength(1));
  const steer = () => client.call('sessions.steer', { key: 'main', message: 'new', idempotencyKey: 'new' });
  await steer();
  await until(() => expect(requests).toHaveLength(2));
  expect((await steer()).status).toBe('in_flight');
  held.open('steered');
  await until(() =>
    expect(ends(client)).toMatchObject([
      { runId: 'old', state: 'aborted' },
      { runId: 'new', state: 'final' },
    ]),
  );
});

test('a client hears of a delay apart from the answer', async () => {
  const away = () => Promise.reject(new ModelError('overloaded', 'Busy.'));
  const { client } = await serve({ script: [away, away, 'here'], inbox: { tellAfter: '10ms' } });
  expect(textOf((await client.chat('main', 'hi')).message)).toBe('here');
  expect(client.frames.filter(({ event }) => event === 'session.notice')).toHaveLength(1);
});

test('metrics and /readyz count what waits, what is unsent and what is dead, and show a failing storage', async () => {
  const script = ({ messages }) =>
    ({ wait: never, die: () => Promise.reject(new Error('boom')), say: () => 'ok' })[textOf(messages.at(-1))]();
  const { client, get, accept, line, kernel } = await serve({ script });
  line.before = () => Promise.reject(new Error('502'));
  await client.begin('a', 'wait').accepted;
  await client.chat('b', 'die');
  await accept('say');
  await until(async () =>
    expect(await (await get('/readyz')).json()).toMatchObject({ ready: true, waiting: 1, undelivered: 1, dead: 1 }),
  );
  const metrics = await (await get('/metrics')).text();
  for (const name of ['inbox_depth', 'outbox_depth', 'dead_letters', 'storage_up'])
    expect(metrics).toContain(`threadkeep_${name} 1`);

  const storage = kernel.use('storage');
  const { commit } = storage;
  storage.commit = () => Promise.reject(new Error('No space left.'));
  const { ended } = client.begin('c', 'say');
  await until(async () => expect((await get('/readyz')).status).toBe(503));
  storage.commit = commit;
  await ended;
  expect((await get('/readyz')).status).toBe(200);
});

test.each([['SIGKILL'], ['SIGTERM', 'SIGINT']])(
  'after %s the runs end with their events, even before the client is back',
  async (...signals) => {
    let isStuck = true;
    const server = await modelServer({ respond: ({ messages }) => (isStuck ? never() : `re ${messages.at(-1).text}`) });
    const dir = stateWith(configFor(server, { gateway }));
    const first = start(dir, ['gateway']);
    const client = await openSocket(await listening(first));
    for (const text of ['one', '/think low', 'two']) await client.begin('main', text, text).accepted;
    await until(() => expect(server.requests).toHaveLength(1));
    const exited = once(first, 'exit');
    first.kill(signals[0]);
    if (signals[1]) await until(() => expect(first.log).toContain('Finishing')).then(() => first.kill(signals[1]));
    await exited;
    expect(await json(dir, ['inbox'])).toMatchObject({ waiting: 3 });

    isStuck = false;
    const url = await listening(start(dir, ['gateway']));
    await until(async () => expect(await json(dir, ['inbox'])).toMatchObject({ waiting: 0 }));
    const returned = await openSocket(url);
    await until(() =>
      expect(ends(returned).map(({ message }) => textOf(message))).toEqual(['re one', '/think set to low.', 're two']),
    );
  },
);

test('the command lists, retries and drops, with and without a gateway, and the history shows the failure', async () => {
  let hasKey = false;
  const refusal = { status: 401, body: { error: { message: 'Invalid API key' } } };
  const dir = stateWith(configFor(await modelServer({ respond: () => (hasKey ? 'fine' : refusal) }), { gateway }));
  const first = start(dir, ['gateway']);
  const client = await openSocket(await listening(first));
  for (const key of ['a', 'b']) await client.chat(key, `to ${key} \u001b[31m`);
  await until(async () =>
    expect((await run(dir, ['inbox'])).stdout).toMatch(/dead +message .*agent:main:a .*API key[^]*2 dead/),
  );
  first.kill();
  await once(first, 'exit');

  const { stdout } = await run(dir, ['inbox']);
  expect(stdout).not.toContain('\u001b');
  expect((await run(dir, ['sessions', 'show', 'a'])).stdout).toMatch(/failed[^]*API key/);
  const [a, b] = stdout.match(/^[\da-f]{8}/gm);
  const codes = [];
  for (const args of [['retry', a], ['drop', b], ['drop'], ['drop', 'nothing']])
    codes.push((await run(dir, ['inbox', ...args])).code);
  expect(codes).toEqual([0, 0, 2, 1]);

  hasKey = true;
  await listening(start(dir, ['gateway']));
  await until(async () => expect(await json(dir, ['inbox'])).toMatchObject({ waiting: 0, dead: 0 }));
  expect((await json(dir, ['sessions', 'show', 'a'])).messages.map(textOf).slice(1)).toEqual(['fine']);
});
