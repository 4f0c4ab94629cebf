import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { manualClock } from '@threadkeep/testkit';
import { describe, expect, test, vi } from 'vitest';
import { configFor, modelServer } from '../support/cli.js';
import { boot, compactionConfig, gate, isSummaryRequest, LONG, plugin, promptText, words } from '../support/kernel.js';
import { isFlushRequest, structured } from '../support/summaries.js';
import { bootWire } from '../support/wire.js';

const writing = (content, path = 'memory/2027-01-05.md') => ({
  toolCalls: [{ name: 'write', arguments: { path, content } }],
});

/** `flush` answers the first request of each flush. */
async function flushing({ flush = () => 'NO_REPLY', compaction, defaults, session, ...rest } = {}) {
  const order = [];
  const script = (request) => {
    if (isSummaryRequest(request)) return (order.push('summary'), structured());
    if (!isFlushRequest(request)) return 'ok';
    return request.messages.at(-1).role === 'user' ? (order.push('flush'), flush(request)) : 'NO_REPLY';
  };
  const app = await boot({
    script,
    without: [],
    config: { ...compactionConfig({ qualityGuard: { maxRetries: 0 }, ...compaction }, defaults), session },
    ...rest,
  });
  const note = (path = 'memory/2027-01-05.md') => readFileSync(join(app.stateDir, 'workspace', path), 'utf8');
  return { ...app, order, note };
}

describe('the memory flush', () => {
  test('four cycles, each with several turns above the soft threshold, have four flushes', async () => {
    const app = await flushing({ window: 64_000 });
    while (((await app.row())?.compactionCount ?? 0) < 4) await app.say(words(1000));
    // At this pace each summary starts well before the threshold.
    expect(app.order).toEqual(Array(4).fill(['summary', 'flush']).flat());
    expect(await app.row()).toMatchObject({ memoryFlushCompactionCount: 3, memoryFlushAt: app.clock.now() });
    const sizeAtFlush = promptText(app.requests.find(isFlushRequest)).split(' word').length;
    expect(sizeAtFlush).toBeGreaterThan(38_000);
    expect(sizeAtFlush).toBeLessThan(41_500);
  });

  test('a jump over both thresholds flushes the whole history before the provider runs', async () => {
    const mine = plugin('mine', (api) =>
      api.registerCompactionProvider({ id: 'mine', label: '', summarize: () => (app.order.push('provider'), 'Mine.') }),
    );
    const app = await flushing({ compaction: { provider: 'mine' }, extra: [mine], flush: () => writing('- a fact') });
    await app.say(words(168_000, 'start'));
    await app.say(words(15_000, 'jump'));
    expect([app.order, (await app.row()).compactionCount, app.note()]).toEqual([
      ['flush', 'provider'],
      1,
      '- a fact\n',
    ]);
    expect(promptText(app.requests.find(isFlushRequest))).toMatch(/start word[\s\S]*jump word/);
  });

  test('a turn that overflows does not wait for a flush that hangs', async () => {
    const stuck = gate();
    const app = await flushing({ window: 16_000, flush: () => stuck.opened.then(() => 'NO_REPLY') });
    await app.say(words(7000, 'early'));
    expect((await app.send(words(7000))).replies).toEqual(['ok']);
    await vi.waitFor(() => expect(app.order).toContain('flush'));
    stuck.open();
    await app.kernel.idle();
    expect(promptText(app.requests.find(isFlushRequest))).toContain('early');
  });

  test('it only appends, repeats nothing, and writes nowhere else', async () => {
    const replies = [writing('- B'), writing('- A\r\n- B\r\n- C'), writing('- D', 'MEMORY.md')];
    const app = await flushing({ flush: () => replies.shift() });
    mkdirSync(join(app.stateDir, 'workspace/memory'), { recursive: true });
    writeFileSync(join(app.stateDir, 'workspace/memory/2027-01-05.md'), '- A');
    for (const text of Array(3).fill([LONG, '/compact']).flat()) await app.say(text);
    expect([app.note(), replies]).toEqual(['- A\n- B\n- C\n', []]);
    expect(existsSync(join(app.stateDir, 'workspace/MEMORY.md'))).toBe(false);
  });

  test('the prompt and the file use the user’s date', async () => {
    const flush = (request) => writing('- x', /memory\/\S+\.md/.exec(promptText(request))[0]);
    const app = await flushing({
      flush,
      clock: manualClock('2027-05-09T18:30Z'),
      defaults: { userTimezone: 'Asia/Ho_Chi_Minh' },
    });
    for (const text of ['hi', '/new']) await app.say(text);
    expect(app.note('memory/2027-05-10.md')).toBe('- x\n');
  });

  test.each([
    ['chatters', () => 'I have saved everything!'],
    ['fails', () => Promise.reject(new Error('boom'))],
  ])('a flush that %s reaches neither the user nor the history', async (_, flush) => {
    const app = await flushing({ flush, window: 64_000 });
    await app.say(words(41_000, 'Move the dentist to Friday'));
    await app.say('thanks');
    expect(app.order.filter((kind) => kind === 'flush')).toHaveLength(1);
    expect(new Set(app.deliveries.map(({ text }) => text))).toEqual(new Set(['ok']));
    expect(JSON.stringify(await app.entries()) + promptText(app.requests.at(-1))).not.toMatch(
      /saved everything|about to leave/,
    );
  });

  test.each([
    ['/new', 0, '/new'],
    ['the daily reset', 24 * 60, 'morning'],
    ['idle expiry', 61, 'back'],
  ])('%s flushes the old conversation once, and completes though that fails', async (_, minutes, text) => {
    const app = await flushing({
      flush: () => Promise.reject(new Error('boom')),
      session: minutes === 61 ? { reset: { idleMinutes: 60 } } : {},
    });
    const { sessionId } = await app.say(words(30_000, 'old'));
    app.clock.advance(minutes * 60_000);
    expect((await app.say(text)).sessionId).not.toBe(sessionId);
    await app.say('on we go');
    expect(app.order).toEqual(['flush']);
    expect(promptText(app.requests.find(isFlushRequest))).toContain('old word');
  });

  test('each key has its own notes, and sees them after a reset, even when the flush ends late', async () => {
    const late = gate();
    const flush = (request) => late.opened.then(() => writing(`- ${/code \d+/.exec(promptText(request))[0]}`));
    const app = await flushing({ flush });
    const sender = (senderId) => ({ from: { channel: 'sms', senderId } });
    await app.say('code 4471', sender('111'));
    for (const text of ['/new', 'first after the reset']) await app.send(text, sender('111'));
    late.open();
    await app.kernel.idle();
    const seen = async (...args) => (
      await app.say(...args), promptText(app.requests.at(-1)).match(/4471/g)?.length ?? 0
    );
    expect([
      await seen('hi', sender('111')),
      await seen('hi', sender('111')),
      await seen('hi', sender('222')),
      await seen('hi'),
    ]).toEqual([1, 1, 0, 0]);
    expect(readdirSync(join(app.stateDir, 'workspace/memory'))).toEqual([expect.stringMatching(/^sms-direct-111-/)]);
  });

  const external = plugin('cli-runner', (api) => api.provide('runner', { embedded: false, run: async () => {} }), {
    provides: ['runner'],
  });
  test.each([
    ['a read-only workspace', { defaults: { sandbox: { workspaceAccess: 'ro' } } }, /no workspace/],
    ['no workspace', { defaults: { sandbox: { workspaceAccess: 'none' } } }, /no workspace/],
    ['a CLI back end', { without: ['runner'], extra: [external] }, /not embedded/],
  ])('it is skipped for %s, with the reason', async (_, options, reason) => {
    const app = await flushing(options);
    for (const text of [LONG, '/compact']) await app.say(text);
    expect(app.order).toEqual(['summary']);
    expect(app.events).toContainEqual(
      expect.objectContaining({ type: 'flushed', status: 'skipped', reason: expect.stringMatching(reason) }),
    );
  });

  test('its own model and prompts are used, without the session’s fallbacks', async () => {
    const server = await modelServer({
      respond: ({ model }) => (model === 'notes' ? { status: 402, body: 'no credit' } : 'ok'),
    });
    const memoryFlush = { model: 'double/notes', prompt: 'Jot down YYYY-MM-DD.', systemPrompt: 'Be terse.' };
    const config = configFor(
      server,
      compactionConfig({ memoryFlush }, { model: { primary: 'double/test', fallbacks: ['double/spare'] } }),
    );
    const { say } = await boot({ script: null, without: [], config });
    for (const text of ['hi', '/new']) await say(text);
    expect(server.requests.map(({ model }) => model)).toEqual(['test', 'notes']);
    expect([server.requests[1].system.endsWith('Be terse.'), server.requests[1].messages.at(-1).text]).toEqual([
      true,
      'Jot down 2027-01-05.',
    ]);
  });

  test('the default prompts carry the hint, and the request is valid beside signed thinking', async () => {
    const answer = (request) =>
      isFlushRequest(request) && request.messages.at(-1).role === 'user'
        ? writing('- x')
        : { thinking: 'hm', text: 'ok' };
    const app = await bootWire({ server: { api: 'anthropic-messages' }, answer, without: [] });
    for (const text of ['/think low', 'hi', '/new']) await app.say(text);
    const flush = app.server.requests.find(isFlushRequest);
    expect(flush.messages.at(-1).text).toMatch(/reply NO_REPLY\.\n\n.*NO_REPLY/);
    expect([app.server.requests.length, app.server.rejections]).toEqual([3, []]);
  });
});
