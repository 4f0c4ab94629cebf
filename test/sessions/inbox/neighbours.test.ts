import { defineTool, ModelError, ThreadkeepError, z } from '@threadkeep/sdk';
import { textOf } from '@threadkeep/transcript';
import { describe, expect, test } from 'vitest';
import { boot, plugin, promptText, until } from '../../support/kernel.js';
import { ADA, echo, never, phone, servePipeline } from '../../support/pipeline.js';

const down = (options) => Promise.reject(Object.assign(new ModelError('unreachable', 'The model is away.'), options));
const delayed = expect.stringContaining('delayed');
const deadLetters = (call, count) =>
  until(async () => expect(await call('inbox.list')).toMatchObject({ dead: count, waiting: 0, undelivered: 0 }));

describe('the people behind a failing message', () => {
  test('go before a turn that no person started, which is answered afterwards', async () => {
    let isDown = true;
    const script = (request) =>
      isDown && echo(request) === 're job' ? down({ retryAfterMs: 600_000 }) : echo(request);
    const { accept, line, call, requests } = await servePipeline({ script });
    const replyTo = { channel: 'sms', senderId: 'bob' };
    const job = await accept('job', { from: undefined, system: 'cron', sessionKey: ADA, replyTo });
    await until(() => expect(requests).toHaveLength(1));
    await accept('morning');
    await line.hears(['re morning']);
    await until(() => expect(requests).toHaveLength(3));
    isDown = false;
    await until(async () => {
      await call('inbox.retry', { id: (await call('inbox.list')).items[0].id });
    });
    await line.hears(['re job'], 'bob');
    expect(await job.result).toMatchObject({ status: 'answered' });
  });

  test('are each told of the delay once', async () => {
    let isDown = true;
    const script = (request) => (isDown ? down() : echo(request));
    const { accept, line } = await servePipeline({ script, inbox: { tellAfter: '20ms' } });
    await accept('one');
    await line.hears([delayed]);
    await accept('two');
    for (const text of ['three', 'four']) await accept(text, { senderId: 'bob', sessionKey: ADA });
    await line.hears([delayed], 'bob');
    isDown = false;
    await line.hears([delayed, 're one', 're two']);
    await line.hears([delayed, 're three', 're four'], 'bob');
  });

  test('do not wait longer than `retryFor`, whatever wait the provider names', async () => {
    const script = (request) => (echo(request) === 're one' ? down({ retryAfterMs: 86_400_000 }) : echo(request));
    const { accept, line, call } = await servePipeline({ script });
    await accept('one');
    await accept('two');
    await deadLetters(call, 1);
    expect(line.texts().at(-1)).toBe('re two');
  });

  test('are not held up by a routing tap that hangs on it', async () => {
    const hangs = plugin('hangs', (api) =>
      api.on('routeSession', (route, { text }) => (text === 'bad' ? never() : route), { timeoutMs: 20 }),
    );
    const { accept, line, call } = await servePipeline({ extra: [hangs] });
    await accept('bad');
    await accept('good');
    await deadLetters(call, 1);
    expect(line.texts()).toContain('re good');
  });

  test('are answered by a kernel that does not serve, after what an earlier process left', async () => {
    const first = await servePipeline({ script: () => down(), storage: null });
    await first.accept('left');
    await first.kernel.close();
    const line = phone();
    const { kernel } = await boot({ stateDir: first.stateDir, storage: null, script: echo, extra: [line.plugin] });
    const { result } = await kernel
      .use('inbox')
      .accept({ id: 'new', text: 'new', from: { channel: 'sms', senderId: 'ada' } });
    expect(await result).toMatchObject({ replies: ['re new'] });
    await line.hears(['re left', 're new']);
  });
});

describe('a dead letter that is retried', () => {
  const refusesLost = plugin('refuses', (api) =>
    api.on('routeSession', (route, { text }) =>
      text === 'lost' ? Promise.reject(new Error('It belongs to nobody.')) : route,
    ),
  );

  test.each([['/new'], ['hello']])('does not run its tool again after "%s"', async (between) => {
    const paid = [];
    const pay = defineTool({
      name: 'pay',
      description: 'Pays.',
      parameters: z.object({ to: z.string() }),
      run: ({ to }) => `receipt ${paid.push(to)}`,
    });
    let isKeyWrong = true;
    const script = (request) => {
      const last = request.messages.at(-1);
      if (last.role !== 'toolResult')
        return echo(request) === 're pay bob' ? { toolCalls: [{ name: 'pay', arguments: { to: 'bob' } }] } : 'hi';
      if (isKeyWrong) throw new ModelError('auth', 'Wrong key.');
      return textOf(last);
    };
    const extra = [plugin('pay', (api) => api.registerTool(pay))];
    const { accept, line, call, requests } = await servePipeline({ script, extra });
    await accept('pay bob');
    await accept(between);
    await deadLetters(call, 1);
    isKeyWrong = false;
    await call('inbox.retry', { all: true });
    await deadLetters(call, 0);
    expect([paid, line.texts().at(-1)]).toEqual([['bob'], 'receipt 1']);
    expect(promptText(requests.at(-1))).toContain('already made these calls');
  });

  test('is not held back by one that still has no route', async () => {
    let isKeyWrong = true;
    const script = (request) => (isKeyWrong ? Promise.reject(new ModelError('auth', 'Wrong key.')) : echo(request));
    const { accept, line, call } = await servePipeline({ script, extra: [refusesLost] });
    await accept('lost', { senderId: 'bob' });
    await deadLetters(call, 1);
    await accept('later');
    await deadLetters(call, 2);
    isKeyWrong = false;
    await expect(call('inbox.retry', { all: true })).rejects.toThrow(/1 of 2.*nobody/);
    await until(() => expect(line.texts().at(-1)).toBe('re later'));
  });

  test('is left to a gateway by a process that does not serve', async () => {
    const first = await servePipeline({ extra: [refusesLost], storage: null });
    await first.accept('lost');
    await deadLetters(first.call, 1);
    await first.kernel.close();
    const offline = await boot({ stateDir: first.stateDir, storage: null, script: echo });
    await offline.call('inbox.retry', { all: true });
    await offline.kernel.close();
    expect(offline.requests).toEqual([]);
    await (await servePipeline({ stateDir: first.stateDir, storage: null })).line.hears(['re lost']);
  });

  test('is only the latest of its session, if it is a heartbeat', async () => {
    const { accept, call, kernel } = await servePipeline({
      script: () => Promise.reject(new ModelError('auth', 'No.')),
    });
    for (const id of ['a', 'b', 'c'])
      await accept('beat', { id, from: undefined, system: 'heartbeat', sessionKey: ADA });
    await kernel.idle();
    expect((await call('inbox.list')).items).toMatchObject([{ messageId: 'c', state: 'dead' }]);
  });
});

describe('a reply', () => {
  test.each([
    ['passes', new ThreadkeepError('LOOKUP_FAILED', 'Away.', { retryable: true }), 0],
    ['is final', new Error('A bug.'), 1],
  ])('is not lost to a filter whose failure %s', async (_name, error, dead) => {
    const failures = [error];
    const filter = plugin('filter', (api) =>
      api.on('filterDelivery', ({ kind }) => {
        if (kind === 'reply' && failures.length > 0) throw failures.shift();
      }),
    );
    const { accept, line, call, requests } = await servePipeline({ extra: [filter] });
    await accept('one');
    await deadLetters(call, dead);
    await call('inbox.retry', { all: true });
    await deadLetters(call, 0);
    expect([line.texts().filter((text) => text === 're one'), requests.length]).toEqual([['re one'], 1]);
  });

  test('survives an ordinary error after an outage longer than `retryFor`', async () => {
    const { accept, line } = await servePipeline({ inbox: { retryFor: '200ms' } });
    const away = new ThreadkeepError('AWAY', 'Away.', { retryable: true });
    const failures = [away, away, new Error('ECONNRESET')];
    line.before = () => failures.length > 0 && Promise.reject(failures.shift());
    await accept('one');
    await line.hears(['re one']);
  });

  test('that arrives late, or is dropped, is known to the model as such', async () => {
    const { accept, line, call, context, kernel } = await servePipeline();
    const lastNotice = async () => textOf((await context(ADA)).at(-1));
    line.before = () => Promise.reject(new ThreadkeepError('BLOCKED', 'Blocked.'));
    await accept('one');
    await deadLetters(call, 1);
    line.before = () => {};
    await call('inbox.retry', { all: true });
    await deadLetters(call, 0);
    expect(await lastNotice()).toContain('"re one" has now been delivered');

    line.before = () => Promise.reject(new ThreadkeepError('AWAY', 'Away.', { retryable: true, retryAfterMs: 60_000 }));
    await accept('two');
    await kernel.idle();
    await call('inbox.drop', { id: (await call('inbox.list')).items[0].id });
    await until(async () => expect(await lastNotice()).toContain('"re two" could be delivered'));
  });
});

test('/stop cancels the commands that wait', async () => {
  const deployed = [];
  const deploy = plugin('deploy', (api) =>
    api.registerCommand({ name: 'deploy', description: 'Deploys', run: () => `deployed ${deployed.push(1)}` }),
  );
  const { accept, line, drained, requests, context } = await servePipeline({ script: never, extra: [deploy] });
  await accept('slow');
  await until(() => expect(requests).toHaveLength(1));
  const { result } = await accept('/deploy');
  for (const text of ['/new', '/stop']) await accept(text);
  await drained();
  expect([line.texts(), deployed, (await result).status]).toEqual([['Stopped.'], [], 'aborted']);
  expect((await context(ADA)).map(textOf)).toEqual(['slow']);
});

test('a direct message is not taken for a repeat of one with its id and another text', async () => {
  const { kernel } = await boot({ script: echo });
  await kernel.handle({ id: '1', text: 'one' });
  expect(await kernel.handle({ id: '1', text: 'two' })).toMatchObject({ replies: ['re two'] });
});
