import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { findGateway, tokenPath } from '@threadkeep/gateway';
import { textOf } from '@threadkeep/transcript';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { copyOpenClawState, corpus } from '../support/files.js';
import { openSocket, TOKEN } from '../support/gateway.js';
import { boot, compactionConfig, gate, LONG, MAIN, promptText } from '../support/kernel.js';
import { serveGateway } from '../support/served.js';

async function serve({ config, ...options } = {}) {
  const app = await boot({
    config: {
      gateway: { port: 0, auth: { token: TOKEN } },
      ...compactionConfig({ provider: 'extractive' }),
      ...config,
    },
    ...options,
  });
  await app.kernel.serve();
  const { url, token } = await findGateway(app.stateDir);
  const open = async (settings) => {
    const client = await openSocket(url, { token, ...settings });
    onTestFinished(() => client.socket.terminate());
    return client;
  };
  const http = (path, { token: bearer = TOKEN, body, headers } = {}) =>
    fetch(url.replace('ws', 'http') + path, {
      method: body ? 'POST' : 'GET',
      body,
      headers: { authorization: `Bearer ${bearer}`, 'content-type': 'application/json', ...headers },
    });
  return { ...app, url, open, http, client: await open() };
}

describe('chat', () => {
  test('a message is acknowledged, streamed, finished and in the history', async () => {
    const { client } = await serve({ script: [{ chunks: ['Hel', 'lo'] }] });
    expect(client.frames[0].event).toBe('connect.challenge');
    expect(client.hello.payload).toMatchObject({
      type: 'hello-ok',
      protocol: 3,
      features: { methods: expect.arrayContaining(['chat.send', 'sessions.list']) },
    });
    const { accepted, ended } = client.begin('main', 'hi', 'run-1');
    expect(await accepted).toEqual({ runId: 'run-1', status: 'started' });
    expect(await ended).toMatchObject({
      sessionKey: MAIN,
      state: 'final',
      message: { role: 'assistant', content: [{ text: 'Hello' }] },
    });
    expect(
      client.frames.filter(({ payload }) => payload.state === 'delta').map(({ payload }) => textOf(payload.message)),
    ).toEqual(['Hel', 'Hello']);
    expect((await client.call('chat.history', { sessionKey: 'main' })).messages.map(textOf)).toEqual(['hi', 'Hello']);
  });

  test('a repeated idempotency key starts nothing, and a waiting message is acknowledged at once', async () => {
    const held = gate();
    const { client, requests, kernel } = await serve({ script: () => held.opened.then(() => 'ok') });
    const again = () => client.call('chat.send', { sessionKey: 'main', message: 'one', idempotencyKey: 'k' });
    const runs = [client.begin('main', 'one', 'k'), client.begin('main', 'two')];
    expect([(await again()).status, (await runs[1].accepted).status]).toEqual(['in_flight', 'started']);
    held.open();
    await runs[1].ended;
    await kernel.idle();
    expect([(await again()).status, requests.length]).toEqual(['ok', 2]);
  });

  test('a message whose run is aborted while it waits stays in the history', async () => {
    const held = gate();
    const { client, context } = await serve({ script: () => held.opened.then(() => 'ok') });
    const runs = ['first', 'second'].map((text) => client.begin('main', text, text));
    await runs[1].accepted;
    await client.call('chat.abort', { sessionKey: 'main', runId: 'second' });
    held.open();
    expect(await Promise.all(runs.map(({ ended }) => ended))).toMatchObject([{ state: 'final' }, { state: 'aborted' }]);
    expect((await context()).map(textOf)).toEqual(['first', 'ok', 'second']);
  });

  test('a run can be aborted, a failure is an error event, and silence is in no frame', async () => {
    const script = [() => new Promise(() => {}), () => Promise.reject(new Error('boom')), { chunks: ['NO', '_REPLY'] }];
    const { client, requests } = await serve({ script });
    await client.call('sessions.subscribe');
    const { ended } = client.begin('main', 'slow', 'slow-1');
    await vi.waitFor(() => expect(requests).toHaveLength(1), 10_000);
    expect(await client.call('chat.abort', { sessionKey: 'main', runId: 'slow-1' })).toEqual({
      ok: true,
      aborted: true,
      runIds: ['slow-1'],
    });
    expect((await ended).state).toBe('aborted');
    expect(await client.chat('main', 'fail')).toMatchObject({ state: 'error', errorMessage: 'boom' });
    expect(await client.chat('main', 'quiet')).not.toHaveProperty('message');
    await client.call('chat.history', { sessionKey: 'main' });
    expect(client.frames.filter(({ event }) => event === 'session.message')).toHaveLength(3);
    expect(JSON.stringify(client.frames)).not.toContain('"NO');
  });

  test('past the queue limit a message is refused, and other sessions go on', async () => {
    const { client } = await serve({
      script: ({ messages }) => (textOf(messages[0]) === 'stuck' ? new Promise(() => {}) : 'ok'),
    });
    await Promise.all(Array.from({ length: 200 }, () => client.begin('main', 'stuck').accepted));
    await expect(client.begin('main', 'one more').accepted).rejects.toMatchObject({
      code: 'UNAVAILABLE',
      message: expect.stringContaining('Too many'),
    });
    expect((await client.chat('other', 'hi')).state).toBe('final');
  });
});

describe('sessions', () => {
  test('are created, patched, found, compacted, reset and deleted', async () => {
    const { client, row } = await serve();
    const { call } = client;
    const { key, sessionId } = await call('sessions.create', { key: 'plans', label: 'Plans' });
    await client.chat(key, LONG);
    await client.chat(key, 'hi');
    await call('sessions.patch', { key, model: 'other/big', verboseLevel: 'on' });
    await call('sessions.patch', { key, verboseLevel: null });
    expect([(await row(key)).modelOverride, (await row(key)).verboseLevel]).toEqual(['big', undefined]);
    expect([
      await call('sessions.resolve', { label: 'Plans' }),
      await call('sessions.resolve', { sessionId }),
    ]).toMatchObject([{ key }, { key }]);
    expect(await call('sessions.list', { search: 'PLAN', includeLastMessage: true })).toMatchObject({
      count: 1,
      sessions: [{ key, lastMessagePreview: 'ok' }],
    });
    expect(await call('sessions.compact', { key })).toMatchObject({
      compacted: true,
      result: { summary: expect.stringContaining('hi') },
    });
    await expect(call('sessions.compact', { key, maxLines: 2 })).rejects.toThrow(/loses history/);
    expect((await call('sessions.reset', { key })).entry.sessionId).not.toBe(sessionId);
    expect([(await call('sessions.delete', { key })).deleted, await row(key)]).toEqual([true, undefined]);
    await expect(call('sessions.delete', { key: 'main' })).rejects.toThrow(/Cannot delete the main session/);
  });

  test.skipIf(!corpus)(
    'every recorded request of OpenClaw’s client gets an answer with the main keys of OpenClaw’s',
    async () => {
      const folder = join(corpus, 'openclaw-2026.5.7/rpc');
      const { client } = await serve({
        storage: null,
        stateDir: copyOpenClawState(),
        config: { session: { reset: { mode: 'none' } } },
      });
      const [checkpoint] = (await client.call('sessions.compaction.list', { key: 'main' })).checkpoints;
      // That recorded conversation is so short that a summary would only make it longer.
      await client.chat('restore', LONG);
      const absent = ['messageSeq', 'startDate', 'endDate', 'cacheStatus', 'verboseLevel'];
      for (const name of readdirSync(folder).filter((file) => /^(chat|sessions|unknown)/.test(file))) {
        for (const { request, response } of JSON.parse(readFileSync(join(folder, name), 'utf8'))) {
          const { params } = request;
          // Two deliberate differences: lines are never cut off, and the owner can always turn sending back on.
          if (params.maxLines || params.message === '/send inherit') continue;
          const ours = await client.request(
            request.method,
            params.checkpointId ? { key: 'main', checkpointId: checkpoint.checkpointId } : params,
          );
          expect(ours.error?.code, `${name} ${ours.error?.message}`).toBe(response.error?.code);
          const missing = Object.keys(response.payload ?? {}).filter(
            (field) => !(field in ours.payload) && !absent.includes(field),
          );
          expect(missing, name).toEqual([]);
        }
      }
    },
  );
});

describe('HTTP', () => {
  test('webhooks run a turn in a session of their own, or wake the main one', async () => {
    const { http, kernel, requests, row } = await serve({ config: { hooks: { token: 'hooks-only' } } });
    const post = async (path, body, options) => {
      const response = await http(path, { body: JSON.stringify(body), ...options });
      await kernel.idle();
      return { status: response.status, ...(await response.json()) };
    };
    const repeated = { headers: { 'idempotency-key': 'mail-1' }, token: 'hooks-only' };
    const { sessionKey } = await post('/hooks/agent', { message: 'New mail' }, repeated);
    await post('/hooks/agent', { message: 'New mail' }, repeated);
    expect([sessionKey, requests.length, await row()]).toEqual([
      expect.stringMatching(/^agent:main:hook:/),
      1,
      undefined,
    ]);
    expect((await post('/hooks/agent', { message: 'x', sessionKey: 'main' }, { token: 'hooks-only' })).status).toBe(
      400,
    );
    await post('/hooks/wake', { text: 'Disk full', mode: 'next-heartbeat' });
    await post('/hooks/wake', { text: 'Look now' });
    expect(promptText(requests[1])).toMatch(/Disk full[\s\S]*Look now/);
    expect((await http('/metrics', { token: 'hooks-only' })).status).toBe(401);
    const metrics = await (await http('/metrics')).text();
    expect(metrics).toContain('threadkeep_turns_total{status="answered"} 2');
    expect(metrics).toContain('threadkeep_model_calls_total{purpose="turn"} 2');
    expect(metrics).toContain('threadkeep_model_unpriced_calls_total{purpose="turn"} 2');
    expect(metrics).toContain('threadkeep_model_tokens_total{purpose="turn",kind="cacheRead"}');
    expect(metrics).not.toContain('threadkeep_model_cost_dollars_total{');
  });

  test('a shutdown refuses new work, and finishes and reports the turn under way', async () => {
    const held = gate();
    const { client, http, kernel } = await serve({ script: () => held.opened.then(() => 'late') });
    expect((await http('/readyz', { token: '' })).status).toBe(200);
    const { accepted, ended } = client.begin('main', 'hi');
    await accepted;
    const closing = kernel.close();
    await vi.waitFor(async () => expect((await http('/readyz')).status).toBe(503));
    await expect(client.begin('main', 'more').accepted).rejects.toMatchObject({ code: 'UNAVAILABLE' });
    held.open();
    expect(textOf((await ended).message)).toBe('late');
    await closing;
    expect((await client.closed).code).toBe(1001);
  });
});

describe('refusals', () => {
  test('it binds to loopback, with a private token that it makes once', async () => {
    const first = await serve({ config: { gateway: { port: 0 } } });
    const token = readFileSync(tokenPath(first.stateDir), 'utf8');
    expect([first.url, statSync(tokenPath(first.stateDir)).mode & 0o777]).toEqual([
      expect.stringContaining('127.0.0.1'),
      0o600,
    ]);
    await expect(serve({ stateDir: first.stateDir })).rejects.toThrow(/already serves/);
    await first.kernel.close();
    const second = await serve({ config: { gateway: { port: 0 } }, stateDir: first.stateDir });
    expect((await second.open({ token })).hello.ok).toBe(true);
  });

  test('each mistake gets a clear refusal while another client goes on', async () => {
    const { client, open, http, url } = await serve();
    for (const [auth, reason] of [
      [undefined, /token missing/],
      [{ token: 'guess' }, /token mismatch/],
    ]) {
      const stranger = await open({ token: null });
      expect((await stranger.connect(auth)).error.message).toMatch(reason);
      expect(await stranger.closed).toEqual({ code: 1008, reason: expect.stringMatching(reason) });
    }
    expect((await (await open({ token: null })).request('sessions.list')).error.message).toMatch(
      /first request must be connect/,
    );
    await expect(open({ origin: 'https://evil.example' })).rejects.toThrow('403');
    await expect(open({ origin: 'http://evil.example', headers: { host: 'evil.example' } })).rejects.toThrow('403');
    expect((await open({ origin: url.replace('ws', 'http') })).hello.ok).toBe(true);

    const greedy = await open();
    greedy.socket.send('x'.repeat(26_214_401));
    expect((await greedy.closed).code).toBe(1009);

    client.socket.send('{"type":');
    await expect(client.begin('agent:main:../../etc/passwd', 'hi').accepted).rejects.toThrow('"../"');
    expect(client.frames).toContainEqual({
      type: 'res',
      id: null,
      ok: false,
      error: expect.objectContaining({ message: expect.stringContaining('not JSON') }),
    });
    await expect(client.call('sessions.list', { bogus: 1 })).rejects.toMatchObject({
      code: 'INVALID_REQUEST',
      message: expect.stringContaining('bogus'),
    });

    const statuses = [
      { token: 'guess', body: '{}' },
      { body: '{' },
      { body: '{}' },
      { body: '{}', headers: { origin: 'https://evil.example' } },
    ];
    expect(await Promise.all(statuses.map(async (options) => (await http('/hooks/agent', options)).status))).toEqual([
      401, 400, 400, 403,
    ]);
    expect((await client.chat('main', 'still here')).state).toBe('final');
  });
});

test('a subscriber gets a message that another gateway reports late, however much has followed it', async () => {
  const { client, kernel } = await serveGateway();
  const said = (content) => ({ role: 'user', content, timestamp: 0 });
  const [late] = await kernel.engine('main').append([said('late'), ...Array(60).fill(said('later'))]);
  await kernel.idle();
  await client.call('sessions.subscribe');
  kernel.emit({ type: 'relayed', what: 'committed', sessionKey: 'agent:main:main', entryIds: [late.id] });
  await vi.waitFor(
    () => expect(client.frames.flatMap(({ payload }) => payload?.messageId ?? [])).toEqual([late.id]),
    10_000,
  );
});
