import { textOf, toModelMessage } from '@threadkeep/transcript';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { boot, MAIN, plugin, promptText } from '../support/kernel.js';

const dm = (senderId, rest = {}) => ({ from: { channel: 'telegram', senderId, ...rest } });
const room = (channel, id, type) => ({ from: { channel, senderId: 'someone', group: { id, type } } });

async function keysOf(config, messages) {
  const { kernel } = await boot({ config });
  return Promise.all(messages.map(async (message) => (await kernel.route({ text: 'x', ...message })).key));
}

/** Stores a row as OpenClaw would have: under a lowercased key, with no mark of ours. */
const storeLegacyRow = (kernel, key, patch) =>
  kernel.hold(key, (session) => session.commit({ rotate: { previous: 'archive' }, patch }));

describe('routing', () => {
  test('a binding for a server beats one for its channel, and gives way to one for a group', async () => {
    const bindings = [
      { agentId: 'any', match: { channel: 'discord' } },
      { agentId: 'server', match: { channel: 'discord', guildId: '1' } },
      { agentId: 'room', match: { channel: 'discord', peer: { kind: 'channel', id: '9' } } },
    ];
    const inside = (guildId, id) => dm('7', { channel: 'discord', group: { id }, raw: { guildId } });
    const keys = await keysOf({ bindings }, [inside('2', '8'), inside('1', '8'), inside('1', '9')]);
    expect(keys.map((key) => key.split(':')[1])).toEqual(['any', 'server', 'room']);
  });

  test('bindings choose the agent, the closest fit first', async () => {
    const bindings = [
      { agentId: 'home', match: { channel: 'telegram' } },
      { agentId: 'work', match: { channel: 'telegram', peer: { kind: 'group', id: 7 } } },
      { agentId: 'guild', match: { channel: 'sms', guildId: '1' } },
    ];
    const keys = await keysOf({ bindings }, [dm('7'), dm('1', { group: { id: '7' } }), dm('7', { channel: 'sms' })]);
    expect(keys.map((key) => key.split(':')[1])).toEqual(['home', 'work', 'main']);
  });

  test.each([
    [{}, MAIN],
    [{ agentId: 'My Work!' }, 'agent:my-work-:main'],
    [{ sessionKey: 'MAIN' }, MAIN],
    [{ sessionKey: ' cron:nightly ' }, 'agent:main:cron:nightly'],
    [{ sessionKey: 'agent:work:subagent:1', agentId: 'other' }, 'agent:work:subagent:1'],
    [{ sessionKey: 'acp:7' }, 'agent:main:acp:7'],
    [{ system: 'hook' }, expect.stringMatching(/^agent:main:hook:[0-9a-f-]{36}$/)],
    [room('telegram', '-100'), 'agent:main:telegram:group:-100'],
    [room('discord', '5', 'channel'), 'agent:main:discord:channel:5'],
    [room('matrix', '!a:example.org', 'room'), 'agent:main:matrix:room:!a:example.org'],
    [dm('1', { threadId: '9' }), 'agent:main:telegram:direct:1:thread:1:9'],
  ])('%j has the key %s', async (message, key) => {
    expect(await keysOf({}, [message])).toEqual([key]);
  });

  test('mainKey and the default agent name the main session', async () => {
    const config = { session: { mainKey: 'Home' }, agents: { list: [{ id: 'a' }, { id: 'b', default: true }] } };
    expect(await keysOf(config, [{}, { sessionKey: 'main' }])).toEqual(['agent:b:home', 'agent:b:home']);
  });

  test.each([
    ['main', 'main'],
    ['per-peer', 'direct:1'],
    ['per-channel-peer', 'telegram:direct:1'],
    ['per-account-channel-peer', 'telegram:default:direct:1'],
  ])('dmScope %s', async (dmScope, key) => {
    expect(await keysOf({ session: { dmScope } }, [dm('1')])).toEqual([`agent:main:${key}`]);
  });

  test('identity links join channels, and a stranger cannot take a linked name', async () => {
    const session = { dmScope: 'per-peer', identityLinks: { alice: ['telegram:1', 'discord:2'] } };
    const keys = await keysOf({ session }, [
      dm('1'),
      dm('2', { channel: 'discord' }),
      dm('2'),
      dm('alice'),
      dm('discord:2'),
    ]);
    expect(keys.slice(0, 2)).toEqual(['agent:main:direct:alice', 'agent:main:direct:alice']);
    expect(new Set(keys).size).toBe(4);
  });

  test('only the owner reaches the main session', async () => {
    const config = { commands: { ownerAllowFrom: ['telegram:1'] } };
    const keys = await keysOf(config, [
      dm('1'),
      dm('2'),
      dm('1', { channel: 'irc' }),
      dm('telegram:1', { channel: 'irc' }),
    ]);
    expect(keys.map((key) => key === MAIN)).toEqual([true, false, false, false]);
  });

  test('naming the main session does not let a stranger in, and an agent must exist', async () => {
    const { send } = await boot({ config: { agents: { list: [{ id: 'main' }] } } });
    await expect(send('hi', { ...dm('9'), sessionKey: 'main' })).rejects.toMatchObject({ code: 'NOT_OWNER' });
    for (const agentId of ['typo', '研究'])
      await expect(send('hi', { agentId })).rejects.toMatchObject({ code: 'UNKNOWN_AGENT' });
  });

  test('the model is told who in a group wrote each message', async () => {
    const { say, context } = await boot();
    await say('hi', { from: { channel: 'irc', senderId: '7', senderName: 'Ada', group: { id: 'g' } } });
    expect(textOf(toModelMessage((await context('agent:main:irc:group:g'))[0]))).toMatch(
      /^\[Tue 2027-01-05 12:00 \S+\] \[From \{"name":"Ada","id":"7"\}\]\nhi$/,
    );
  });

  test('one sender’s door code is absent from another’s prompt', async () => {
    const { say, requests } = await boot();
    const [first, second] = [await say('The door code is 4471', dm('111')), await say('What is the code?', dm('222'))];
    expect(first.sessionKey).not.toBe(second.sessionKey);
    expect(promptText(requests[1])).not.toContain('4471');
  });

  test('in a shared session, each answer goes where its message came from', async () => {
    const sent = [];
    const channels = plugin('channels', (api) => {
      for (const id of ['sms', 'webchat', 'pager'])
        api.registerChannel({ id, deliver: ({ kind, to }) => void (kind === 'reply' && sent.push([id, to.senderId])) });
    });
    const { kernel, row } = await boot({ config: { session: { dmScope: 'main' } }, extra: [channels] });
    await kernel.handle({ text: 'hi', from: { channel: 'sms', senderId: '+15550100' } });
    await kernel.handle({ text: 'private', from: { channel: 'webchat', senderId: 'owner' } });
    await kernel.handle({ text: 'from the terminal' });
    await kernel.handle({ text: 'beat', system: 'heartbeat', from: { channel: 'pager', senderId: 'ops' } });
    expect(sent).toEqual([
      ['sms', '+15550100'],
      ['webchat', 'owner'],
      ['pager', 'ops'],
    ]);
    expect((await row()).lastChannel).toBe('webchat');
  });

  test.each([[[0, 1, 2]], [[1, 0, 2]]])(
    'ids that differ in case get their own sessions and round-trip, in order %j',
    async (order) => {
      const places = [
        room('matrix', '!AbC:example.org'),
        room('matrix', '!abc:example.org'),
        room('signal', 'Qk+x/Zg=='),
      ];
      const { say, deliveries } = await boot({ storage: null });
      const ids = [];
      for (const index of [...order, ...order]) {
        const { sessionKey, sessionId } = await say('hi', places[index]);
        expect(sessionKey).toContain(places[index].from.group.id);
        expect(deliveries.at(-1).to).toEqual(places[index].from);
        ids.push(sessionId);
      }
      expect(new Set(ids).size).toBe(3);
    },
  );

  test('a row that OpenClaw lowercased is found by its conversation, and by no other', async () => {
    const { kernel, say } = await boot();
    const key = 'agent:main:slack:channel:c0abc';
    await storeLegacyRow(kernel, key, { lastTo: 'channel:C0ABC' });
    const twins = [
      await say('hi', room('slack', 'c0abc', 'channel')),
      await say('hi', room('slack', 'C0abc', 'channel')),
    ];
    expect((await say('hi', room('slack', 'C0ABC', 'channel'))).sessionKey).toBe(key);
    twins.push(await say('hi', room('slack', 'c0abc', 'channel')));
    expect(twins.map(({ sessionKey }) => sessionKey)).toEqual([`${key}%`, 'agent:main:slack:channel:C0abc', `${key}%`]);

    await storeLegacyRow(kernel, 'agent:main:mixed-case', {});
    expect((await say('hi', { sessionKey: 'Mixed-Case' })).sessionKey).toBe('agent:main:mixed-case');
  });

  test('different conversations never share a key', async () => {
    const { kernel } = await boot({ config: { session: { dmScope: 'per-account-channel-peer' } } });
    const piece = fc.constantFrom(
      'a',
      'A',
      ':',
      'thread',
      'group',
      'direct',
      '%',
      '%74hread',
      '%3a',
      '/',
      '..',
      ' ',
      '\ud800',
      '\ufffd',
    );
    const id = fc
      .array(piece, { minLength: 1, maxLength: 4 })
      .map((pieces) => pieces.join(''))
      .filter((text) => text.trim());
    const optional = fc.option(id, { nil: undefined, freq: 2 });
    const seen = new Map();
    const origins = fc.sample(fc.tuple(fc.constantFrom('a', 'a:a', 'direct', 'cron'), id, id, optional, optional), {
      seed: 4,
      numRuns: 5000,
    });
    for (const [channel, accountId, senderId, groupId, threadId] of origins) {
      const from = { channel, accountId, senderId, threadId, group: groupId && { id: groupId } };
      const conversation = JSON.stringify(
        groupId ? [channel, groupId, threadId] : [channel, accountId, senderId, threadId],
      );
      const { key } = await kernel.route({ text: 'x', from });
      expect(seen.get(key) ?? conversation).toBe(conversation);
      seen.set(key, conversation);
    }
  });

  test.each([
    dm(''),
    dm(7),
    dm('x'.repeat(2000)),
    room('irc', ''),
    { sessionKey: '../../etc' },
    { sessionKey: 'a\nb' },
  ])('refuses bad address %#', async (message) => {
    await expect((await boot()).send('hi', message)).rejects.toMatchObject({ code: 'BAD_MESSAGE' });
  });
});
