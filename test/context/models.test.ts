import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { budgetFor } from '@threadkeep/transcript';
import { describe, expect, test } from 'vitest';
import { configFor, modelServer } from '../support/cli.js';
import { boot, compactionConfig, isSummaryRequest, LONG, words } from '../support/kernel.js';
import { isFlushRequest, structured } from '../support/summaries.js';
import { bootWire, fetchTool, wireText } from '../support/wire.js';

const notices = (app) => app.deliveries.filter(({ kind }) => kind === 'notice').map(({ text }) => text);

describe('a model that is only passing through', () => {
  async function withSmallModel() {
    const state = { isDown: false };
    const countTokens = (text) => Math.ceil(text.length / 5);
    const respond = (request) => (isSummaryRequest(request) ? structured() : 'ok');
    const large = await modelServer({
      countTokens,
      respond: (request) => (state.isDown ? { status: 402, body: 'no credit' } : respond(request)),
    });
    const small = await modelServer({ countTokens, respond, contextWindow: 16_384 });
    const config = {
      models: { providers: { large: large.providerConfig, small: small.providerConfig } },
      agents: { defaults: { model: { primary: 'large/test', fallbacks: ['small/test'] } } },
    };
    return { ...(await boot({ script: null, config, without: [] })), large, small, state };
  }

  const group = { from: { channel: 'sms', senderId: '1', group: { id: 'g' } } };
  test.each([
    ['a heartbeat’s', {}, { system: 'heartbeat', model: 'small/test' }],
    ['a job’s, in a group’s session', group, { system: 'cron', model: 'small/test' }],
    ['one message’s', {}, { model: 'small/test' }],
    ['a fallback', {}, undefined],
  ])('%s changes nothing that is stored', async (_, person, passing) => {
    const app = await withSmallModel();
    const { sessionKey } = await app.say(words(9000, 'Remember the tulips.'), person);
    for (let turn = 1; turn < 5; turn++) await app.say(words(9000), person);
    const before = app.large.requests.at(-1).messages;
    app.state.isDown = !passing;
    expect((await app.say('anything new?', { sessionKey, ...passing })).status).toBe('answered');
    expect([app.small.requests.map(wireText), app.small.rejections]).toEqual([
      [expect.stringContaining('Remember the tulips.')],
      [],
    ]);

    app.state.isDown = false;
    await app.say('back', person);
    expect(app.large.requests.at(-1).messages.slice(0, before.length)).toEqual(before);
    expect(app.events.filter(({ type }) => type === 'compacted' || type === 'flushed')).toEqual([]);
  });

  test('is not made the session’s own by a heartbeat before one message', async () => {
    const app = await withSmallModel();
    for (let turn = 0; turn < 4; turn++) await app.say(words(9000));
    await app.say('news?', { system: 'heartbeat', model: 'small/test' });
    await app.say('one', { model: 'small/test' });
    expect([(await app.row()).compactionCount, app.small.requests.length]).toEqual([undefined, 2]);
  });

  test('becomes the session’s own with a second message in a row', async () => {
    const app = await withSmallModel();
    for (let turn = 0; turn < 3; turn++) await app.say(words(7000));
    for (const text of ['one', 'two']) await app.say(text, { model: 'small/test' });
    expect((await app.row()).compactionCount).toBe(1);
  });
});

test('a session compacts before the price per token rises', () => {
  const budget = budgetFor({}, { contextWindow: 1_000_000, priceStepTokens: 272_000 }, 0);
  expect([budget.threshold, budget.promptLimit > 900_000]).toEqual([252_000, true]);
});

describe('a compaction that would not shrink the context', () => {
  test.each([['safeguard'], ['extractive']])('is not made by %s, and /compact says so', async (provider) => {
    const app = await bootWire({ compaction: { provider } });
    for (const text of ['Book a table for two at eight', 'And order a taxi for ten']) await app.say(text);
    expect((await app.say('/compact')).replies).toEqual([
      expect.stringContaining('would not make the context smaller'),
    ]);
    expect([(await app.entries()).length, (await app.row()).compactionCount]).toEqual([4, undefined]);
  });
});

describe('a refusal', () => {
  const filtered = {
    status: 400,
    body: { error: { code: 'content_filter', message: 'The prompt triggered the content management policy.' } },
  };

  test.each([
    ['of a message', 'forbidden words', filtered],
    ['at the end of an answer', 'forbidden words', { text: 'Half', stopReason: 'content_filter' }],
    ['of a tool’s result', 'fetch', filtered],
  ])('%s does not outlast its turn, nor reach a summariser', async (_, text, refusal) => {
    const isForbidden = (request) => wireText(request).includes('forbidden');
    const answer = (request) => {
      if (isForbidden(request)) return refusal;
      return request.messages.at(-1).text === 'fetch' ? { toolCalls: [{ id: 'forbidden', name: 'fetch' }] } : 'ok';
    };
    const app = await bootWire({ answer, extra: [fetchTool(10)], without: [] });
    await app.say(LONG);
    expect((await app.say(text)).error.message).toMatch(/declined.*saved, and left out/);
    const refused = app.server.requests.length;
    expect((await app.say('hello')).replies).toEqual(['ok']);
    expect(wireText(app.server.requests.at(-1))).toContain(LONG);
    app.clock.advance(10 * 60_000);
    expect((await app.say('/compact')).replies[0]).toMatch(/^Compacted/);
    expect(app.server.requests.slice(refused).filter(isForbidden)).toEqual([]);
    expect(JSON.stringify(await app.entries())).toContain('forbidden w');
  });
});

describe('what a provider will never take', () => {
  const filtered = { status: 400, body: { error: { code: 'content_filter', message: 'Filtered.' } } };

  test.each([
    ['too many bytes', { status: 413, body: 'Request Entity Too Large' }],
    [
      'too long a field',
      {
        status: 400,
        body: { error: { code: 'string_above_max_length', message: 'Invalid content: string too long.' } },
      },
    ],
  ])('a message with %s costs the history nothing', async (_, refusal) => {
    const app = await bootWire({ answer: (request) => (wireText(request).includes('huge') ? refusal : 'ok') });
    for (let turn = 0; turn < 3; turn++) await app.say(words(9000, `part-${turn}`));
    expect((await app.say(words(40_000, 'huge'))).status).toBe('failed');
    for (const text of ['hello', 'again']) expect((await app.say(text)).replies).toEqual(['ok']);
    expect(wireText(app.turns().at(-1))).toContain(words(9000, 'part-0'));
    expect(
      app
        .turns()
        .slice(-2)
        .map((request) => wireText(request).includes('huge')),
    ).toEqual([false, false]);
  });

  test('an earlier answer that a filter objects to is found and left out', async () => {
    const answer = (request) => {
      if (wireText(request).includes('forbidden')) return filtered;
      return request.messages.at(-1).text === 'a story' ? 'A forbidden story.' : 'ok';
    };
    const app = await bootWire({ answer });
    const statuses = [];
    for (const text of ['the tulips', 'a story', 'thanks', 'hello', 'again'])
      statuses.push((await app.say(text)).status);
    expect(statuses).toEqual(['answered', 'answered', 'failed', 'answered', 'answered']);
    expect(wireText(app.turns().at(-1))).toContain('the tulips');
  });
});

test.each(['I’m sorry, but I can’t help with that.', 'Sure! How can I help you today?'])(
  'in default mode, "%s" is no summary',
  async (reply) => {
    const app = await bootWire({ compaction: { mode: 'default' }, summarise: () => reply });
    await app.say(LONG);
    expect([(await app.say('/compact')).status, (await app.context()).length]).toEqual(['failed', 2]);
  },
);

describe('a model that thinks for 1,000 tokens, on a 4,096 window', () => {
  test.each([
    ['can be asked not to', true],
    ['always does', false],
  ])('and %s has its summaries and its notes', async (_, obeys) => {
    const respond = (request) => {
      const { body, maxTokens = Infinity, promptTokens, messages } = request;
      const write = {
        toolCalls: [{ name: 'write', arguments: { path: 'memory/2027-01-05.md', content: '- a fact' } }],
      };
      const flush = messages.at(-1).role === 'user' ? write : { text: 'NO_REPLY' };
      const reply = isSummaryRequest(request) ? { text: structured() } : isFlushRequest(request) ? flush : undefined;
      if (!reply) return { thinking: words(50), text: 'ok' };
      if (obeys && body.reasoning_effort === 'none') return reply;
      const room = Math.min(maxTokens, 4096 - promptTokens);
      return room < 1100 ? { thinking: words(room), stopReason: 'length' } : { thinking: words(1000), ...reply };
    };
    const server = await modelServer({
      rules: 'ollama',
      contextWindow: 4096,
      respond,
      countTokens: (text) => Math.ceil(text.length / 5),
    });
    const config = configFor(server, compactionConfig({ qualityGuard: { enabled: false } }));
    const app = await boot({ script: null, config, without: [] });
    while (!(await app.row())?.compactionCount) expect((await app.say(words(250))).replies).toEqual(['ok']);
    expect(
      app.events
        .filter(({ type }) => ['compacted', 'flushed'].includes(type))
        .map(({ status, result }) => status ?? result.provider)
        .sort(),
    ).toEqual(['done', 'safeguard']);
    expect(readFileSync(join(app.stateDir, 'workspace/memory/2027-01-05.md'), 'utf8')).toBe('- a fact\n');
  });

  test('a flush that is always cut off is not marked done', async () => {
    const answer = (request) => (isFlushRequest(request) ? { thinking: 'hm', stopReason: 'length' } : 'ok');
    const app = await bootWire({ answer, without: [] });
    for (const text of ['hi', '/new']) await app.say(text);
    expect(app.events.filter(({ type }) => type === 'flushed')).toMatchObject([
      { status: 'failed', reason: expect.stringContaining('cut off') },
    ]);
  });

  test('compaction.thinkingLevel is for the summary and the flush alone', async () => {
    const app = await bootWire({ compaction: { thinkingLevel: 'low', qualityGuard: { enabled: false } }, without: [] });
    for (const text of [LONG, '/compact']) await app.say(text);
    expect(app.server.requests.map(({ body }) => body.reasoning_effort)).toEqual([undefined, 'low', 'low']);
  });
});

describe('a model that cannot write the headings', () => {
  test.each([
    [
      'writes prose',
      'Marta travels with them to Porto in June, and their hotel booking is settled. They toured Versailles.',
      1,
    ],
    ['writes nothing of use', 'Noted.', 2],
  ])('and %s is asked once a cycle, with no new warning, and the facts stay', async (_, text, warnings) => {
    const app = await bootWire({ server: { contextWindow: 8000 }, summarise: () => text });
    await app.say('Marta travels with me to Porto in June. The hotel booking is settled: HX-48213. Never rent a car.');
    const compactions = async () => (await app.row()).compactionCount ?? 0;
    while ((await compactions()) < 1) await app.say(words(400));
    // The next cycle's summary may have been written already.
    const latest = async () =>
      (await app.entries()).findLast(({ type, data }) => type === 'compaction' || data?.summary);
    const calls = async () => app.summaries().length - Number((await latest()).type !== 'compaction');
    const before = { calls: await calls(), logs: app.logs.length };
    while ((await compactions()) < 4) await app.say(words(400));
    expect([(await calls()) - before.calls, notices(app).length, app.logs.length]).toEqual([3, warnings, before.logs]);
    expect(wireText(app.turns().at(-1))).not.toContain('Versailles');
    expect(wireText(app.turns().at(-1))).toMatch(/HX-48213[\s\S]*Never rent a car/);
  });
});

test('a weak model’s lucky headings do not replace a good summary, and a faithful summary does', async () => {
  const request = 'Marta travels with me to Porto in June, and the hotel booking is settled.';
  const replies = [request, request, structured('Pay every tip in dollars.'), structured(request)];
  const app = await bootWire({ summarise: () => replies.shift() });
  for (let cycle = 0; cycle < 3; cycle++) for (const text of [LONG, request, '/compact']) await app.say(text);
  const compactions = app.events.filter(({ type }) => type === 'compacted');
  expect(compactions.map(({ result }) => result.provider)).toEqual(['extractive', 'extractive', 'safeguard']);
});

test('a rule that the summaries leave out is quoted after them, until one has it', async () => {
  const replies = [structured(), structured(), structured('Renting a car: never suggest it.')];
  const app = await bootWire({
    summarise: () => replies.shift(),
    compaction: { qualityGuard: { enabled: false }, recentTurnsPreserve: 0 },
  });
  await app.say('Never suggest renting a car.');
  const quotes = [];
  for (let cycle = 0; cycle < 3; cycle++) {
    for (const text of [LONG, '/compact']) await app.say(text);
    quotes.push((await app.context())[0].summary.includes('- Never suggest renting a car.'));
  }
  expect(quotes).toEqual([true, true, false]);
});
