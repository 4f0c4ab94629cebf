import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ModelError } from '@threadkeep/sdk';
import { memoryStorage } from '@threadkeep/testkit';
import { describe, expect, test, vi } from 'vitest';
import { configFor, json, modelServer, run, stateWith } from '../support/cli.js';
import { boot, compactionConfig, gate, MAIN, until, words } from '../support/kernel.js';

const USED = { input: 100, cacheRead: 900, cacheWrite: 10, output: 20 };
const priced = () => ({ text: 'ok', usage: { ...USED, cost: { total: 0.25 } } });
const usageOf = async (app, key = MAIN) => (await app.call('sessions.costs', { key })).sessions[0];
const report = (app, usage = USED, purpose = 'turn') =>
  app.kernel.emit({ type: 'modelCalled', sessionKey: MAIN, purpose, model: 'a/b', usage });
const logsOf = async ({ kernel }) =>
  (await kernel.use('records').names()).logs.filter((name) => name.startsWith('usage/'));

describe('accounting', () => {
  test('counts turns, summaries and flushes across a reset and a restart', async () => {
    const config = compactionConfig({ qualityGuard: { enabled: false } });
    const first = await boot({ script: priced, storage: null, without: [], config });
    for (const text of [words(3000), words(3000), '/compact', 'more', '/new']) await first.say(text);
    await first.kernel.close();

    const second = await boot({ script: priced, storage: null, without: [], stateDir: first.stateDir });
    await second.say('again');
    const calls = first.requests.length + second.requests.length;
    const { total, byPurpose, byModel } = await usageOf(second);
    expect(total).toMatchObject({ calls, input: 100 * calls, cacheRead: 900 * calls, cost: calls / 4 });
    expect(Object.keys(byPurpose).sort()).toEqual(['flush', 'summary', 'turn']);
    expect(byModel).toEqual({ 'scripted/model': total });
  });

  test('an unknown price is never $0, and a failed call that was billed counts', async () => {
    const refusal = () => Promise.reject(new ModelError('refused', 'No.', { usage: USED }));
    const app = await boot({ script: [{ text: 'ok', usage: USED }, priced, 'no counts', refusal] });
    await app.say('one');
    expect((await usageOf(app)).total).toMatchObject({ cost: null, unpricedCalls: 1 });
    expect((await app.say('/usage')).replies[0]).toMatch(/1,010 tokens in \(900 from cache\), 20 out, unpriced/);
    for (const text of ['two', 'three', 'four']) await app.say(text);
    report(app, { input: NaN, output: -1 });
    const [answer] = (await app.say('/usage cost')).replies;
    expect(answer).toMatch(
      /5 calls, 3,030 tokens in .*\$0\.2500 \+ 4 calls unpriced[\s\S]*no token counts for 2 calls/,
    );
  });

  test('/usage shows only its own session, answers during a turn, and explains OpenClaw’s arguments', async () => {
    const slow = gate();
    const app = await boot({ script: [priced, () => slow.opened] });
    await app.say('mine');
    const from = { channel: 'sms', senderId: 'ada' };
    expect((await app.say(`/usage ${MAIN}`, { from })).replies).toEqual([expect.stringContaining('no model calls')]);
    const turn = app.send('slow');
    await until(() => expect(app.requests).toHaveLength(2));
    expect((await app.send('/usage full')).replies[0]).toMatch(/1 call,[\s\S]*Replies never carry usage/);
    expect((await app.send('/usage off')).replies[0]).toMatch(/nothing to turn off/);
    slow.open('ok');
    await turn;
  });

  test('a turn writes no usage, and a write that fails after it took effect counts once', async () => {
    const app = await boot({ script: priced });
    await app.send('one');
    expect(await logsOf(app)).toEqual([]);
    const records = app.kernel.use('records');
    const append = records.appendLog.bind(records);
    vi.spyOn(records, 'appendLog')
      .mockRejectedValueOnce(new Error('full'))
      .mockImplementationOnce((...args) => append(...args).then(() => Promise.reject(new Error('lost'))));
    for (const calls of [1, 2, 3]) {
      expect((await usageOf(app)).total.calls).toBe(calls);
      await app.send('next');
    }
  });

  test('an idle kernel has stored its usage, so the process may exit', async () => {
    const app = await boot({ script: priced });
    await app.send('one');
    await app.kernel.idle();
    expect(await logsOf(app)).toHaveLength(1);
  });

  test('a closed kernel stops trying to store usage, though a failing write was under way', async () => {
    const app = await boot({ script: priced });
    await app.send('one');
    const append = vi.spyOn(app.kernel.use('records'), 'appendLog').mockImplementation(async () => {
      await sleep(1200);
      throw new Error('The storage is away.');
    });
    await app.kernel.close();
    await sleep(1300);
    const tries = append.mock.calls.length;
    await sleep(2300);
    expect(append).toHaveBeenCalledTimes(tries);
  });

  test('the usage of a session that was deleted while the plugin was off goes at the next start', async () => {
    const first = await boot({ script: priced, storage: null });
    const options = { storage: null, stateDir: first.stateDir };
    for (const sessionKey of [MAIN, 'agent:main:gone']) await first.say('one', { sessionKey });
    await first.kernel.close();
    const second = await boot({ ...options, without: ['usage'] });
    await second.call('sessions.delete', { key: 'agent:main:gone' });
    await second.kernel.close();

    const third = await boot({ ...options, without: ['gateway'] });
    await third.kernel.serve();
    await third.kernel.idle();
    expect(await logsOf(third)).toHaveLength(1);
    expect((await usageOf(third)).total.calls).toBe(1);
  });

  test('usage stays while its session may only be missing from a damaged store', async () => {
    const first = await boot({ script: priced, storage: null });
    await first.say('one');
    await first.kernel.close();
    rmSync(join(first.stateDir, 'agents/main/sessions/sessions.json'));
    const second = await boot({ storage: null, stateDir: first.stateDir, without: ['gateway'] });
    await second.kernel.serve();
    await second.kernel.idle();
    expect(await logsOf(second)).toHaveLength(1);
  });

  test('years of calls keep exact totals in a small log, finer towards the present', async () => {
    const app = await boot({ script: priced });
    await app.say('start');
    for (let step = 1; step <= 3000; step++) {
      app.clock.advance(step <= 2800 ? 6 * 3_600_000 : 60_000);
      report(app, USED, step % 10 ? 'turn' : 'summary');
      if (step % 20 === 0) await usageOf(app).then(() => app.kernel.idle());
    }
    const { total, series } = await usageOf(app);
    expect(total).toMatchObject({ calls: 3001, input: 300_100, cost: 0.25 });
    expect(series.length).toBeLessThan(400);
    expect([...new Set(series.map(({ spanMs }) => spanMs / 60_000))]).toEqual([43_200, 1440, 60, 1]);
    expect((await app.kernel.use('records').readLog((await logsOf(app))[0])).length).toBeLessThanOrEqual(51);
  });

  test('a merge that stops before its deletions counts nothing twice', async () => {
    const app = await boot({ script: priced });
    await app.say('start');
    const removals = vi.spyOn(app.kernel.use('records'), 'removeFromLog').mockRejectedValueOnce(new Error('crash'));
    for (let calls = 2; calls < 60; calls++) {
      report(app);
      await app.kernel.idle();
      expect((await usageOf(app)).total.calls).toBe(calls);
    }
    expect(removals).toHaveBeenCalledTimes(2);
  });

  test.each(['sessions.erase', 'sessions.delete'])('%s takes it away, a late call included', async (method) => {
    const storage = memoryStorage();
    const app = await boot({ script: priced, storage });
    const { sessionKey: key } = await app.say('hi', { sessionKey: 'other' });
    expect((await app.call('sessions.export', { key })).sessions[0].data.usage).toMatchObject([{ calls: 1 }]);
    await app.say('not stored yet', { sessionKey: key });
    await app.call(method, { key });
    await app.kernel.idle();
    expect(await logsOf(app)).toEqual([]);
    app.kernel.emit({ type: 'modelCalled', sessionKey: key, purpose: 'summary', model: 'a/b', usage: USED });
    await app.kernel.close();
    expect(await logsOf(await boot({ storage }))).toEqual([]);
  });

  test('lists the latest sessions by page, and one-off commands merge their log too', async () => {
    const storage = memoryStorage();
    for (let run = 0; run < 52; run++) {
      const once = await boot({ script: priced, storage });
      await once.say('hi');
      await once.kernel.close();
    }
    const app = await boot({ script: priced, storage });
    expect(await app.kernel.use('records').readLog((await logsOf(app))[0])).toHaveLength(2);
    app.clock.advance(1000);
    await app.say('hi', { sessionKey: 'other' });
    expect(await app.call('sessions.costs', {})).toMatchObject({ totalCount: 2, total: { calls: 53 } });
    expect((await app.call('sessions.costs', { limit: 1, offset: 1 })).sessions).toMatchObject([{ key: MAIN }]);
  });

  test('sessions usage prices what a one-off send used', async () => {
    const server = await modelServer({ respond: () => ({ text: 'ok', usage: { input: 1000, output: 100 } }) });
    const config = configFor(server);
    config.models.providers.double.models[0].cost = { input: 2, output: 10, cacheRead: 0.2, cacheWrite: 2.5 };
    const dir = stateWith(config);
    await json(dir, ['send', 'hi']);
    const [listed, shown, unknown] = [
      await json(dir, ['sessions', 'usage', '--limit', 'all']),
      await run(dir, ['sessions', 'usage', 'main']),
      await run(dir, ['sessions', 'usage', 'nobody']),
    ];
    expect(listed.sessions).toMatchObject([{ key: MAIN, total: { calls: 1, cost: expect.closeTo(0.003, 6) } }]);
    expect(shown.stdout).toMatch(/turn +1 +1,000 +0 +0 +100 +\$0\.0030/);
    expect(unknown).toMatchObject({ code: 1, stderr: expect.stringContaining('There is no session') });
  });
});
