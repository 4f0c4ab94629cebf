import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { manualClock, memoryStorage } from '@threadkeep/testkit';
import { describe, expect, test } from 'vitest';
import { configFor, json, modelServer, run, stateWith } from '../support/cli.js';
import { copyOpenClawState, corpus } from '../support/files.js';
import { boot, MAIN, plugin, promptText, until } from '../support/kernel.js';
import { longTest } from '../support/sweeps.js';

const HOUR = 3_600_000;
const NO_SERVER = ['memory-flush', 'gateway', 'telegram'];
const hourly = {
  name: 'report',
  schedule: { kind: 'every', everyMs: HOUR },
  payload: { kind: 'agentTurn', message: 'Report.' },
};
const sms = (sent) =>
  plugin('sms', (api) =>
    api.registerChannel({
      id: 'sms',
      deliver: ({ kind, text, to }) => void (kind === 'reply' && sent.push([to.senderId, text])),
    }),
  );

describe('cron', () => {
  test('a job fires once for each time, also when two gateways see it or it was missed, and announces where told', async () => {
    const [storage, clock, sent] = [memoryStorage(), manualClock('2027-01-05T12:00:00Z'), []];
    const [app, other] = await Promise.all(
      [1, 2].map(() => boot({ storage, clock, without: NO_SERVER, extra: [sms(sent)] })),
    );
    const { id } = await app.call('cron.add', { ...hourly, delivery: { mode: 'announce', channel: 'sms', to: 'ada' } });
    await Promise.all([app.kernel.serve(), other.kernel.serve()]);
    clock.advance(5.5 * HOUR);
    await until(async () =>
      expect((await app.call('cron.list')).jobs[0].state).toMatchObject({
        lastRunStatus: 'ok',
        nextRunAtMs: clock.now() + HOUR / 2,
      }),
    );
    await Promise.all([app.kernel.close(), other.kernel.close()]);
    expect(sent).toEqual([['ada', 'ok']]);
    expect(await app.kernel.use('records').readLog(`cron/runs/${id}`)).toMatchObject([
      { jobId: id, action: 'finished', status: 'ok', summary: 'ok' },
    ]);
  });

  test('a new run keeps only safe preferences', async () => {
    const { call, kernel, row } = await boot();
    const { id } = await call('cron.add', hourly);
    const { sessionKey } = await call('cron.run', { id, wait: true });
    const safe = {
      thinkingLevel: 'high',
      fastMode: true,
      verboseLevel: 'on',
      label: 'x',
      providerOverride: 'a',
      modelOverride: 'b',
      modelOverrideSource: 'user',
    };
    const unsafe = {
      lastChannel: 'sms',
      groupId: 'g',
      sendPolicy: 'deny',
      queueMode: 'steer',
      elevatedLevel: 'full',
      origin: {},
      acp: {},
      novel: 1,
      authProfileOverride: 'p',
      authProfileOverrideSource: 'auto',
    };
    await kernel.hold(sessionKey, (session) => session.commit({ patch: { ...safe, ...unsafe } }));
    await call('cron.run', { id, wait: true });
    expect(await row(sessionKey)).toMatchObject(safe);
    expect(Object.keys(await row(sessionKey)).filter((field) => field in unsafe)).toEqual([]);
  });

  test.each([
    [undefined, 0],
    [false, 3],
  ])(
    'three runs share nothing, and with sessionRetention %s leave %i transcripts after 25 hours',
    async (sessionRetention, left) => {
      const { call, clock, requests, stateDir, kernel } = await boot({
        storage: null,
        clock: manualClock(Date.now()),
        config: { cron: { sessionRetention } },
      });
      const [{ id }, later] = [await call('cron.add', hourly), await call('cron.add', hourly)];
      const runs = [];
      for (let index = 0; index < 3; index++) runs.push((await call('cron.run', { id, wait: true })).sessionId);
      await kernel.idle();
      expect(new Set(runs).size).toBe(3);
      expect(requests.map(({ messages }) => messages.length)).toEqual([1, 1, 1]);
      clock.advance(25 * HOUR);
      await call('cron.run', { id: later.id, wait: true });
      await kernel.idle();
      expect(
        readdirSync(join(stateDir, 'agents/main/sessions')).filter((name) => runs.includes(name.slice(0, 36))),
      ).toHaveLength(left);
      expect((await call('sessions.list')).count).toBe(left ? 2 : 1);
    },
  );

  test('a run log that passes maxBytes keeps its newest lines', async () => {
    const { call, kernel, stateDir } = await boot({
      storage: null,
      config: { cron: { runLog: { maxBytes: 1500, keepLines: 2 } } },
    });
    const { id } = await call('cron.add', hourly);
    const runIds = [];
    for (let index = 0; index < 4; index++)
      runIds.push((await call('cron.run', { id, wait: true }).finally(() => kernel.idle())).runId);
    const lines = readFileSync(join(stateDir, `cron/runs/${id}.jsonl`), 'utf8')
      .trim()
      .split('\n');
    expect(lines.map((line) => JSON.parse(line).runId)).toEqual(runIds.slice(-2));
  });

  test('a destination that cannot work is refused, and an answer that is not delivered is an error', async () => {
    const down = plugin('down', (api) =>
      api.registerChannel({ id: 'sms', deliver: () => Promise.reject(new Error('no such number')) }),
    );
    const { call } = await boot({ extra: [down] });
    for (const [wrong, reason] of [
      [{ delivery: { mode: 'announce' } }, 'nowhere'],
      [{ delivery: { mode: 'announce', channel: 'smz', to: '1' } }, 'no channel'],
      [{ schedule: { kind: 'at', at: '2020-01-01' } }, 'past'],
    ])
      await expect(call('cron.add', { ...hourly, ...wrong })).rejects.toThrow(reason);
    const { id } = await call('cron.add', { ...hourly, delivery: { mode: 'announce', channel: 'sms', to: '1' } });
    await expect(call('cron.run', { id, wait: true })).rejects.toThrow('not delivered');
    expect((await call('cron.runs', { id })).entries).toMatchObject([
      { status: 'error', error: expect.stringContaining('no such number') },
    ]);
  });

  test('a failed run is logged, and a broken job stops no other', async () => {
    const { call, kernel } = await boot({ script: () => Promise.reject(new Error('no model today')) });
    const { id } = await call('cron.add', hourly);
    await kernel.use('records').updateDocument('cron/jobs', ({ jobs }) => ({
      jobs: [{ ...jobs[0], id: 'bad', schedule: { kind: 'cron', expr: 'soon' } }, ...jobs],
    }));
    await expect(call('cron.run', { id, wait: true })).rejects.toThrow('no model today');
    expect(await call('cron.list')).toMatchObject({
      jobs: [{ id, state: { lastRunStatus: 'error' } }],
      problems: [expect.stringContaining('job "bad"')],
    });
  });

  test.skipIf(!corpus)('OpenClaw’s jobs are listed and run, and its log goes on', async () => {
    const { call } = await boot({ storage: null, stateDir: copyOpenClawState() });
    const { total } = await call('cron.runs', { id: 'Nightly report' });
    expect((await call('cron.run', { id: 'Nightly report', wait: true })).replies).toEqual(['ok']);
    expect((await call('cron.runs', { id: '55faa' })).total).toBe(total + 1);
  });

  longTest('the commands add, list, run and remove a job', async () => {
    const dir = stateWith(configFor(await modelServer()));
    const { id } = await json(dir, [
      'cron',
      'add',
      '--name',
      'daily',
      '--cron',
      '0 9 * * *',
      '--tz',
      'Asia/Ho_Chi_Minh',
      '--message',
      'Report.',
    ]);
    const [listed, ran, wrong] = await Promise.all([
      run(dir, ['cron', 'list']),
      run(dir, ['cron', 'run', 'daily']),
      run(dir, ['cron', 'add', '--message', 'x']),
    ]);
    expect([listed.stdout.includes(id), ran.stdout, wrong.code]).toEqual([true, 'ok\n', 2]);
    expect(await json(dir, ['cron', 'rm', id])).toMatchObject({ removed: true });
  });
});

test('a heartbeat speaks only when it has something to say, and keeps no session fresh', async () => {
  const [sent, answers] = [[], ['hello', 'HEARTBEAT_OK', 'NO_REPLY', 'Your train is late. Else HEARTBEAT_OK']];
  const config = { agents: { defaults: { heartbeat: { every: '20ms', target: 'sms', to: 'ada' } } } };
  const { kernel, say, clock, row, requests } = await boot({
    script: () => answers.shift() ?? 'NO_REPLY',
    config,
    without: NO_SERVER,
    extra: [sms(sent)],
  });
  await say('hi');
  const { lastInteractionAt } = await row(MAIN);
  await kernel.serve();
  await until(() => (clock.advance(20), expect(sent).toEqual([['ada', 'Your train is late. Else HEARTBEAT_OK']])));
  expect(promptText(requests[1])).toContain('HEARTBEAT.md');
  expect(await row(MAIN)).toMatchObject({ lastInteractionAt });
});
