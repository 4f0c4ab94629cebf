import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { chatFormat } from '@threadkeep/formats/openai-chat';
import { createKernel, openThreadkeep, storagePostgres } from '@threadkeep/library';
import pg from 'pg';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { pgbouncerBin, postgresBin, startPgBouncer, startPostgres } from '../../support/postgres.js';
import { chain, KEY, open, start } from '../support.js';

const UNDO_SINCE_3 = `DROP TABLE listeners, events; DROP FUNCTION row_links, header_links CASCADE;
  DROP INDEX sessions_left_idx, transcripts_session_id_idx, transcripts_right_idx, queue_session_idx, logs_name_idx;`;
const UNDO_SINCE = {
  3: UNDO_SINCE_3,
  1: `${UNDO_SINCE_3} DROP TABLE passages, indexed_transcripts, queue; DROP SEQUENCE queue_numbers;
    CREATE TABLE inbox (id text PRIMARY KEY, number bigint, owner uuid, message text, finished_at timestamptz);`,
};

describe.skipIf(!postgresBin)('short-lived processes on PostgreSQL', { timeout: 60_000 }, () => {
  let server;
  beforeAll(async () => void (server = await startPostgres()), 60_000);
  afterAll(() => server.stop());
  afterEach(() => void (vi.useRealTimers(), vi.restoreAllMocks()));

  const plugins = [storagePostgres];
  const openAndClose = async (config) => (await createKernel({ plugins, config })).close();

  async function query(text) {
    const client = new pg.Client(server.url);
    await client.connect();
    return (await client.query(text).finally(() => client.end())).rows;
  }

  test('opening takes one statement, and an idle library sends none', async () => {
    const config = server.config();
    await openAndClose(config);
    vi.useFakeTimers({
      toFake: ['setTimeout', 'setInterval', 'clearTimeout', 'clearInterval'],
      shouldAdvanceTime: true,
    });
    const sent = vi.spyOn(pg.Client.prototype, 'query');
    const keep = await openThreadkeep({ plugins, config });
    onTestFinished(() => keep.close());
    await keep.kernel.idle();
    expect(sent).toHaveBeenCalledTimes(1);

    await keep.session('chat').store(chatFormat, [{ role: 'user', content: 'Hi' }]);
    await keep.session('other').erase();
    await keep.kernel.idle();
    sent.mockClear();
    await vi.advanceTimersByTimeAsync(3_600_000);
    await keep.kernel.idle();
    expect(sent).not.toHaveBeenCalled();
  });

  test('a process that never closes the library ends while its connection is still open', async () => {
    const program = `import { openThreadkeep, storagePostgres } from '@threadkeep/library';
      import { chatFormat } from '@threadkeep/formats/openai-chat';
      import net from 'node:net';
      const sockets = [];
      const { connect } = net.Socket.prototype;
      net.Socket.prototype.connect = function (...args) { sockets.push(this); return connect.apply(this, args); };
      const keep = await openThreadkeep({ plugins: [storagePostgres], config: ${JSON.stringify(server.config())} });
      await keep.session('chat').store(chatFormat, [{ role: 'user', content: 'Hi' }]);
      await keep.session('other').erase();
      process.on('exit', () => console.log(sockets.some((socket) => socket.readyState === 'open')));`;
    const args = ['--input-type=module', '-e', program];
    const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: import.meta.dirname });
    expect(stdout).toBe('true\n');
  });

  test.skipIf(!pgbouncerBin)('forty that open a new database at once through a pool of 15 all store', async () => {
    const bouncer = await startPgBouncer(server, { mode: 'transaction', poolSize: 15 });
    onTestFinished(() => bouncer.stop());
    const config = server.config({ url: bouncer.url });
    const visit = async (_, index) => {
      const { commit, close } = await open({ plugins, config });
      await commit({ rotate: start(`s${index}`) }, `${KEY}${index}`);
      await close();
    };
    await Promise.all(Array.from({ length: 40 }, visit));
    expect((await (await open({ plugins, config })).storage.list('main')).total).toBe(40);
  });

  test('an opening clears away what killed processes left, unless the schema is newer', async () => {
    const config = server.config({ schema: 'left' });
    await openAndClose(config);
    await query(`SET search_path = "left";
      INSERT INTO leases VALUES ('old', gen_random_uuid(), 1, 0, now() - interval '25 hours'), ('paused', gen_random_uuid(), 2, 0, now());
      INSERT INTO listeners VALUES ('old', now() - interval '31 days'), ('paused', now() - interval '1 day');
      INSERT INTO events (recipient, sender, sealed) VALUES ('old', '', ''), ('paused', '', '');
      INSERT INTO migrations VALUES (99)`);
    const remaining = async () => {
      const rows = await query(`SELECT id FROM "left".leases UNION ALL SELECT public_key FROM "left".listeners
        UNION ALL SELECT recipient FROM "left".events`);
      return rows.map(({ id }) => id);
    };
    await expect(openAndClose(config)).rejects.toMatchObject({ message: expect.stringContaining('version 99') });
    expect(await remaining()).toHaveLength(6);
    await query('DELETE FROM "left".migrations WHERE version = 99');
    await openAndClose(config);
    expect(await remaining()).toEqual(['paused', 'paused', 'paused']);
  });

  test.each([1, 3])(
    'the forks in a schema of version %i are found, before and after it is migrated',
    async (version) => {
      const schema = `version_${version}`;
      const config = server.config({ schema });
      const { storage, commit } = await open({ plugins, config });
      const header = { type: 'session', id: 's2', parentSession: 'C:\\a"b\\2026-01-01T00-00-00-000Z_s1-topic-7.jsonl' };
      await commit({ rotate: start('s1'), append: chain('a') });
      await commit({ rotate: { ...start('s2'), imported: { header } } }, 'agent:main:fork');
      await commit({ rotate: start('s3'), patch: { spawnedBy: KEY } }, 'agent:work:sub');
      await commit({ rotate: start('s4') }, `${KEY}:thread:1`);
      await commit({ rotate: start('s5') }, `${KEY}2`);
      const lease = await storage.acquire(`${KEY}:thread:1`);
      await storage.remove(lease).finally(() => lease.release());
      await query(
        `SET search_path = ${schema}; ${UNDO_SINCE[version]} DELETE FROM migrations WHERE version > ${version}`,
      );

      for (const readOnly of [true, false]) {
        const kernels = await Promise.all([1, 2, 3].map(() => createKernel({ plugins, config, readOnly })));
        onTestFinished(() => Promise.all(kernels.map((kernel) => kernel.close())));
        const [{ use }] = kernels;
        expect((await use('upkeep').forks(KEY)).sort()).toEqual(['agent:main:fork', `${KEY}:thread:1`]);
        expect((await use('storage').list('main', { keyPrefix: KEY })).total).toBe(2);
        const linked = await use('storage').linkedRows?.(KEY);
        expect(linked?.map(({ key }) => key).sort()).toEqual(readOnly ? undefined : [KEY, 'agent:work:sub']);
      }
    },
  );
});
