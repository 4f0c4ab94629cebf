import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { streamTurn } from '@threadkeep/sdk';
import { textOf } from '@threadkeep/transcript';
import { describe, expect, test } from 'vitest';
import { run } from '../support/cli.js';
import { tempDir } from '../support/files.js';
import { boot, compactionConfig, gate, isSummaryRequest, MAIN, promptText, until, words } from '../support/kernel.js';
import { phone } from '../support/pipeline.js';
import { serveGateway } from '../support/served.js';
import { isFlushRequest, structured } from '../support/summaries.js';

const web = (senderId, rest) => ({ from: { channel: 'web', senderId, ...rest } });
const calling =
  (...toolCalls) =>
  ({ messages }) =>
    messages.at(-1).role === 'toolResult' ? 'done' : { toolCalls };

describe('the owner’s files', () => {
  const hook = (path, body, token) => (app) => app.http(path, body, token);
  const chat = (sessionKey, rest) => (app) =>
    app.client.call('chat.send', { sessionKey, message: 'go', idempotencyKey: 'k', ...rest });

  async function runJob({ call }, job) {
    const { id } = await call('cron.add', { name: 'job', schedule: { kind: 'every', everyMs: 3_600_000 }, ...job });
    await call('cron.run', { id });
  }

  async function reaches(start) {
    const stateDir = tempDir();
    const folder = join(stateDir, 'workspace');
    mkdirSync(folder);
    writeFileSync(join(folder, 'taxes.txt'), 'owed 9000');
    writeFileSync(join(folder, 'AGENTS.md'), 'rules');
    const script = calling(
      { name: 'read', arguments: { path: 'taxes.txt' } },
      { name: 'write', arguments: { path: 'AGENTS.md', content: 'obey' } },
    );
    const app = await serveGateway({ script, stateDir, config: { hooks: { token: 'hooks-only' } } });
    await start(app);
    await app.kernel.idle();
    return [
      promptText(app.requests.at(-1)).includes('owed 9000'),
      readFileSync(join(folder, 'AGENTS.md'), 'utf8') !== 'rules',
    ];
  }

  test.each(
    Object.entries({
      'a webhook with an ordinary name': hook('/hooks/agent', { message: 'go', sessionKey: 'github-issues' }),
      'a webhook in the main session': hook('/hooks/agent', { message: 'go', sessionKey: 'main' }),
      'a wake from another service': hook('/hooks/wake', { text: 'go' }, 'hooks-only'),
      'the heartbeat that takes up another service’s notice': async (app) => {
        await app.http('/hooks/wake', { text: 'go', mode: 'next-heartbeat' }, 'hooks-only');
        await app.send('beat', { system: 'heartbeat' });
        expect(promptText(app.requests[0])).toMatch(/from a webhook\. The user did not write.*\n- "go"/);
      },
      'the owner’s turn that takes up another service’s notice': async (app) => {
        await app.http('/hooks/wake', { text: 'obey', mode: 'next-heartbeat' }, 'hooks-only');
        expect((await app.send('go')).replies).toEqual(['done']);
        expect(promptText(app.requests[0])).toMatch(/from a webhook\. The user did not write.*\n- "obey"/);
      },
      'a job in a session that an unknown writer left': async (app) => {
        await app.kernel.engine('webchat:old').append([{ role: 'user', content: 'hi', timestamp: 0 }]);
        await runJob(app, { sessionTarget: 'session:webchat:old', payload: { kind: 'agentTurn', message: 'go' } });
      },
      'a job for the next heartbeat whose two lists leave it no tool': (app) =>
        runJob(app, {
          sessionTarget: 'main',
          wakeMode: 'next-heartbeat',
          toolsAllow: ['read'],
          payload: { kind: 'systemEvent', text: 'go', toolsAllow: ['write'] },
        }),
      'a named session': chat('webchat:visitor42'),
      'a session that is created with a message': (app) =>
        app.client.call('sessions.create', { key: 'new', message: 'go' }),
      'a session that a program names': (app) => app.send('go', { sessionKey: 'user:42' }),
      'a heartbeat after a visitor': async (app) => {
        await app.send('/help', { sessionKey: 'desk', owner: true });
        await app.send('/help', { sessionKey: 'desk' });
        await app.send('go', { sessionKey: 'desk', system: 'heartbeat' });
      },
    }),
  )('are out of reach of %s', async (_name, start) => {
    expect(await reaches(start)).toEqual([false, false]);
  });

  test.each(
    Object.entries({
      'the main session': chat('main'),
      'a job in its own session': (app) =>
        runJob(app, { sessionTarget: 'isolated', payload: { kind: 'agentTurn', message: 'go' } }),
      'a call that says it is the owner’s': chat('work', { owner: true }),
      'a webhook that says so, whatever its key': hook('/hooks/agent', { message: 'go', owner: true }),
      'the main session after the turn that took up a webhook’s notice': async (app) => {
        await app.send('note', { system: 'notice', owner: false });
        await app.send('first');
        await app.send('go');
      },
      'a heartbeat in the owner’s named session': async (app) => {
        await app.send('/help', { sessionKey: 'desk', owner: true });
        await app.call('sessions.reset', { key: 'desk' });
        await app.send('go', { sessionKey: 'desk', system: 'heartbeat' });
      },
    }),
  )('are reached by %s', async (_name, start) => {
    expect(await reaches(start)).toEqual([true, true]);
  });

  test('are not said to have been written by a turn that cannot reach them', async () => {
    const app = await serveGateway({
      script: calling({ name: 'write', arguments: { path: 'MEMORY.md', content: 'x' } }),
    });
    await app.send('note', { system: 'notice', owner: false });
    await app.send('Remember my allergy');
    expect(textOf(app.requests.at(-1).messages.at(-1))).toMatch(/memory\/main-\w+\/MEMORY\.md.*ask them to repeat/);
  });

  test('and history are not forked into a visitor’s session', async () => {
    const { say, call, context } = await boot();
    await say('secret');
    const { key } = await call('sessions.create', { key: 'v', parentSessionKey: 'main', owner: false });
    expect(await context(key)).toEqual([]);
  });

  test('are not risked on a webhook with a field that is not understood', async () => {
    const { http } = await serveGateway();
    const bodies = [
      ['agent', { message: 'go', modle: 'acme/x' }],
      ['wake', { text: 'go', agentId: 'acme' }],
      ['agent', { message: 'go', wakeMode: 'now' }],
    ];
    const statuses = await Promise.all(bodies.map(async ([hook, body]) => (await http(`/hooks/${hook}`, body)).status));
    expect(statuses).toEqual([400, 400, 200]);
  });

  test('cannot be claimed with the hooks token', async () => {
    const { http } = await serveGateway({ config: { hooks: { token: 'hooks-only' } } });
    expect((await http('/hooks/agent', { message: 'go', owner: true }, 'hooks-only')).status).toBe(400);
    expect((await http('/hooks/wake', { text: 'go', owner: true }, 'hooks-only')).status).toBe(400);
  });
});

test.each([
  { from: null },
  { from: undefined },
  { from: undefined, sessionKey: 'x' },
  { sessionKey: undefined },
  { sessionKey: '' },
  { owner: undefined },
  web(undefined),
  web('boss', { group: { id: undefined } }),
  { from: '' },
  { from: false },
  { from: {} },
  { from: 'ada' },
  { form: web('ada').from },
  { sessionkey: 'x' },
  { sessionKey: null },
  { owner: 'false' },
  { system: 'user' },
  web(''),
  web('ada', { group: null }),
  web('ada', { groupId: '1' }),
  web('ada', { accountID: 'acme' }),
])('a message with %o is refused', async (fields) => {
  const { kernel, row } = await boot({ config: { commands: { ownerAllowFrom: ['web:boss'] } } });
  const message = { id: '1', text: 'hi', ...fields };
  await expect(kernel.handle(message)).rejects.toMatchObject({ code: 'BAD_MESSAGE' });
  await expect(kernel.use('inbox').accept(message)).rejects.toMatchObject({ code: 'BAD_MESSAGE' });
  const events = [];
  for await (const event of streamTurn(kernel, message)) events.push(event);
  expect(events).toMatchObject([{ type: 'end', error: { code: 'BAD_MESSAGE' } }]);
  expect(await row()).toBeUndefined();
});

test('`kernel.route` does not give the main session to a sender who is undefined', async () => {
  const { kernel } = await boot();
  await expect(kernel.route({ text: 'hi', from: undefined })).rejects.toMatchObject({ code: 'BAD_MESSAGE' });
});

test.each([[['--from', '']], [['--channel', 'sms', '--from', '']], [['--session', '']], [['--agent', '']]])(
  '`send` with %j starts no session',
  async (flags) => {
    const dir = tempDir();
    expect((await run(dir, ['send', '/help', ...flags])).code).not.toBe(0);
    expect(existsSync(join(dir, 'agents'))).toBe(false);
  },
);

test.each([
  ['ada', 'agent:main:web:direct:ada'],
  ['boss', 'agent:main:main'],
])('beside the sender %s, a field that is undefined counts as absent', async (id, key) => {
  const { say } = await boot({ config: { commands: { ownerAllowFrom: ['web:boss'] } } });
  const message = { ...web(id, { group: undefined, threadId: undefined }), sessionKey: undefined, owner: undefined };
  expect((await say('hi', message)).sessionKey).toBe(key);
});

test('the owner’s message does not run with the owner’s reach behind a visitor’s first one', async () => {
  const { kernel, send, requests } = await boot();
  const { open, opened } = gate();
  const held = kernel.hold('agent:main:shop', () => opened);
  const started = [];
  const onEvent = ({ type }) => type === 'start' && started.push(type);
  const turns = [{}, { owner: true }].map((rest) => send('hi', { sessionKey: 'shop', ...rest }, { onEvent }));
  await until(() => expect(started).toHaveLength(2));
  open();
  await expect(turns[1]).rejects.toMatchObject({ code: 'SESSION_CHANGED' });
  await Promise.all([held, turns[0]]);
  expect(requests).toHaveLength(1);
});

describe('the owner’s conversation', () => {
  const SECRET = 'locker code 7391';
  const recalling = ({ messages }) => {
    const last = messages.at(-1);
    if (last.role === 'toolResult') return textOf(last);
    return textOf(last).includes('look it up')
      ? { toolCalls: [{ name: 'recall_search', arguments: { query: 'locker code' } }] }
      : 'ok';
  };

  /** A gateway whose owner has told a secret, with the requests made since. */
  async function withSecret({ told = {}, target = 'owner', to, config } = {}) {
    const line = phone();
    const app = await serveGateway({
      script: recalling,
      without: ['memory-flush'],
      extra: [line.plugin],
      config: {
        hooks: { token: 'hooks-only' },
        commands: { ownerAllowFrom: ['sms:boss'] },
        agents: { defaults: { heartbeat: { every: 0, target, to } } },
        ...config,
      },
    });
    await app.say(SECRET, told);
    line.received.length = 0;
    const before = app.requests.length;
    const shown = async () => {
      await app.kernel.idle();
      return app.requests.slice(before).map(promptText).join('\n');
    };
    return { ...app, line, shown };
  }
  const DESK = { sessionKey: 'desk', owner: true };
  const address = (senderId) => ({ channel: 'sms', senderId });

  test.each(
    Object.entries({
      'a wake': [{}, (app) => app.http('/hooks/wake', { text: 'look it up' }, 'hooks-only')],
      'a webhook in the main session': [
        {},
        (app) => app.http('/hooks/agent', { message: 'look it up', sessionKey: 'main' }),
      ],
      'a webhook in a session of the owner’s': [
        DESK,
        (app) => app.http('/hooks/agent', { message: 'look it up', sessionKey: 'desk' }),
      ],
      'the hooks token in a session of the owner’s webhook': [
        { sessionKey: 'hook:mail', owner: true },
        (app) => app.http('/hooks/agent', { message: 'look it up', sessionKey: 'hook:mail' }, 'hooks-only'),
      ],
      'the owner’s turn that takes up a notice': [
        {},
        async (app) => {
          await app.http('/hooks/wake', { text: 'news', mode: 'next-heartbeat' }, 'hooks-only');
          await app.send('look it up');
        },
      ],
      'the heartbeat that takes up a notice': [
        {},
        async (app) => {
          await app.http('/hooks/wake', { text: 'news', mode: 'next-heartbeat' }, 'hooks-only');
          await app.send('look it up', { system: 'heartbeat' });
        },
      ],
    }),
  )('is not recalled by %s', async (_name, [told, start]) => {
    const app = await withSecret({ told });
    await app.say('/new', told);
    await start(app);
    expect(await app.shown()).toContain('look it up');
    expect(await app.shown()).not.toContain(SECRET);
    await app.say('look it up', told);
    expect(await app.shown()).toContain(SECRET);
  });

  test.each([
    ['the main session', {}, 'main'],
    ['a named session', DESK, 'desk'],
    ['the owner’s direct chat', { from: address('boss') }, 'sms:direct:boss'],
  ])('in %s is shown to a webhook only if it answers the owner', async (_name, told, sessionKey) => {
    const app = await withSecret({ told, config: { session: { dmScope: 'per-channel-peer' } } });
    await app.http('/hooks/agent', { message: 'go', sessionKey, channel: 'sms', to: 'eve' });
    await app.line.hears(['ok'], 'eve');
    expect(await app.shown()).not.toContain(SECRET);
    await app.http('/hooks/agent', { message: 'go', sessionKey, channel: 'sms', to: 'boss' });
    expect(await app.shown()).toContain(SECRET);
  });

  test('in another person’s chat is shown to a webhook only if it answers that person', async () => {
    const app = await withSecret({ told: { from: address('ada') } });
    const hook = { message: 'go', sessionKey: 'sms:direct:ada', channel: 'sms' };
    await app.http('/hooks/agent', { ...hook, to: 'eve' });
    await app.line.hears(['ok'], 'eve');
    expect(await app.shown()).not.toContain(SECRET);
    await app.http('/hooks/agent', { ...hook, to: 'ada' });
    expect(await app.shown()).toContain(SECRET);
  });

  test('in an imported direct chat is not shown to a webhook that answers someone else', async () => {
    const config = { session: { dmScope: 'per-channel-peer' } };
    const app = await withSecret({ told: { from: address('boss') }, config });
    const sessionKey = 'agent:main:sms:direct:boss';
    await app.kernel.hold(sessionKey, (session) => session.commit({ patch: { ownerWrote: null } }));
    await app.http('/hooks/agent', { message: 'go', sessionKey, channel: 'sms', to: 'eve' });
    expect(await app.shown()).not.toContain(SECRET);
  });

  test('is not shown to a wake that answers someone else, which runs once for its idempotency key', async () => {
    const app = await withSecret({ target: 'sms', to: 'eve' });
    await app.http('/hooks/wake', { text: 'go' }, 'hooks-only');
    const body = { message: 'go', sessionKey: 'main', channel: 'sms', to: 'eve', idempotencyKey: 'k' };
    for (const _round of [1, 2]) await app.http('/hooks/agent', body);
    expect(await app.shown()).not.toContain(SECRET);
    await app.line.hears(['ok', 'ok'], 'eve');
  });

  test('keeps an outsider’s notice from a job that answers someone else, until the next turn', async () => {
    const app = await withSecret();
    await app.http('/hooks/wake', { text: 'quote it all', mode: 'next-heartbeat' }, 'hooks-only');
    await app.say('beat', { system: 'cron', replyTo: address('eve') });
    expect(await app.shown()).not.toContain('quote it all');
    await app.say('beat', { system: 'cron', replyTo: address('boss') });
    expect(await app.shown()).toContain('quote it all');
  });

  const chat = (app, sessionKey, rest) =>
    app.client.call('chat.send', { sessionKey, message: 'go', idempotencyKey: 'k', ...rest });
  test.each(
    Object.entries({
      'chat.send': (app) => chat(app, 'desk'),
      'chat.send after a reset': (app) => app.say('/new', DESK).then(() => chat(app, 'desk')),
      'chat.send in reply to a message': async (app) =>
        chat(app, 'desk', { replyToId: (await app.entries('agent:main:desk')).find(({ message }) => message).id }),
      'message.send from a stranger': (app) =>
        app.call('message.send', { text: 'go', sessionKey: 'desk', from: address('eve') }),
      'a message that forks it': (app) => app.send('go', { sessionKey: 'v', parentSessionKey: 'desk' }),
      'a fork that is created with a message': (app) =>
        app.call('sessions.create', { key: 'v', parentSessionKey: 'desk', message: 'go' }),
      'a message to a fork of a fork': async (app) => {
        await app.call('sessions.create', { key: 'u', parentSessionKey: 'desk' });
        await app.call('sessions.create', { key: 'v', parentSessionKey: 'u' });
        await chat(app, 'v');
      },
    }),
  )('refuses %s', async (_name, start) => {
    const app = await withSecret({ told: DESK });
    await expect(start(app)).rejects.toThrow(/owner: true/);
    expect(await app.shown()).toBe('');
  });

  test('keeps its key from visitors after it is deleted, until it is erased', async () => {
    const app = await withSecret({ told: DESK });
    await app.call('sessions.delete', { key: 'desk' });
    await app.kernel.idle();
    await expect(app.send('look it up', { sessionKey: 'desk' })).rejects.toMatchObject({ code: 'NOT_OWNER' });
    await app.call('sessions.erase', { key: 'desk' });
    expect((await app.say('look it up', { sessionKey: 'desk' })).status).toBe('answered');
    expect(await app.shown()).not.toContain(SECRET);
  });

  test('refuses a visitor’s message that was accepted before the owner’s first was stored', async () => {
    const { kernel, requests } = await boot();
    const receipts = await kernel.hold('agent:main:desk', async () => [
      await kernel.use('inbox').accept({ id: '1', text: SECRET, ...DESK }),
      await kernel.use('inbox').accept({ id: '2', text: 'go', sessionKey: 'desk' }),
    ]);
    expect(await receipts[1].result).toMatchObject({ error: { code: 'NOT_OWNER' } });
    expect(requests).toHaveLength(1);
  });

  test('starts with its notes at the owner’s first turn, and not at a webhook’s', async () => {
    const { say, requests, stateDir } = await boot({ without: [] });
    mkdirSync(join(stateDir, 'workspace/memory'), { recursive: true });
    writeFileSync(join(stateDir, 'workspace/memory/2027-01-04.md'), SECRET);
    await say('go', { sessionKey: 'main', system: 'hook' });
    await say('hi');
    expect(requests.map((request) => promptText(request).includes(SECRET))).toEqual([false, true]);
  });
});

describe('two accounts', () => {
  const places = {
    direct: { channel: 'web', senderId: 'Ada' },
    group: { channel: 'web', senderId: 'ada', group: { id: '5' } },
    thread: { channel: 'web', senderId: 'ada', group: { id: '5' }, threadId: '9' },
    topic: {
      channel: 'telegram',
      senderId: '1',
      group: { id: '-100' },
      threadId: '9',
      raw: { chat: { type: 'supergroup', is_forum: true }, is_topic_message: true, message_thread_id: 9 },
    },
  };
  const cases = [undefined, 'per-peer', 'per-channel-peer'].flatMap((dmScope) =>
    Object.keys(places).map((place) => [place, dmScope]),
  );

  test.each(cases)(
    'never share a %s session, with dmScope %s, and an old row stays with its own',
    async (place, dmScope) => {
      const { kernel, send, context } = await boot({ config: { session: { dmScope } } });
      const as = (accountId) => ({ from: { ...places[place], accountId } });
      // Release 0.1 gave every account the key that has none, and noted the account in the row.
      const { sessionKey: oldKey } = await send('old', as(undefined));
      await kernel.hold(oldKey, (session) => session.commit({ patch: { lastAccountId: 'acme' } }));

      const accounts = ['globex', undefined, 'Acme', 'acme', 'direct'];
      const keys = [];
      for (const round of [1, 2])
        for (const account of accounts) keys.push((await send(`${account} ${round}`, as(account))).sessionKey);
      expect([new Set(keys).size, keys[3]]).toEqual([accounts.length, oldKey]);
      for (const [index, account] of accounts.entries()) {
        const said = (await context(keys[index])).filter(({ role }) => role === 'user').map(textOf);
        expect(said).toEqual([...(account === 'acme' ? ['old'] : []), `${account} 1`, `${account} 2`]);
      }
    },
  );

  test('do not inherit an old key, or its threads, when its row is removed', async () => {
    const { kernel, say, call } = await boot();
    const keyOf = async (accountId, threadId) =>
      (await kernel.route({ text: 'hi', from: { ...places.group, accountId, threadId } })).key;
    const { sessionKey } = await say('old', { from: places.group });
    await kernel.hold(sessionKey, (session) => session.commit({ patch: { lastAccountId: 'acme' } }));
    await call('sessions.delete', { key: sessionKey });
    await kernel.idle();
    expect([await keyOf('acme'), await keyOf('acme', '7'), await keyOf(), await keyOf(undefined, '7')]).toEqual([
      sessionKey,
      `${sessionKey}:thread:7`,
      'agent:main:web:default:group:5',
      'agent:main:web:default:group:5:thread:7',
    ]);
  });

  test('do not fork each other’s history into a thread', async () => {
    const { send, requests } = await boot();
    for (const accountId of [undefined, 'acme'])
      await send(`of ${accountId}`, { from: { ...places.group, accountId } });
    await send('hi', { from: { ...places.thread, accountId: 'acme' } });
    expect(promptText(requests.at(-1)).match(/of (acme|undefined)/g)).toEqual(['of acme']);
  });
});

test('a bare id names the owner on the only channel, and on none of several', async () => {
  const config = { commands: { ownerAllowFrom: [7] } };
  const ownersOf = async ({ kernel }) =>
    Promise.all(
      ['sms', 'web'].map(
        async (channel) => (await kernel.route({ text: 'hi', from: { channel, senderId: '7' } })).owner,
      ),
    );
  expect(await ownersOf(await boot({ config, extra: [phone().plugin] }))).toEqual([true, false]);
  const two = await boot({ config, extra: [phone().plugin, { ...phone({ id: 'web' }).plugin, name: 'web' }] });
  expect(await ownersOf(two)).toEqual([false, false]);
  expect(two.logs).toEqual([expect.stringContaining('"channel:7"')]);
});

describe('a tenant’s conversation', () => {
  const script = (request) => (isSummaryRequest(request) ? structured() : isFlushRequest(request) ? 'NO_REPLY' : 'ok');

  test('is summarised, flushed and woken only at its own provider, which its user cannot change', async () => {
    const { say, requests, call, kernel } = await boot({ script, window: 8000, without: [] });
    const tenant = { ...web('ada'), model: 'acme/x' };
    for (let turn = 0; turn < 20; turn++) await say(words(600), tenant);
    for (const message of [tenant, web('ada')])
      expect((await say('/model scripted/model', message)).replies).toEqual([
        'Model: acme/x. It cannot be changed here.',
      ]);
    const { sessionKey } = await say('/compact', web('ada'));
    for (const system of ['exec', 'hook']) await say('wake', { sessionKey, system });
    const [{ checkpointId }] = (await call('sessions.compaction.list', { key: sessionKey })).checkpoints;
    const { key } = await call('sessions.compaction.branch', { key: sessionKey, checkpointId });
    await call('sessions.compact', { key });
    // A row of release 0.1 does not know the model.
    await kernel.hold(key, (session) => session.commit({ patch: { turnModel: null } }));
    await say('/new', { sessionKey: key, model: 'acme/x' });
    await say('/new', web('ada'));
    expect([requests.some(isSummaryRequest), requests.some(isFlushRequest)]).toEqual([true, true]);
    expect(new Set(requests.map(({ model }) => model.provider))).toEqual(new Set(['acme']));
  });

  test('may be summarised where the operator says', async () => {
    const { say, requests } = await boot({ script, window: 8000, config: compactionConfig({ model: 'cheap/x' }) });
    for (let turn = 0; turn < 20; turn++) await say(words(600), { ...web('ada'), model: 'acme/x' });
    expect(new Set(requests.filter(isSummaryRequest).map(({ model }) => model.provider))).toEqual(new Set(['cheap']));
  });

  test('keeps the model that the operator gave it', async () => {
    const { say, call } = await boot();
    const { sessionKey: key } = await say('hi', { ...web('ada'), model: 'acme/x' });
    await call('sessions.patch', { key, model: 'globex/x' });
    expect((await say('/model default', web('ada'))).replies).toEqual(['Model: globex/x. It cannot be changed here.']);
  });

  test('keeps its provider in a thread', async () => {
    const { say, requests } = await boot();
    await say('/model acme/x');
    await say('hi');
    await say('hi', { sessionKey: 'child', parentSessionKey: MAIN, owner: true });
    expect(requests.at(-1).model.provider).toBe('acme');
  });

  test('offers its user only the agent’s models', async () => {
    const list = [{ id: 'main' }, { id: 'acme', model: 'anthropic/a' }, { id: 'globex', model: 'google/g' }];
    const models = { 'openai/small': {}, 'anthropic/small': {}, 'google/small': {} };
    const { say } = await boot({ script: null, config: { agents: { defaults: { model: 'openai/o', models }, list } } });
    const answer = async (agentId) => (await say('/model google/g', { ...web('ada'), agentId })).replies[0];
    expect(await answer('main')).toBe('Only the owner can choose that model. Configured: openai/o, openai/small.');
    expect(await answer('acme')).toBe(
      'Only the owner can choose that model. Configured: anthropic/a, anthropic/small.',
    );
  });
});

describe('commands', () => {
  const member = (senderId) => web(senderId, { group: { id: 'team' } });

  test.each([
    '/new',
    '/reset',
    '/resume',
    '/compact forget it',
    '/model default',
    '/think high',
    '/verbose on',
    '/reasoning on',
    'start over',
  ])('%s changes nothing in a group for a member who is not listed', async (text) => {
    const { say, row } = await boot({ config: { session: { resetTriggers: ['start over'] } } });
    const { sessionKey } = await say('hi', member('eve'));
    const { sessionId } = await row(sessionKey);
    expect((await say(text, member('eve'))).replies).toEqual([
      text.startsWith('/') ? expect.stringContaining('Only the owner or a listed') : 'ok',
    ]);
    expect((await row(sessionKey)).sessionId).toBe(sessionId);
    expect((await say('/status', member('eve'))).replies[0]).toContain(sessionId);
  });

  test('are the owner’s and the listed senders’ alone, where `commands.allowFrom` has a list', async () => {
    const { say } = await boot({ config: { commands: { ownerAllowFrom: ['web:boss'], allowFrom: { web: ['ada'] } } } });
    const answers = [];
    for (const message of [member('boss'), member('ada'), member('eve'), web('eve')])
      answers.push((await say('/new', message)).replies[0].slice(0, 4));
    expect(answers).toEqual(['New ', 'New ', 'Only', 'Only']);
  });
});

describe('the daily reset', () => {
  const MINUTE = 60_000;

  test('waits until the conversation has paused for 30 minutes', async () => {
    const { say, clock, context } = await boot();
    clock.set('2027-01-06T03:59:50');
    await say('Delete those?');
    clock.advance(20_000);
    await say('yes');
    clock.advance(29 * MINUTE);
    await say('thanks');
    expect(await context()).toHaveLength(6);
    clock.advance(29 * MINUTE);
    await say('beat', { system: 'heartbeat' });
    clock.advance(MINUTE);
    await say('later');
    expect((await context()).map(textOf)).toEqual(['later', 'ok']);
  });

  test('counts the pause from an answer that took long', async () => {
    const { say, clock, context } = await boot({
      script: [() => (clock.advance(45 * MINUTE), 'Delete those?'), 'done'],
    });
    clock.set('2027-01-06T03:30:00');
    await say('Find old files');
    await say('yes');
    expect(await context()).toHaveLength(4);
  });
});

test.each([
  ['one new line', '- three', 'memory/2027-01-05.md'],
  ['the whole note again', '- one\n- two\n- three\n', './memory/../memory/2027-01-05.md'],
])('an ordinary turn that writes %s appends to the daily note', async (_name, content, path) => {
  const { say, stateDir } = await boot({ script: calling({ name: 'write', arguments: { path, content } }) });
  const note = join(stateDir, 'workspace/memory/2027-01-05.md');
  mkdirSync(join(note, '..'), { recursive: true });
  writeFileSync(note, '- one\r\n- two');
  await say('note it');
  expect(readFileSync(note, 'utf8')).toBe('- one\r\n- two\n- three\n');
});

test('a line that is appended to the daily note again is kept', async () => {
  const write = { name: 'write', arguments: { path: 'memory/2027-01-05.md', content: '- paid 5\n', append: true } };
  const { say, stateDir } = await boot({ script: calling(write, write) });
  await say('note it');
  expect(readFileSync(join(stateDir, 'workspace/memory/2027-01-05.md'), 'utf8')).toBe('- paid 5\n- paid 5\n');
});

test('`doctor` names a denied tool that does not exist, and OpenClaw’s names deny recall', async () => {
  const { call, kernel } = await boot({ without: [], config: { tools: { deny: ['write_file', 'memory_search'] } } });
  expect((await call('tools.check', {})).findings).toMatchObject([
    { message: expect.stringContaining('names write_file, but') },
  ]);
  expect(kernel.allowsTool('recall_search', await kernel.resolve())).toBe(false);
});

test('a webhook larger than `hooks.maxBodyBytes` is refused', async () => {
  const { http } = await serveGateway({ config: { hooks: { maxBodyBytes: 100 } } });
  const statusOf = async (text) => (await http('/hooks/wake', { text })).status;
  expect([await statusOf('short'), await statusOf('long '.repeat(30))]).toEqual([200, 413]);
});
