import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { storagePostgres } from '@threadkeep/library';
import { manualClock } from '@threadkeep/testkit';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { person, PLANTERS, serveAll } from '../../privacy/markers.js';
import { json, run, start, stateWith } from '../../support/cli.js';
import { listening } from '../../support/gateway.js';
import { until } from '../../support/kernel.js';
import { postgresBin, startPostgres } from '../../support/postgres.js';
import { placesOf } from '../../support/traces.js';

describe.skipIf(!postgresBin)('moving between files and PostgreSQL', { timeout: 90_000 }, () => {
  let server;
  beforeAll(async () => void (server = await startPostgres()), 60_000);
  afterAll(() => server.stop());

  const keyOf = (name) => `agent:main:sms:direct:${name}`;
  const hook = { id: 'event-1', system: 'hook', text: 'say hooked' };
  const noteOf = async ({ kernel }, name) =>
    kernel.use('workspace').readNote(await kernel.resolve(keyOf(name)), '2027-01-05');
  const rowsOf = async ({ kernel }) =>
    Object.fromEntries((await kernel.use('storage').list('main')).rows.map(({ key, row }) => [key, row.sessionId]));
  const stop = (app) => app.drained().then(() => app.kernel.close());

  /** Sessions with a note and a logged run each, made on files and moved to a new schema. */
  async function moved(names) {
    const config = server.config();
    const stateDir = stateWith({
      ...config,
      tools: { deny: ['write'] },
      session: { sendPolicy: { default: 'allow' } },
    });
    const app = await serveAll({ storage: null, stateDir });
    for (const name of names) {
      const who = await person(app, name);
      for (const planter of ['note', 'cron']) await PLANTERS[planter](who, `zq${name}${planter}`);
    }
    await stop(app);
    const migrate = (to) => json(stateDir, ['storage', 'migrate', '--to', to]);
    await migrate('postgres');
    return { config, stateDir, migrate };
  }

  test('deletions, erasures, resets, notes and finished webhooks come back as they were', async () => {
    const { config, stateDir, migrate } = await moved(['kept', 'deleted', 'erased', 'reset', 'reborn', 'renewed']);
    const there = await serveAll({ storage: storagePostgres, config });
    there.clock.advance(1000);
    const say = async (senderId, text) => (await there.accept(text, { senderId })).result;
    expect(await noteOf(there, 'kept')).toBe('- zqkeptnote\n');
    await PLANTERS.note({ app: there, key: keyOf('kept'), say: (text) => say('kept', text) }, 'later');
    for (const name of ['deleted', 'reborn']) await there.call('sessions.delete', { key: keyOf(name) });
    for (const name of ['erased', 'renewed']) await there.call('sessions.erase', { key: keyOf(name) });
    for (const name of ['reset', 'reborn', 'renewed']) await say(name, '/new');
    await (await there.kernel.use('inbox').accept(hook)).result;
    await there.kernel.idle();
    const rows = await rowsOf(there);
    await stop(there);

    expect(await migrate('files')).toMatchObject({ removed: 4, problems: [] });
    for (const text of ['zqerased', keyOf('erased'), 'zqrenewed'])
      expect(placesOf(text, [stateDir], config)).toEqual([]);
    expect(placesOf('zqdeletedcron', [stateDir])).toContainEqual(expect.stringContaining('.deleted.'));
    const back = await serveAll({ storage: null, stateDir });
    expect(await rowsOf(back)).toEqual(rows);
    expect(await noteOf(back, 'kept')).toBe('- zqkeptnote\n- later\n');
    expect((await back.kernel.use('inbox').accept(hook)).status).toBe('done');

    await back.call('sessions.erase', { key: keyOf('kept') });
    await stop(back);
    expect(await migrate('postgres')).toMatchObject({ removed: 1, problems: [] });
    expect(placesOf('zqkept', [stateDir], config)).toEqual([]);
  });

  test('a second move the same way brings nothing back, and another database deletes nothing', async () => {
    const { config, stateDir, migrate } = await moved(['kept', 'erased']);
    const there = await serveAll({ storage: storagePostgres, config });
    await there.call('sessions.erase', { key: keyOf('erased') });
    await stop(there);
    await migrate('postgres');
    expect(placesOf('zqerased', [], config)).toEqual([]);

    writeFileSync(join(stateDir, 'threadkeep.json'), JSON.stringify(server.config()));
    expect(await migrate('files')).toMatchObject({ removed: 0 });
    expect(placesOf('zqkeptcron', [stateDir])).toContainEqual(expect.stringContaining('sessions'));
  });

  test('a deleted session that has gone on in the destination stays, and is named', async () => {
    const { config, stateDir } = await moved(['both']);
    const there = await serveAll({ storage: storagePostgres, config });
    await there.call('sessions.delete', { key: keyOf('both') });
    const here = await serveAll({ storage: null, stateDir });
    here.clock.advance(1000);
    await here.call('sessions.patch', { key: keyOf('both'), label: 'later' });
    await Promise.all([there, here].map(stop));
    expect(await run(stateDir, ['storage', 'migrate', '--to', 'files'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`${keyOf('both')} was deleted, but stays`),
    });
  });

  test('the files that a move left are erased when another gateway erases, or at the next start', async () => {
    const { config, stateDir } = await moved(['kept', 'away', 'heard']);
    // Its clock is later than that of the sessions' last change.
    const other = await serveAll({ storage: storagePostgres, config, clock: manualClock('2100-01-01T00:00:00') });
    await other.call('sessions.erase', { key: keyOf('away') });
    const gateway = start(stateDir, ['gateway', '--port', '0']);
    onTestFinished(() => void gateway.kill());
    await listening(gateway);
    await until(() => expect(placesOf('zqaway', [stateDir])).toEqual([]));
    await other.call('sessions.erase', { key: keyOf('heard') });
    await until(() => expect(placesOf('zqheard', [stateDir])).toEqual([]));
    expect(placesOf('zqkeptcron', [stateDir])).not.toEqual([]);
  });

  test('an erasure reaches the files that the move left behind', async () => {
    const { config, stateDir } = await moved(['kept', 'erased']);
    await json(stateDir, ['sessions', 'erase', keyOf('erased'), '--yes']);
    expect(placesOf('zqerased', [stateDir], config)).toEqual([]);
    expect(placesOf('zqkeptcron', [stateDir], config)).toContain('database');
  });
});
