import { textOf } from '@threadkeep/transcript';
import { describe, expect, test } from 'vitest';
import { until } from '../support/kernel.js';
import { assistant, job, MINUTE } from './support.js';

const NOW = Date.parse('2027-01-05T12:00:00Z');
const DAY = 24 * 60 * MINUTE;
const MONTH_AGO = NOW - 30 * DAY;
const NINE = NOW - 180 * MINUTE;
const ONCE = { kind: 'at', at: new Date(MONTH_AGO).toISOString() };
const DAILY = { kind: 'cron', expr: '0 9 * * *', tz: 'UTC' };

/** A gateway that finds this job, with its state in one of the places where a state can be. */
async function open(place, fields, state, runs = [], later = undefined) {
  const app = await assistant({ storage: null });
  const records = app.kernel.use('records');
  const identity = JSON.stringify({ version: 1, enabled: true, schedule: fields.schedule });
  const stored = { state, ...(place === 'the state file' && { scheduleIdentity: identity }) };
  if (place !== 'the job') await records.updateDocument('cron/jobs-state', () => ({ version: 1, jobs: { j: stored } }));
  for (const run of runs) await records.appendLog('cron/runs/j', run);
  // Jobs are looked at in order, so once the second has run, the first has had its chance.
  const witness = job('witness', { schedule: ONCE, payload: { message: 'Witness.' } });
  await app.saveJobs(job('j', { ...fields, state: place === 'the job' ? state : {} }), witness);
  const listed = async (id) => (await app.call('cron.list')).jobs.find((each) => each.id === id);
  await until(async () => expect(await listed('witness')).toMatchObject({ enabled: false }));
  await app.drained();
  await later?.(app, listed);
  const runCount = app.requests.filter(({ messages }) => textOf(messages.at(-1)).includes('Report.')).length;
  return { runCount, listed: await listed('j') };
}

describe.each(['the job', 'the state file', 'a state file that names no schedule'])('run state in %s', (place) => {
  const ran = { lastRunAtMs: MONTH_AGO + 20, lastStatus: 'ok' };

  test.each([
    ['has succeeded', ran],
    ['has failed', { lastRunAtMs: MONTH_AGO + 20, lastRunStatus: 'error' }],
    ['still names its time as the next', { ...ran, nextRunAtMs: MONTH_AGO }],
    ['was running', { nextRunAtMs: MONTH_AGO, runningAtMs: MONTH_AGO + 20 }],
    ['started a moment early', { ...ran, lastRunAtMs: MONTH_AGO - 3 }],
    ['has succeeded and names a later time', { ...ran, nextRunAtMs: MONTH_AGO + MINUTE }],
    ['has only a status', { lastStatus: 'ok' }],
  ])('a one-off that %s is not run again', async (_, state) => {
    expect(await open(place, { schedule: ONCE }, state)).toMatchObject({ runCount: 0, listed: { enabled: false } });
  });

  test.each([
    ['was missed', { nextRunAtMs: MONTH_AGO }],
    ['last ran for an earlier time', { ...ran, lastRunAtMs: MONTH_AGO - DAY }],
    ['was to be tried again', { ...ran, lastStatus: 'error', nextRunAtMs: MONTH_AGO + MINUTE }],
  ])('a one-off that %s runs once', async (_, state) => {
    expect(await open(place, { schedule: ONCE }, state)).toMatchObject({ runCount: 1 });
  });

  test('a one-off that has only a status runs when its time comes', async () => {
    const schedule = { kind: 'at', at: new Date(NOW + DAY).toISOString() };
    const wait = async ({ clock }, listed) => {
      clock.advance(2 * DAY);
      await until(async () => expect(await listed('j')).toMatchObject({ enabled: false }));
    };
    expect(await open(place, { schedule }, { lastStatus: 'ok' }, [], wait)).toMatchObject({ runCount: 1 });
  });

  test.each([
    ['missed', { nextRunAtMs: NINE, lastRunAtMs: NINE - DAY }, 1],
    ['had started', { nextRunAtMs: NINE, runningAtMs: NINE + 20 }, 0],
  ])('a daily job that %s its last time goes on from there', async (_, state, runCount) => {
    expect(await open(place, { schedule: DAILY }, state)).toMatchObject({
      runCount,
      listed: { state: { nextRunAtMs: NINE + DAY } },
    });
  });

  test('an interval goes on from its last run, and the job is listed with its state', async () => {
    const state = { lastRunAtMs: NOW - MINUTE, nextRunAtMs: NOW - MINUTE + DAY, consecutiveErrors: 2 };
    const schedule = { kind: 'every', everyMs: DAY };
    expect(await open(place, { schedule }, state)).toMatchObject({ runCount: 0, listed: { state } });
  });
});

test('a one-off whose run is only in its log is not run again', async () => {
  const runs = [{ ts: MONTH_AGO + 900, action: 'finished', status: 'ok', runAtMs: MONTH_AGO + 20 }];
  expect(await open('the job', { schedule: ONCE }, {}, runs)).toMatchObject({ runCount: 0 });
});

test('a one-off that has succeeded is removed if it asks for that', async () => {
  const state = { lastRunAtMs: MONTH_AGO, lastStatus: 'ok' };
  expect(await open('the job', { schedule: ONCE, deleteAfterRun: true }, state)).toEqual({ runCount: 0 });
});
