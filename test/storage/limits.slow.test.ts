import { cpSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { manualClock } from '@threadkeep/testkit';
import { describe, expect, test } from 'vitest';
import { seeded } from '../context/simulation/random.js';
import { json, run } from '../support/cli.js';
import { contentsOf, tempDir } from '../support/files.js';
import { boot, MAIN, words } from '../support/kernel.js';

const DAY = 86_400_000;
const SESSIONS = 'agents/main/sessions';
const person = (senderId) => ({ from: { channel: 'sms', senderId } });
const group = (id) => ({ from: { channel: 'sms', senderId: 'a', group: { id } } });

const open = ({ maintenance, cron, ...options }) =>
  boot({ storage: null, config: { session: { maintenance, reset: { mode: 'none' } }, cron }, ...options });

/** A closed state directory in which each message was sent a day after the last, the first of them `daysAgo`. */
async function stateOf(messages, daysAgo) {
  const app = await open({ clock: manualClock(Date.now() - daysAgo * DAY), cron: { sessionRetention: false } });
  for (const { text = words(300), ...message } of messages) {
    await app.say(text, message);
    app.clock.advance(DAY);
  }
  await app.kernel.close();
  return app.stateDir;
}

describe('limits', () => {
  test.each([
    ['highWaterBytes', { maintenance: { maxDiskBytes: '500mb', highWaterBytes: 0 } }],
    ['highWaterBytes', { maintenance: { maxDiskBytes: '500mb', highWaterBytes: 0.8 } }],
    ['highWaterBytes', { maintenance: { maxDiskBytes: '500mb', highWaterBytes: 400 } }],
    ['maxDiskBytes', { maintenance: { maxDiskBytes: 500 } }],
    ['maxEntries', { maintenance: { maxEntries: 0 } }],
    ['pruneAfter: Zero', { maintenance: { pruneAfter: 0 } }],
    ['pruneAfter: Zero', { maintenance: { pruneAfter: '0.1ms' } }],
    ['pruneAfter: Months', { maintenance: { pruneAfter: '6M' } }],
    ['pruneAfter', { maintenance: { pruneAfter: -1 } }],
    ['resetArchiveRetention: Zero', { maintenance: { resetArchiveRetention: '0d' } }],
    ['sessionRetention: Zero', { cron: { sessionRetention: 0 } }],
    ['maxBytes: Zero', { cron: { runLog: { maxBytes: 0 } } }],
    ['keepLines', { cron: { runLog: { keepLines: 0 } } }],
  ])('refuses %s (%#)', async (message, settings) => {
    await expect(open(settings)).rejects.toThrow(message);
  });

  test.each([{ maxEntries: 2 }, { maxDiskBytes: '4kb' }])(
    'under %j, which the groups exceed by themselves, a hook goes and no private chat does',
    async (maintenance) => {
      const stateDir = await stateOf([person('p'), { sessionKey: 'hook:1' }, ...['a', 'b', 'c'].map(group)], 6);
      const { call } = await open({ maintenance, stateDir, clock: manualClock(Date.now()) });
      expect(await call('sessions.cleanup', { enforce: true })).toMatchObject({
        rows: [{ key: 'agent:main:hook:1' }],
        warnings: [expect.stringContaining(Object.keys(maintenance)[0])],
      });
    },
  );

  const TIMES = [0, '0s', -1, '1ms', '6M', 1e30, '99999999d', false, 3, '12h', '10d', '30d'];
  const SIZES = [0, -5, 0.5, 1, 1e30, '999tb', '2kb', '9kb', '14kb', '20kb'];
  const COUNTS = [0, -1, 1.5, 1e30, 1, 3, 6, 1e9];

  test('whatever the limits, a cleanup removes what its dry run named, and nothing else changes', async () => {
    const template = await stateOf(
      [
        {},
        { text: '/new' },
        {},
        person('old'),
        group('g'),
        { ...person('old'), text: '/new' },
        ...['cron:a', 'hook:1', 'subagent:1', 'named'].map((sessionKey) => ({ sessionKey })),
        person('new'),
        { from: { channel: 'sms', senderId: 't', threadId: '1' } },
        { sessionKey: 'cron:b' },
      ],
      13,
    );
    for (const name of ['orphan.jsonl', 'orphan.trajectory.jsonl', 'notes.txt']) {
      writeFileSync(join(template, SESSIONS, name), words(100));
      utimesSync(join(template, SESSIONS, name), new Date(0), new Date(0));
    }
    const rowsIn = (dir) => JSON.parse(readFileSync(join(dir, SESSIONS, 'sessions.json'), 'utf8'));
    const filesIn = (dir) =>
      Object.entries(contentsOf(dir)).filter(([name]) => !/\.threadkeep|sessions\.json$/.test(name));
    const outcomes = { refused: 0, removedRows: 0, keptAllRows: 0 };

    for (let seed = 1; seed <= 80; seed++) {
      const { chance, pick } = seeded(seed);
      const maybe = (values) => (chance(0.3) ? pick(values) : undefined);
      const maintenance = {
        pruneAfter: maybe(TIMES),
        resetArchiveRetention: maybe(TIMES),
        maxEntries: maybe(COUNTS),
        maxDiskBytes: maybe(SIZES),
        highWaterBytes: maybe(SIZES),
      };
      const runLog = chance(0.3) ? { maxBytes: maybe(SIZES), keepLines: maybe(COUNTS) } : undefined;
      const cron = { sessionRetention: chance(0.4) ? false : maybe(TIMES), runLog };
      const what = `seed ${seed}: ${JSON.stringify({ maintenance, cron })}`;
      const stateDir = tempDir();
      cpSync(template, stateDir, { recursive: true, preserveTimestamps: true });
      const [rows, files] = [rowsIn(stateDir), filesIn(stateDir)];

      const app = await open({ maintenance, cron, stateDir, clock: manualClock(Date.now()) }).catch((error) => {
        expect(error.code, what).toBe('CONFIG_INVALID');
      });
      const plan = await app?.call('sessions.cleanup', { enforce: true, dryRun: true });
      expect(filesIn(stateDir), what).toEqual(files);
      await app?.call('sessions.cleanup', { enforce: true });
      await app?.kernel.close();

      const namedKeys = plan?.rows.map(({ key }) => key) ?? [];
      const namedFiles = plan?.files.map(({ name }) => join(SESSIONS, name)) ?? [];
      expect(filesIn(stateDir), what).toEqual(files.filter(([name]) => !namedFiles.includes(name)));
      expect(rowsIn(stateDir), what).toEqual(
        Object.fromEntries(Object.entries(rows).filter(([key]) => !namedKeys.includes(key))),
      );
      expect(
        namedKeys.filter((key) => key === MAIN || /:(group|thread):/.test(key)),
        what,
      ).toEqual([]);
      const owners = new Set([...namedKeys, ...(plan?.files.map(({ key = null }) => key) ?? [])]);
      expect(new Set(plan?.history.map(({ key }) => key)), what).toEqual(owners);
      if (plan) outcomes[namedKeys.length > 0 ? 'removedRows' : 'keptAllRows']++;
      else outcomes.refused++;
    }
    for (const times of Object.values(outcomes)) expect(times).toBeGreaterThan(5);
  });
});

test('the log, doctor and the dry run say whose history goes, and of which days', async () => {
  const now = Date.now();
  const day = (daysAgo) => new Date(now - daysAgo * DAY).toLocaleDateString('sv');
  const stateDir = await stateOf([{}, {}, { text: '/new' }, person('p')], 40);
  const main = `${MAIN} (the main session): its earlier messages from ${day(40)} to ${day(38)}`;
  const theirs = `agent:main:sms:direct:p: the session and its messages on ${day(37)}`;

  const env = { TZ: process.env.TZ };
  const { stdout } = await run(stateDir, ['sessions', 'cleanup', '--dry-run'], { env });
  expect(await json(stateDir, ['sessions', 'cleanup', '--dry-run'])).toMatchObject({
    files: expect.arrayContaining([expect.objectContaining({ kind: 'archive', key: MAIN })]),
    history: [
      { key: MAIN, isMain: true, removesSession: false, files: 1, from: expect.closeTo(now - 40 * DAY, -5) },
      { isMain: false, removesSession: true },
    ],
  });
  const { say, call, logs } = await open({ stateDir, maintenance: { maxEntries: 1 }, clock: manualClock(now) });
  await say('hi', { sessionKey: 'hook:1' });
  for (const text of [stdout, logs.join(), JSON.stringify(await call('doctor'))]) {
    expect(text).toContain(main);
    expect(text).toContain(theirs);
  }
});
