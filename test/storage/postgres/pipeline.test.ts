import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { storagePostgres } from '@threadkeep/library';
import { ModelError } from '@threadkeep/sdk';
import { textOf } from '@threadkeep/transcript';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { configFor, json, modelServer, start, stateWith } from '../../support/cli.js';
import { listening, openSocket, TOKEN } from '../../support/gateway.js';
import { gate, until } from '../../support/kernel.js';
import { ADA, echo, never, phone, servePipeline } from '../../support/pipeline.js';
import { postgresBin, startPostgres } from '../../support/postgres.js';
import { startProxy } from '../../support/proxy.js';
import { botApi, telegramConfig } from '../../support/telegram.js';

describe.skipIf(!postgresBin)('the pipeline across gateways', () => {
  let server;
  beforeAll(async () => void (server = await startPostgres()), 60_000);
  afterAll(() => server.stop());

  async function twoGateways({ config = server.config(), lines, ...options } = {}) {
    const line = phone();
    const serve = (index) =>
      servePipeline({ storage: storagePostgres, config, line: lines ? lines[index] : line, ...options });
    return [await serve(0), await serve(1)];
  }

  test('messages that alternate between them keep their order', async () => {
    const gateways = await twoGateways({ script: (request) => sleep(20, echo(request)) });
    const texts = Array.from({ length: 12 }, (_, index) => `m${index}`);
    for (const [index, text] of texts.entries()) await gateways[index % 3 ? 1 : 0].accept(text);
    await gateways[0].line.hears(texts.map((text) => `re ${text}`));
  });

  test('/status and /stop on one reach the turn on the other', async () => {
    const [one, two] = await twoGateways({ script: never });
    const receipts = [await one.accept('a'), await two.accept('b'), await one.accept('c')];
    await until(() => expect(one.requests).toHaveLength(1));
    await two.accept('/status');
    await two.accept('/stop');
    await one.line.hears([expect.stringContaining('Session:'), 'Stopped.']);
    expect((await Promise.all(receipts.map(({ result }) => result))).map(({ status }) => status)).toEqual([
      'aborted',
      'aborted',
      'aborted',
    ]);
    expect((await two.context(ADA)).map(textOf)).toEqual(['a', 'b', 'c']);
  });

  test('every run of a job is delivered, whichever gateway ran it', async () => {
    const [withChannel, without] = await twoGateways({ lines: [phone(), null] });
    const { id } = await without.call('cron.add', {
      schedule: { kind: 'cron', expr: '0 3 1 6 *' },
      sessionTarget: 'session:jobs',
      payload: { kind: 'agentTurn', message: 'tick' },
      delivery: { mode: 'announce', channel: 'sms', to: 'ada' },
    });
    for (let run = 0; run < 12; run++) await (run % 3 ? without : withChannel).call('cron.run', { id });
    await withChannel.line.hears(Array(12).fill('re tick'));
    expect(without.requests).toHaveLength(8);
  });

  test('when the only gateway with Telegram dies, the other answers and says why it cannot send, and all is sent later', async () => {
    let isStuck = true;
    const model = await modelServer({ respond: ({ messages }) => (isStuck ? never() : `re ${messages.at(-1).text}`) });
    const bot = await botApi({ rateLimits: false });
    const shared = configFor(model, {
      ...server.config({ leaseSeconds: 1 }),
      gateway: { port: 0, auth: { token: TOKEN } },
    });
    const [withBot, without] = [stateWith({ ...shared, ...telegramConfig(bot) }), stateWith(shared)];
    const [first, survivor] = [start(withBot, ['gateway']), start(without, ['gateway'])];
    const [, url] = await Promise.all([listening(first), listening(survivor)]);
    const texts = ['a', 'b', 'c', 'd', 'e'];
    for (const text of texts) bot.receive({ from: 111, text });
    await until(() => expect([bot.unconfirmed(), model.requests.length]).toEqual([0, 1]));
    first.kill('SIGKILL');
    await once(first, 'exit');
    isStuck = false;
    const client = await openSocket(url);
    await until(async () => expect((await client.call('health')).inbox).toMatchObject({ waiting: 0, undelivered: 5 }));
    expect(survivor.log).toContain('no channel "telegram"');

    await listening(start(withBot, ['gateway']));
    await until(() => expect(bot.sent.map(({ text }) => text)).toEqual(texts.map((text) => `re ${text}`)));
    await until(async () => expect(await json(without, ['inbox'])).toMatchObject({ undelivered: 0 }));
  });

  test('an outage of the database that outlasts the leases and a statement’s retries costs no answer, and repeats none', async () => {
    let isUp = true;
    const proxy = await startProxy(server.url, () => isUp);
    onTestFinished(() => proxy.close());
    const config = {
      ...server.config({ url: proxy.url, leaseSeconds: 1 }),
      session: { writeLock: { acquireTimeoutMs: 500 } },
    };
    const held = gate();
    const script = (request) => held.opened.then(() => echo(request));
    const [one, two] = await twoGateways({ config, script, inbox: { tellAfter: '1s' } });
    for (const text of ['a', 'b']) await one.accept(text);
    await until(() => expect(one.requests).toHaveLength(1));
    isUp = false;
    held.open();
    await one.line.hears([expect.stringContaining('delayed')]);
    await expect(two.accept('c')).rejects.toMatchObject({ retryable: true });
    await sleep(1500);
    isUp = true;
    await one.line.hears([expect.anything(), 're a', 're b']);
    expect(one.requests.length + two.requests.length).toBe(2);
  });

  test('a gateway that was cut off reports no failure of a message that another has answered', async () => {
    let isUp = true;
    const proxy = await startProxy(server.url, () => isUp);
    onTestFinished(() => proxy.close());
    const config = server.config({ leaseSeconds: 1 });
    const viaProxy = structuredClone(config);
    viaProxy.plugins.entries['storage-postgres'].config.url = proxy.url;
    const [line, held] = [phone(), gate()];
    const script = () => held.opened.then(() => Promise.reject(new ModelError('auth', 'The key was refused.')));
    const one = await servePipeline({ storage: storagePostgres, config: viaProxy, line, script });
    const { result } = await one.accept('a');
    const ended = result.catch(() => {});
    await until(() => expect(one.requests).toHaveLength(1));
    isUp = false;
    const two = await servePipeline({ storage: storagePostgres, config, line });
    await line.hears(['re a']);
    held.open();
    isUp = true;
    await ended;
    await two.accept('b');
    await line.hears(['re a', 're b']);
  });
});
