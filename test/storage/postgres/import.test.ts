import { storagePostgres } from '@threadkeep/library';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { importInto, openImported } from '../../import/support.js';
import { finish, start, stateWith } from '../../support/cli.js';
import { tempDir } from '../../support/files.js';
import { AgentDatabase, linesOf, pack } from '../../support/openclaw.js';
import { postgresBin, startPostgres } from '../../support/postgres.js';

describe.skipIf(!postgresBin)('an import that is killed', { timeout: 120_000 }, () => {
  let server;
  beforeAll(async () => void (server = await startPostgres()), 60_000);
  afterAll(() => server.stop());

  test.each(['files', 'postgres'])('goes on in %s, and doubles nothing', async (kind) => {
    const source = tempDir();
    const agent = new AgentDatabase(source);
    const keys = Array.from({ length: 40 }, (_, index) => `s${index}`);
    for (const key of keys) {
      agent.deleted(key, `${key}-gone`, pack([...linesOf(`${key}-gone`, ['gone'])].join('\n')));
      agent.window(
        key,
        key,
        ['a', 'a-R', { type: 'reset', id: 'r' }, 'b', 'x', { type: 'leaf', id: 'l', targetId: 'b' }],
        { label: key },
      );
    }
    agent.close();
    const config = kind === 'postgres' ? server.config() : {};
    if (kind === 'postgres') config.plugins.entries['storage-postgres'].config.leaseSeconds = 1;
    const stateDir = stateWith(config);

    for (const [quarter, delayMs] of [
      [20, 0],
      [20, 30],
      [40, 5],
      [40, 40],
      [60, 15],
    ]) {
      const child = start(stateDir, ['import', 'openclaw', source]);
      child.stderr.on(
        'data',
        (line) => String(line).includes(` ${quarter}/`) && setTimeout(() => child.kill('SIGKILL'), delayMs),
      );
      await finish(child);
    }
    expect(await importInto(stateDir, source)).toMatchObject({ code: 0, notes: [] });

    const app = await openImported(stateDir, kind === 'postgres' ? { storage: storagePostgres, config } : {});
    expect((await app.storage.list('main')).rows.map(({ row }) => row.label).sort()).toEqual(keys.toSorted());
    for (const key of keys) {
      expect([await app.conversations(key), await app.context(key)]).toEqual([
        [
          ['a', 'a-R'],
          ['b', 'x'],
        ],
        ['b'],
      ]);
      const exported = JSON.stringify(await app.call('sessions.export', { key }));
      expect(exported.match(/"content":"gone"/g)).toHaveLength(1);
    }
  });
});
