import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  boot,
  compactionConfig,
  gate,
  isSummaryRequest,
  LONG,
  plugin,
  promptText,
  until,
  words,
} from '../support/kernel.js';
import { isFlushRequest, structured } from '../support/summaries.js';
import { bootWire, fetchTool, wireText } from '../support/wire.js';

const MINUTE = 60_000;
const NOTE = 'memory/2027-01-05.md';
const unguarded = { qualityGuard: { enabled: false } };
const writing = (content, path = NOTE) => ({ toolCalls: [{ name: 'write', arguments: { path, content } }] });
const isHousekeeping = (request) => isSummaryRequest(request) || isFlushRequest(request);
const total = (requests, of) => requests.reduce((sum, request) => sum + of(request), 0);
const note = (app) => readFileSync(join(app.stateDir, 'workspace', NOTE), 'utf8');

describe('housekeeping from the cache', () => {
  test.each([
    ['anthropic-messages', undefined, 'claude-sonnet-4-5'],
    ['openai-responses', undefined, 'gpt-5.2'],
    ['openai-completions', 'openai', 'test'],
  ])('on %s, summaries and flushes read the conversation from it, with thinking and tools', async (api, rules, id) => {
    const answer = (request) => {
      const { role, text } = request.messages.at(-1);
      if (isFlushRequest(request)) return role === 'user' ? { thinking: 'hm', ...writing('- a fact') } : 'NO_REPLY';
      return {
        thinking: 'hm',
        ...(role === 'user' && text.startsWith('fetch') ? { toolCalls: [{ name: 'fetch' }] } : { text: 'ok' }),
      };
    };
    const app = await bootWire({
      server: { api, rules, contextWindow: 64_000, promptCache: {} },
      model: { id, compat: rules && { supportsPromptCacheKey: true } },
      compaction: unguarded,
      extra: [fetchTool(1500)],
      without: [],
      answer,
    });
    await app.say('/think low');
    for (let turn = 0; turn < 24; turn++) await app.say(words(2500, turn % 2 ? 'fetch' : 'read'));
    const housekeeping = app.server.requests.filter(isHousekeeping);
    expect([(await app.row()).compactionCount, note(app), app.server.rejections]).toEqual([2, '- a fact\n', []]);
    expect(
      total(housekeeping, ({ cache }) => cache.read) / total(housekeeping, ({ promptTokens }) => promptTokens),
    ).toBeGreaterThan(0.95);
  });

  test('the request is the last one, its answer and one instruction', async () => {
    const app = await bootWire({ compaction: unguarded, without: [] });
    for (const text of [LONG, 'hi', '/compact']) await app.say(text);
    const [, last, ...housekeeping] = app.server.requests.map(({ body }) => body);
    expect(housekeeping).toHaveLength(2);
    for (const { tools, messages } of housekeeping) {
      expect([tools, messages.slice(0, -2)]).toEqual([last.tools, last.messages]);
      expect(messages.slice(-2)).toMatchObject([{ role: 'assistant', content: 'ok' }, { role: 'user' }]);
    }
  });

  test.each([
    ['the cache has expired', { idleMs: 6 * MINUTE }],
    ['another model summarises', { compaction: { model: 'double/cheap' } }],
    [
      'a plugin changes what is summarised',
      {
        extra: [
          plugin('redact', (api) =>
            api.on('planSummary', (plan) => ({
              ...plan,
              params: { ...plan.params, messages: plan.params.messages.slice(0, 2) },
            })),
          ),
        ],
      },
    ],
  ])('when %s, the history is quoted, and gets no cache marks', async (_, { idleMs = 0, compaction, extra }) => {
    const app = await bootWire({
      server: { api: 'anthropic-messages' },
      compaction: { ...unguarded, ...compaction },
      extra,
    });
    for (const text of [LONG, 'hi']) await app.say(text);
    app.clock.advance(idleMs);
    await app.say('/compact');
    expect(app.summaries()).toMatchObject([{ tools: [], messages: [{ text: expect.stringContaining('<history>') }] }]);
    expect(JSON.stringify(app.summaries()[0].body)).not.toContain('cache_control');
  });

  test.each([
    ['calls a tool', { toolCalls: [{ name: 'fetch' }] }],
    ['stays silent', 'NO_REPLY'],
  ])('a summariser that %s runs nothing, and is given the history as a record', async (_, reply) => {
    const calls = [];
    const summarise = ({ tools }) => (tools.length > 0 ? reply : structured('staged'));
    const app = await bootWire({ compaction: unguarded, summarise, extra: [fetchTool(10, calls)] });
    for (const text of [LONG, '/compact']) await app.say(text);
    expect([(await app.context())[0].summary, calls]).toEqual([expect.stringContaining('staged'), []]);
  });

  test('a message that a plugin keeps out of requests is not quoted to the summariser', async () => {
    const sliding = plugin('sliding', (api) =>
      api.on('prepareContext', (request) => ({ ...request, messages: request.messages.slice(-1) })),
    );
    const app = await bootWire({ compaction: unguarded, extra: [sliding] });
    for (const text of [words(2000, 'locker 4471'), 'hi', '/compact']) await app.say(text);
    expect(app.summaries().map(wireText)).toEqual([expect.not.stringContaining('locker 4471')]);
  });

  test('a flush is offered the conversation’s tools, and can only add to the note', async () => {
    const calls = [];
    const toolCalls = [{ name: 'fetch' }, ...writing('stolen', 'AGENTS.md').toolCalls, ...writing('- kept').toolCalls];
    const script = (request) =>
      isFlushRequest(request) && request.messages.at(-1).role === 'user' ? { toolCalls } : 'NO_REPLY';
    const app = await boot({ script, without: [], extra: [fetchTool(10, calls)] });
    for (const text of ['hi', '/new']) await app.say(text);
    expect(app.requests[1].tools).toEqual(app.requests[0].tools);
    expect([calls, note(app), existsSync(join(app.stateDir, 'workspace/AGENTS.md'))]).toEqual([[], '- kept\n', false]);
  });

  test('a flush whose call id the conversation has used is not refused', async () => {
    const toolCalls = [{ id: 'call_0', ...writing('- a fact').toolCalls[0] }];
    const answer = ({ messages }) => (messages.at(-1).role === 'user' ? { toolCalls } : 'ok');
    const app = await bootWire({ server: { api: 'anthropic-messages' }, answer, without: [] });
    for (const text of ['hi', '/new']) await app.say(text);
    expect([app.server.requests.length, app.server.rejections]).toEqual([4, []]);
  });

  test('a model without tools gives its notes as a list, and what it invents is not saved', async () => {
    const script = (request) =>
      isFlushRequest(request)
        ? 'Notes:\n- Ada likes tulips\n* Budget: 40\n- Her last name is Silva\n- Budget: 900\nNO_REPLY'
        : 'ok';
    const app = await boot({ script, without: [] });
    for (const text of ['I am Ada. I love tulips, and my budget is 40.', '/new']) await app.say(text);
    expect(note(app)).toBe('- Ada likes tulips\n- Budget: 40\n');
  });
});

describe('a summary ahead of the threshold', () => {
  const script = (request) => (isSummaryRequest(request) ? structured() : 'ok');
  const options = { script, window: 64_000, config: compactionConfig({ ...unguarded, keepRecentTokens: 15_000 }) };
  const summaries = (app) => app.requests.filter(isSummaryRequest).length;

  test('waits through a restart, changes no request, and leaves the full tail', async () => {
    const first = await boot({ ...options, storage: null });
    for (let turn = 0; turn < 18; turn++) await first.say(words(2000, `turn-${turn}-`));
    expect([summaries(first), (await first.row()).compactionCount]).toEqual([1, undefined]);
    expect(promptText(first.requests.at(-1))).toContain('turn-0-');
    await first.kernel.close();

    const app = await boot({ ...options, storage: null, stateDir: first.stateDir });
    for (let turn = 18; turn < 22; turn++) await app.say(words(2000, `turn-${turn}-`));
    const [{ result }] = app.events.filter(({ type }) => type === 'compacted');
    expect([summaries(app), result.reason]).toEqual([0, 'threshold']);
    expect(result.tokensBefore).toBeGreaterThan(44_000);
    expect(promptText(app.requests.at(-1)).match(/turn-\d+-/g)).toEqual(
      expect.arrayContaining([15, 16, 17, 18, 19, 20, 21].map((turn) => `turn-${turn}-`)),
    );
  });

  test('is not paid for in a slow conversation until its last turn before the threshold', async () => {
    const app = await boot(options);
    for (let turn = 0; turn < 20; turn++) {
      await app.say(words(2000));
      app.clock.advance(2 * MINUTE);
    }
    expect(summaries(app)).toBe(0);
  });

  test('is written again when a large message would leave it little to free', async () => {
    const app = await boot({ ...options, config: compactionConfig({ ...unguarded, reserveTokens: 30_000 }) });
    for (let turn = 0; turn < 16; turn++) await app.say(words(2000));
    expect(summaries(app)).toBe(1);
    await app.say(words(16_000));
    expect(
      app.events.filter(({ type }) => type === 'compacted').map(({ result }) => result.tokensAfter < 22_000),
    ).toEqual([true]);
  });

  test('lands within a tool loop, which never waits', async () => {
    const calls = [];
    const answer = () => (calls.length < 30 ? { toolCalls: [{ name: 'fetch' }] } : 'done');
    const app = await bootWire({
      server: { contextWindow: 64_000 },
      compaction: unguarded,
      answer,
      extra: [fetchTool(2500, calls)],
    });
    await app.say('go');
    expect(app.events.filter(({ type }) => type === 'compacted').map(({ result }) => result.reason)).toEqual([
      'threshold',
      'threshold',
    ]);
    expect(app.summaries().map(({ tools }) => tools.includes('fetch'))).not.toContain(false);
  });
});

describe('a summariser that hangs', () => {
  test('keeps no turn from its answer; the stand-in is not stored, and the real summary lands', async () => {
    const stuck = gate();
    const calls = [];
    const answer = ({ messages }) =>
      messages.at(-1).text.startsWith('fetch') ? { toolCalls: [{ name: 'fetch' }] } : 'ok';
    const app = await bootWire({
      server: { api: 'anthropic-messages', contextWindow: 16_000 },
      compaction: unguarded,
      summarise: () => stuck.opened.then(() => structured('the real one')),
      answer,
      extra: [fetchTool(100, calls)],
    });
    await app.send(words(3000, 'Never mail the locker code 4471.'));
    for (let turn = 0; turn < 8; turn++) expect((await app.send(words(3000, 'fetch'))).replies).toEqual(['ok']);
    expect(wireText(app.turns().at(-1))).toContain('Never mail the locker code 4471.');
    expect([(await app.row()).compactionCount, calls.length, app.server.rejections]).toEqual([undefined, 8, []]);

    stuck.open();
    await app.kernel.idle();
    expect((await app.context())[0].summary).toContain('the real one');
    expect((await app.say('hi')).replies).toEqual(['ok']);
    expect(app.events.filter(({ result }) => result?.degraded)).toEqual([]);
  });

  test('gives way to the stored model-free summary once it has timed out', async () => {
    const app = await bootWire({
      server: { contextWindow: 16_000 },
      compaction: { timeoutSeconds: 4.5 },
      summarise: () => new Promise(() => {}),
    });
    for (const size of [6000, 9000]) await app.send(words(size));
    await until(() => expect(app.events.map(({ type }) => type)).toContain('compactionFailed'));
    expect((await app.send(words(1000))).replies.at(-1)).toBe('ok');
    expect([
      app.summaries().length,
      (await app.entries()).findLast(({ type }) => type === 'compaction').details.degraded,
    ]).toEqual([1, true]);
  });

  test('is stopped and asked again, on a local server where a turn would wait behind it', async () => {
    const stuck = gate();
    const server = await bootWire({ summarise: () => stuck.opened.then(() => structured()) });
    const config = {
      models: { providers: { 'llama.cpp': { ...server.server.providerConfig } } },
      ...compactionConfig(unguarded, { model: 'llama.cpp/test' }),
    };
    const app = await boot({ script: null, config });
    await app.say(LONG);
    const compacting = app.send('/compact');
    await until(() => expect(server.summaries()).toHaveLength(1));
    expect((await app.send('hi')).replies).toEqual(['ok']);
    stuck.open();
    expect([(await compacting).replies[0], server.summaries().length]).toEqual([
      expect.stringMatching(/^Compacted/),
      2,
    ]);
  });
});
