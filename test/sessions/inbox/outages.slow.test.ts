import { setTimeout as sleep } from 'node:timers/promises';
import { ModelError, ThreadkeepError } from '@threadkeep/sdk';
import { memoryStorage } from '@threadkeep/testkit';
import { failureOf, textOf } from '@threadkeep/transcript';
import { describe, expect, test } from 'vitest';
import { configFor, modelServer } from '../../support/cli.js';
import { tempDir } from '../../support/files.js';
import { gate, plugin, promptText, until, words } from '../../support/kernel.js';
import { ADA, echo, never, phone, servePipeline } from '../../support/pipeline.js';
import { botApi, telegramConfig } from '../../support/telegram.js';

const down = () => Promise.reject(new ModelError('unreachable', 'The model is away.'));

describe('a failure that may pass', () => {
  test('makes a message wait, and holds back its own session and no other', async () => {
    let isDown = true;
    const script = (request) => (isDown && !promptText(request).includes('bob') ? down() : echo(request));
    const { accept, line, call, context } = await servePipeline({ script });
    for (const text of ['one', '/think low', 'two']) await accept(text);
    await accept('bob', { senderId: 'bob' });
    await line.hears(['re bob'], 'bob');
    await until(async () =>
      expect((await call('inbox.list')).items[0]).toMatchObject({ state: 'waiting', error: 'The model is away.' }),
    );
    expect(line.texts()).toEqual([]);
    isDown = false;
    await line.hears(['re one', '/think set to low.', 're two']);
    expect((await context(ADA)).map(textOf)).toEqual(['one', 're one', 'two', 're two']);
  });

  test('a wait that a real provider names is kept, and `inbox.retry` ends it', async () => {
    const limited = {
      status: 429,
      headers: { 'retry-after': '600' },
      body: { error: { message: 'Rate limit reached' } },
    };
    const answers = [limited, 'late'];
    const server = await modelServer({ respond: () => answers.shift() });
    const { accept, line, call, kernel } = await servePipeline({ script: null, config: configFor(server) });
    await accept('hi');
    await kernel.idle();
    await sleep(600);
    expect([server.requests.length, line.texts()]).toEqual([1, []]);
    await call('inbox.retry', { id: (await call('inbox.list')).items[0].id });
    await line.hears(['late']);
  });

  test('is told to the sender once, and not at all for a turn that no person started', async () => {
    let isDown = true;
    const script = (request) => (isDown ? down() : echo(request));
    const { accept, line, requests } = await servePipeline({ script, inbox: { tellAfter: '50ms' } });
    await accept('one');
    await accept('job', { from: undefined, system: 'cron', replyTo: { channel: 'sms', senderId: 'bob' } });
    await until(() => expect(requests.length).toBeGreaterThan(5));
    isDown = false;
    await line.hears([expect.stringContaining('delayed'), 're one']);
    await line.hears(['re job'], 'bob');
  });

  test('is given at once to a caller who waits', async () => {
    const { send } = await servePipeline({ script: down });
    expect(await send('hi')).toMatchObject({ status: 'failed', error: { retryable: true } });
  });

  test('does not end because the clock jumps', async () => {
    let isDown = true;
    const { accept, line, clock, requests } = await servePipeline({
      script: (request) => (isDown ? down() : echo(request)),
    });
    await accept('one');
    clock.advance(365 * 86_400_000);
    await until(() => expect(requests.length).toBeGreaterThan(2));
    isDown = false;
    await line.hears(['re one']);
  });

  test('a turn that a direct one has overtaken is still answered', async () => {
    let isDown = true;
    const { accept, line, send, requests } = await servePipeline({
      script: (request) => (isDown ? down() : echo(request)),
    });
    await accept('one');
    await until(() => expect(requests).toHaveLength(1));
    isDown = false;
    await send('/new other', { from: { channel: 'sms', senderId: 'ada' } });
    await line.hears(['re one']);
  });
});

describe('dead letters', () => {
  test('a lasting outage ends a message with its reason, and a retry answers it without storing it twice', async () => {
    let isDown = true;
    const script = (request) => (isDown ? down() : echo(request));
    const { accept, line, call, entries, context, requests } = await servePipeline({
      script,
      inbox: { retryFor: '100ms' },
    });
    expect(await (await accept('one')).result).toMatchObject({ status: 'failed' });
    await line.hears([expect.stringContaining('could not answer')]);
    const { items, dead } = await call('inbox.list', { dead: true });
    expect([dead, items]).toMatchObject([
      1,
      [{ kind: 'message', text: 'one', sessionKey: ADA, error: 'The model is away.' }],
    ]);
    expect((await entries(ADA)).flatMap((entry) => failureOf(entry) ?? [])).toMatchObject([
      { message: 'The model is away.' },
    ]);

    isDown = false;
    await call('inbox.retry', { all: true });
    await line.hears([expect.anything(), 're one']);
    expect((await context(ADA)).map(textOf)).toEqual(['one', 're one']);
    expect(promptText(requests.at(-1))).not.toContain('away');
  });

  test('a failure that will not pass holds up nothing, and a dropped letter stays a known id', async () => {
    const script = [() => Promise.reject(new ModelError('auth', 'Bad key.')), echo];
    const { accept, line, call } = await servePipeline({ script });
    for (const text of ['one', 'two']) await accept(text);
    await line.hears([expect.stringContaining('could not answer'), 're two']);
    const [{ id }] = (await call('inbox.list', { dead: true })).items;
    await call('inbox.drop', { id: id.slice(0, 8) });
    expect([(await call('inbox.list')).dead, (await accept('one')).status]).toEqual([0, 'done']);
  });

  test('a message that a tap refuses is kept, and its sender is told', async () => {
    const faulty = plugin('faulty', (api) => api.on('openSession', () => Promise.reject(new Error('boom'))));
    const { accept, line, call } = await servePipeline({ extra: [faulty] });
    await (await accept('one')).result;
    await line.hears([expect.stringContaining('could not answer')]);
    expect((await call('inbox.list', { dead: true })).items).toMatchObject([
      { text: 'one', error: expect.stringContaining('boom') },
    ]);
  });

  test('a binding to an unknown agent costs one dead letter, which a corrected config can answer', async () => {
    const [bot, storage] = [await botApi({ rateLimits: false }), memoryStorage()];
    const config = (agentId) => ({
      ...telegramConfig(bot),
      agents: { list: [{ id: 'main' }] },
      bindings: [{ agentId, match: { channel: 'telegram', peer: { kind: 'direct', id: '111' } } }],
    });
    const first = await servePipeline({ storage, config: config('ghost') });
    bot.receive({ from: 111, text: 'one' });
    bot.receive({ from: 222, text: 'two' });
    const heard = (chat) => bot.sent.filter((sent) => sent.chat === chat).map(({ text }) => text);
    await until(() =>
      expect([heard(111), heard(222), bot.unconfirmed()]).toEqual([
        [expect.stringContaining('could not')],
        ['re two'],
        0,
      ]),
    );
    await first.drained();
    expect((await first.call('inbox.list')).items).toMatchObject([
      { state: 'dead', error: expect.stringContaining('"ghost"') },
    ]);
    await first.kernel.close();

    await (await servePipeline({ storage, config: config('main') })).call('inbox.retry', { all: true });
    await until(() => expect(heard(111).at(-1)).toBe('re one'));
  });
});

describe('a stored reply', () => {
  test('outlasts Telegram’s 502s, and no piece of it is repeated', async () => {
    const bot = await botApi({ rateLimits: false });
    const answers = ['a'.repeat(4096) + 'b'.repeat(10), 'next'];
    const { kernel, drained } = await servePipeline({ script: answers, config: telegramConfig(bot) });
    const channel = kernel.registered('channels').get('telegram');
    const { deliver } = channel;
    let isBroken = false;
    channel.deliver = async (delivery) => {
      await deliver(delivery);
      if (delivery.piece !== 0 || isBroken) return;
      isBroken = true;
      for (let count = 0; count < 4; count++) bot.failNext('sendMessage', { code: 502, description: 'Bad Gateway' });
    };
    for (const text of ['one', 'two']) bot.receive({ from: 111, text });
    await until(() => expect(bot.sent).toHaveLength(3));
    await drained();
    expect(bot.sent.map(({ text }) => text)).toEqual(['a'.repeat(4096), 'b'.repeat(10), 'next']);
  });

  test.each([
    ['the channel is down', (line) => (line.before = () => Promise.reject(new Error('502')))],
    [
      'its own record cannot be written',
      (_, queue) => {
        const add = queue.add.bind(queue);
        queue.add = (item, how) => (item.kind === 'reply' ? Promise.reject(new Error('ENOSPC')) : add(item, how));
      },
    ],
  ])('is sent after a restart, though %s until the process ends', async (_, sabotage) => {
    const [line, stateDir] = [phone(), tempDir()];
    const first = await servePipeline({ line, stateDir, storage: null });
    sabotage(line, first.kernel.use('queue'));
    await first.accept('one');
    await until(async () => expect(await first.context(ADA)).toHaveLength(2));
    await first.kernel.close({ cancel: true });

    line.before = () => {};
    const second = await servePipeline({ line, stateDir, storage: null });
    await second.drained();
    expect([line.texts(), second.requests]).toEqual([['re one'], []]);
  });

  test('that can never be sent is a dead letter, and the model is told', async () => {
    const { accept, line, call, requests, drained } = await servePipeline();
    line.before = () => Promise.reject(new ThreadkeepError('BLOCKED', 'Blocked by the user.'));
    await (await accept('one')).result;
    await drained();
    expect((await call('inbox.list')).items).toMatchObject([
      { kind: 'reply', state: 'dead', error: 'Blocked by the user.' },
    ]);
    line.before = () => {};
    await accept('two');
    await line.hears(['re two']);
    expect(promptText(requests[1])).toMatch(/None of your reply "re one" could be delivered/);
  });

  test('a slow notice of the daily reset holds up neither an accepted nor a direct turn', async () => {
    const { accept, line, clock, context, kernel } = await servePipeline();
    await (await accept('one')).result;
    const slow = gate();
    line.before = () => slow.opened;
    clock.advance(86_400_000);
    await (await accept('two')).result;
    clock.advance(86_400_000);
    void kernel.handle({ text: 'three', from: { channel: 'sms', senderId: 'ada' } });
    await until(async () => expect((await context(ADA)).map(textOf)).toEqual(['three', 're three']));
    slow.open();
    await until(() => expect(line.texts()).toEqual(expect.arrayContaining(['re two', 're three'])));
  });

  test('no draft passes an earlier reply', async () => {
    const kinds = [];
    const held = gate();
    const line = phone({
      deliver: async ({ kind, text }) => void (kind === 'reply' && (await held.opened), kinds.push(`${kind} ${text}`)),
    });
    const { accept, drained } = await servePipeline({ line });
    for (const text of ['one', 'two']) await (await accept(text)).result;
    held.open();
    await drained();
    expect(kinds).toEqual(['draft re one', 'reply re one', 'reply re two']);
  });

  test('a reply that has waited behind a draft is not sent once this gateway no longer holds it', async () => {
    const kinds = [];
    const held = gate();
    const line = phone({
      deliver: async ({ kind, text }) => void (kind === 'draft' && (await held.opened), kinds.push(`${kind} ${text}`)),
    });
    const { accept, kernel, drained } = await servePipeline({ line });
    await (await accept('one')).result;
    const queue = kernel.use('queue');
    const [reply] = await queue.list({ kind: 'reply' });
    await until(async () => expect(await queue.held([reply.id])).toHaveLength(1));
    await queue.drop(reply.id);
    await sleep(300);
    held.open();
    await accept('two');
    await drained();
    expect(kinds.filter((each) => each.startsWith('reply'))).toEqual(['reply re two']);
  });
});

describe('commands that pass the queue', () => {
  test.each([
    ['hangs', never],
    ['is down', down],
  ])('/status and /stop are answered while the model %s', async (_, script) => {
    const { accept, line, requests, context, drained } = await servePipeline({
      script: (request) => (promptText(request).includes('later') ? 'back' : script()),
    });
    for (const text of ['one', 'two']) await accept(text);
    await until(() => expect(requests.length).toBeGreaterThan(0));
    await accept('/status');
    await line.hears([expect.stringContaining(`Session: ${ADA}`)]);
    await accept('/stop');
    await accept('later');
    await drained();
    expect(line.texts().slice(1).sort()).toEqual(['Stopped.', 'back']);
    expect((await context(ADA)).map(textOf)).toEqual(['one', 'two', 'later', 'back']);
  });

  test('a direct /stop reaches accepted messages', async () => {
    const { accept, send, requests } = await servePipeline({ script: down });
    const receipts = [await accept('one'), await accept('two')];
    await until(() => expect(requests.length).toBeGreaterThan(0));
    expect((await send('/stop', { sessionKey: ADA })).replies).toEqual(['Stopped.']);
    expect(await Promise.all(receipts.map(({ result }) => result))).toMatchObject([
      { status: 'aborted' },
      { status: 'aborted' },
    ]);
  });

  test('messages do not wait for /compact', async () => {
    const summary = gate();
    const slow = plugin('slow', (api) =>
      api.registerCompactionProvider({ id: 'slow', label: 'Slow', summarize: () => summary.opened }),
    );
    const config = { agents: { defaults: { compaction: { provider: 'slow' } } } };
    const { accept, line } = await servePipeline({ extra: [slow], config });
    const long = words(300);
    for (const text of [long, '/compact', 'two']) await accept(text);
    await line.hears([`re ${long}`, 're two']);
    summary.open('Ada gave some background.');
    await line.hears([`re ${long}`, 're two', expect.stringContaining('Compacted')]);
  });
});
