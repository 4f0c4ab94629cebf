import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { storagePostgres } from '@threadkeep/library';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { postgresBin, startPostgres } from '../../support/postgres.js';
import { indexChecks, openRecall, openWithEmbedder, THINGS } from '../../support/recall.js';

describe.skipIf(!postgresBin)('the index in PostgreSQL', () => {
  let server;
  beforeAll(async () => void (server = await startPostgres()), 60_000);
  afterAll(() => server.stop());
  const place = (options) => ({ storage: storagePostgres, config: server.config(options) });

  async function query(sql) {
    const client = new pg.Client(server.url);
    await client.connect();
    return (await client.query(sql).finally(() => client.end())).rows;
  }

  indexChecks(place);

  test('gateways that index a session at once store each passage once, and none in a file', async () => {
    const shared = place({ schema: 'together' });
    const apps = [await openRecall(shared), await openRecall(shared)];
    await apps[0].store(Array.from({ length: 6000 }, (_, index) => `line number n${index}`));
    expect(await Promise.all(apps.map(({ texts }) => texts('n5999')))).toEqual(apps.map(() => ['line number n5999']));
    expect(await query('SELECT count(*)::int FROM together.passages')).toEqual([{ count: 6000 }]);
    expect(existsSync(join(apps[0].stateDir, '.threadkeep/search'))).toBe(false);
  });

  test('retention and erasure take the words and the vectors', async () => {
    const { storage, config } = place({ schema: 'removing' });
    const session = { maintenance: { resetArchiveRetention: '1ms' } };
    const app = await openWithEmbedder({ storage, config: { ...config, session } });
    await app.store(THINGS);
    await app.say('/new');
    await app.store(['later']);
    await app.call('sessions.index', {});
    const left = async () =>
      (await query('SELECT count(*)::int AS rows, count(vector)::int FROM removing.passages'))[0];
    expect(await left()).toEqual({ rows: 4, count: 4 });
    app.clock.advance(10);
    await app.call('sessions.cleanup', { enforce: true });
    expect(await left()).toEqual({ rows: 1, count: 1 });
    await app.call('sessions.erase', { key: 'main' });
    expect(await left()).toEqual({ rows: 0, count: 0 });
  });

  test('a schema of version 1 gains the index, and an emptied index is filled again', async () => {
    const old = place({ schema: 'old' });
    const before = await openRecall(old);
    await before.store(THINGS);
    await before.kernel.close();
    await query(`SET search_path = old; DROP TABLE passages, indexed_transcripts, queue, listeners, events; DROP SEQUENCE queue_numbers;
      DROP FUNCTION row_links, header_links CASCADE;
      CREATE TABLE inbox (id text PRIMARY KEY, number bigint, owner uuid, message text, finished_at timestamptz);
      DELETE FROM migrations WHERE version > 1`);
    const app = await openRecall(old);
    expect(await app.texts('soup')).toEqual([THINGS[2]]);
    await query('TRUNCATE old.indexed_transcripts CASCADE');
    expect(await app.texts('soup')).toEqual([THINGS[2]]);
  });
});
