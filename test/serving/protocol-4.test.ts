import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { findGateway } from '@threadkeep/gateway';
import { ModelError } from '@threadkeep/sdk';
import { textOf } from '@threadkeep/transcript';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { corpus } from '../support/files.js';
import { openSocket, TOKEN } from '../support/gateway.js';
import { boot, gate, MAIN, promptText } from '../support/kernel.js';

const V4 = { minProtocol: 4, maxProtocol: 4 };

async function serve({ config, ...options } = {}) {
  const app = await boot({ config: { gateway: { port: 0, auth: { token: TOKEN } }, ...config }, ...options });
  await app.kernel.serve();
  const { url } = await findGateway(app.stateDir);
  const open = async (greeting, token = TOKEN) => {
    const client = await openSocket(url, { greeting, token });
    onTestFinished(() => client.socket.terminate());
    return client;
  };
  return { ...app, open, client: await open(V4) };
}

const chatEvents = ({ frames }) => frames.filter(({ event }) => event === 'chat').map(({ payload }) => payload);
const send = (client, message, params, id) => client.chat('main', message, id, params);
const page = (client, params) => client.call('chat.history', { sessionKey: 'main', ...params });
const texts = ({ messages }) => messages.map(textOf);
const idOf = (message) => message['__openclaw'].id;

/** Stores the messages "0", "1" and so on. */
function fill(kernel, count) {
  const append = Array.from({ length: count }, (_, index) => ({
    type: 'message',
    message: { role: 'user', content: [{ type: 'text', text: String(index) }], timestamp: 1 },
  }));
  return kernel.hold(MAIN, (session) => session.commit({ rotate: { previous: 'archive' }, append }));
}

describe('the handshake of protocols 3 and 4', () => {
  test('agrees on the highest shared version, or says which there are', async () => {
    const { open } = await serve();
    const hello = async (minProtocol, maxProtocol, token) => (await open({ minProtocol, maxProtocol }, token)).hello;
    const agreed = await Promise.all([hello(1, 3), hello(3, 4), hello(4, 9)]);
    expect(agreed.map(({ payload }) => payload.protocol)).toEqual([3, 4, 4]);
    expect(Object.keys(agreed[0].payload.policy)).toEqual(['maxPayload', 'maxBufferedBytes', 'tickIntervalMs']);
    expect(agreed[1].payload).toMatchObject({
      features: { capabilities: [] },
      auth: { method: 'token', role: 'operator' },
      policy: { attachments: { maxImageBytes: expect.any(Number) } },
    });
    expect((await hello(5, 6)).error).toEqual({
      code: 'INVALID_REQUEST',
      message: expect.stringContaining('protocol mismatch'),
      details: {
        code: 'PROTOCOL_MISMATCH',
        clientMinProtocol: 5,
        clientMaxProtocol: 6,
        expectedProtocol: 4,
        minimumProbeProtocol: 3,
      },
    });
    expect((await hello(3, 3, 'wrong')).error.details).toEqual({ code: 'UNAUTHORIZED' });
    expect((await hello(4, 4, 'wrong')).error.details).toEqual({ code: 'AUTH_TOKEN_MISMATCH' });
  });

  test('a client that asks only to read can do no more', async () => {
    const { open, requests } = await serve();
    const reader = await open({ ...V4, scopes: ['operator.read'] });
    expect(reader.hello.payload.auth.scopes).toEqual(['operator.read']);
    expect(await reader.call('sessions.list')).toMatchObject({ count: 0 });
    await expect(reader.begin('main', 'hi').accepted).rejects.toThrow('missing scope: operator.write');
    expect(requests).toEqual([]);
    expect((await open({ ...V4, role: 'node' })).hello.error.message).toContain('"operator"');
  });
});

describe('runs in protocol 4', () => {
  test('each client gets one run in its own version', async () => {
    const { client, open } = await serve({ script: [{ chunks: ['Hel', 'lo'] }] });
    const old = await open();
    await send(client, 'hi', {}, 'r');
    await old.call('health');
    expect(chatEvents(client)).toMatchObject([
      { state: 'status', phase: 'preparing_context', runId: 'r', sessionKey: MAIN, agentId: 'main' },
      { state: 'status', phase: 'starting_model' },
      { state: 'delta', deltaText: 'Hel' },
      { state: 'delta', deltaText: 'lo', message: { content: [{ text: 'Hello' }] } },
      { state: 'final', stopReason: 'stop', message: { content: [{ text: 'Hello' }] } },
    ]);
    const shared = { runId: 'r', sessionKey: MAIN, message: expect.any(Object) };
    expect(chatEvents(old)).toEqual([
      { ...shared, seq: 3, state: 'delta' },
      { ...shared, seq: 5, state: 'delta' },
      { ...shared, seq: 7, state: 'final' },
    ]);
    const oldHistory = await page(old);
    expect(Object.keys(oldHistory)).toEqual(['sessionKey', 'sessionId', 'messages', 'thinkingLevel']);
    expect(JSON.stringify([oldHistory, await old.call('sessions.list')])).not.toMatch(/__openclaw|nextOffset|archived/);
  });

  test('text that is taken back is replaced, and a failure has its kind', async () => {
    const { client, kernel } = await serve({
      script: [{ chunks: ['Wait NO_', 'REPLY'] }, () => Promise.reject(new ModelError('refused', 'declined'))],
    });
    await send(client, 'one');
    const shown = chatEvents(client)
      .filter(({ state }) => state === 'delta')
      .reduce((text, { deltaText, replace }) => (replace ? '' : text) + deltaText, '');
    expect(shown).toBe(textOf(chatEvents(client).at(-1).message));
    expect(await send(client, 'two')).toMatchObject({ state: 'error', errorKind: 'refusal' });

    const claimed = { message: { id: 'run:x', text: '' }, sessionKey: MAIN, isRecovered: false };
    const { deliver } = await kernel.call('followMessage', {}, claimed);
    deliver({ kind: 'draft', text: 'From the first model' });
    deliver({ kind: 'reply', text: 'From its fallback' });
    await client.call('health');
    expect(chatEvents(client).at(-1)).toMatchObject({ deltaText: 'From its fallback', replace: true });
  });

  test('agentId chooses the agent of a short key, and must agree with a full one', async () => {
    const { client, requests } = await serve({ config: { agents: { list: [{ id: 'main' }, { id: 'work' }] } } });
    expect(await send(client, 'hi', { agentId: 'work' })).toMatchObject({
      sessionKey: 'agent:work:main',
      agentId: 'work',
    });
    expect(texts(await page(client, { agentId: 'work' }))).toEqual(['hi', 'ok']);
    for (const [method, params] of [
      ['chat.send', { sessionKey: MAIN, message: 'x', idempotencyKey: 'k' }],
      ['chat.history', { sessionKey: MAIN }],
      ['chat.abort', { sessionKey: MAIN }],
      ['sessions.reset', { key: MAIN }],
      ['sessions.messages.subscribe', { key: MAIN }],
    ])
      await expect(client.call(method, { ...params, agentId: 'work' })).rejects.toThrow('not of the agent "work"');
    expect(requests).toHaveLength(1);
  });

  test('suppressCommandInterpretation keeps commands and reset triggers as text, and a reply quotes', async () => {
    const { client, requests } = await serve({ config: { session: { resetTriggers: ['start over'] } } });
    for (const text of ['/new', 'start over', '/stop'])
      await send(client, text, { suppressCommandInterpretation: true });
    const history = await page(client);
    expect(texts(history)).toEqual(['/new', 'ok', 'start over', 'ok', '/stop', 'ok']);
    await send(client, 'that one', { replyToId: idOf(history.messages[2]) });
    expect(promptText(requests.at(-1))).toMatch(/In reply to the user’s message]\nstart over[^]*that one/);
    await expect(send(client, 'x', { replyToId: 'nope' })).rejects.toThrow('replyToId names no message');
  });

  test('a message is taken only into the conversation that its client expects, and its repeat is known', async () => {
    const { client } = await serve();
    const changed = { details: { code: 'SESSION_CHANGED' } };
    await send(client, 'one', { expectedLeafEntryId: null });
    const { sessionId, sessionInfo } = await page(client);
    const expectedLeafEntryId = sessionInfo.activeLeafEntryId;
    const rivals = await Promise.allSettled(['a', 'b'].map((id) => send(client, id, { expectedLeafEntryId }, id)));
    expect(rivals).toMatchObject([{ status: 'fulfilled' }, { reason: { details: { reason: 'active-leaf-changed' } } }]);
    expect(await client.begin('main', 'a', 'a', { expectedLeafEntryId }).accepted).toMatchObject({ status: 'ok' });
    await send(client, 'grown', { expectedLeafEntryId, sessionId });
    await expect(send(client, 'x', { expectedLeafEntryId: 'elsewhere', sessionId })).rejects.toMatchObject(changed);

    await client.call('sessions.reset', { key: 'main', expectedSessionId: sessionId });
    await expect(send(client, 'x', { sessionId })).rejects.toMatchObject(changed);
    expect(texts(await page(client))).toEqual([]);
    expect(texts(await page(client, { sessionId }))).toEqual(['one', 'ok', 'a', 'ok', 'grown', 'ok']);
    await client.chat('other', 'hi');
    for (const [method, params] of [
      ['sessions.reset', { expectedSessionId: sessionId }],
      ['sessions.patch', { expectedSessionId: sessionId, label: 'x' }],
      ['sessions.delete', { expectedSessionId: sessionId }],
      ['sessions.delete', { expectedSessionUpdatedAt: 1, deleteTranscript: true }],
    ])
      await expect(client.call(method, { key: 'other', ...params })).rejects.toMatchObject(changed);
    expect(texts(await page(client, { sessionKey: 'other' }))).toEqual(['hi', 'ok']);
  });

  test('what has no counterpart is dropped if that is harmless, and otherwise refused by name', async () => {
    const { client, requests } = await serve();
    const refused = {
      expectedPermissionMode: 'read-only',
      expectedToolOverrides: { webSearch: false },
      expectedSessionRoutingContract: 'per-sender|main|main',
      toolBindings: {},
      intent: {},
      originatingTo: 'telegram:1',
      deliver: true,
      somethingNew: 1,
    };
    for (const [name, value] of Object.entries(refused))
      await expect(send(client, 'x', { [name]: value })).rejects.toThrow(name);
    expect(requests).toEqual([]);
    const harmless = {
      fastMode: 'auto',
      mentions: [],
      deliver: false,
      expectedPermissionMode: null,
      queueMode: 'steer',
    };
    expect(await send(client, 'hi', harmless)).toMatchObject({ state: 'final' });
  });

  test('waiting messages are shown as pending, and queueMode "interrupt" cancels them', async () => {
    const { client, requests } = await serve({ script: [() => gate().opened, 'ok'] });
    const runs = ['one', 'two'].map((text) => client.begin('main', text, text));
    await runs[1].accepted;
    await vi.waitFor(() => expect(requests).toHaveLength(1), { interval: 5 });
    expect(await page(client)).toMatchObject({
      messages: [{ idempotencyKey: 'one:user' }],
      pendingInputs: { total: 1, items: [{ runId: 'two', state: 'queued' }] },
      sessionInfo: { hasActiveRun: true },
    });
    expect((await client.call('sessions.list', { activeOnly: true })).count).toBe(1);
    expect(await send(client, 'three', { queueMode: 'interrupt' })).toMatchObject({ state: 'final' });
    for (const { ended } of runs) expect(await ended).toMatchObject({ state: 'aborted' });
  });
});

describe('paging in protocol 4', () => {
  test.each([
    [7, { limit: 3 }],
    [40, { maxBytes: 1024 }],
    [1200, { limit: 500 }],
  ])('the pages of %i messages by %j hold each once', async (count, params) => {
    const { client, kernel } = await serve();
    await fill(kernel, count);
    const seen = [];
    for (let offset = 0; offset !== undefined; ) {
      const result = await page(client, { ...params, offset });
      expect(JSON.stringify(result.messages).length).toBeLessThanOrEqual(params.maxBytes ?? Infinity);
      expect([result.hasMore, result.totalMessages ?? count]).toEqual([result.nextOffset !== undefined, count]);
      seen.unshift(...texts(result));
      offset = result.nextOffset;
    }
    expect(seen).toEqual(Array.from({ length: count }, (_, index) => String(index)));
  });

  test('a page can lie around a message, or follow a cursor until a reset', async () => {
    const { client, kernel } = await serve();
    await fill(kernel, 9);
    const { messages, deltaCursor: cursor, totalMessages } = await page(client);
    expect(totalMessages).toBe(9);
    expect(texts(await page(client, { messageId: idOf(messages[4]), limit: 3 }))).toEqual(['3', '4', '5']);
    await client.call('chat.inject', { sessionKey: 'main', message: 'note' });
    const delta = await page(client, { cursor });
    expect([delta.kind, delta.messages.map(({ message }) => textOf(message))]).toEqual(['delta', ['note']]);
    await client.call('sessions.reset', { key: 'main' });
    expect(await page(client, { cursor: delta.deltaCursor })).toEqual({ kind: 'reset' });
    await expect(page(client, { sessionId: 'of-another-key' })).rejects.toThrow('no such conversation');
  });

  test('sessions are listed in pages across agents, and filtered', async () => {
    const { client, clock } = await serve();
    const keys = ['agent:main:a', 'agent:work:b', 'agent:main:cron:c'];
    for (const key of keys.toReversed()) {
      clock.advance(1000);
      await client.call('sessions.create', { key });
    }
    const list = async (params) => {
      const { sessions, nextOffset, totalCount } = await client.call('sessions.list', params);
      return [sessions.map(({ key }) => key), nextOffset, totalCount];
    };
    expect(await list({ limit: 2 })).toEqual([keys.slice(0, 2), 2, 3]);
    expect(await list({ limit: 2, offset: 2 })).toEqual([keys.slice(2), null, 3]);
    expect(await list({ excludeCron: true, offset: 1 })).toEqual([[keys[1]], null, 2]);
    expect(await list({ archived: true })).toEqual([[], null, 0]);
    await expect(list({ ownerId: 'ada' })).rejects.toThrow('ownerId');
    expect(await client.call('sessions.subscribe', { ownerFirst: true })).toMatchObject({
      subscribed: true,
      list: { count: 3 },
    });
  });

  test.skipIf(!corpus)('the recorded requests of OpenClaw 2026.9.6 get answers with the recorded fields', async () => {
    const path = join(corpus, 'openclaw-2026.9.6/protocol-4-frames.jsonl');
    const frames = readFileSync(path, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).frame);
    const [connect, ...calls] = frames.filter(({ type }) => type === 'req');
    const { open, kernel } = await serve();
    const client = await open({ ...connect.params, auth: { token: TOKEN } });
    for (const { id, method, params } of calls) {
      const recorded = frames.find((frame) => frame.type === 'res' && frame.id === id).payload;
      expect(Object.keys(await client.call(method, params))).toEqual(expect.arrayContaining(Object.keys(recorded)));
      await kernel.idle();
    }
    const shapes = (events) => new Set(events.map((payload) => Object.keys(payload).sort().join()));
    expect(shapes(chatEvents(client))).toEqual(shapes(chatEvents({ frames })));
  });
});
