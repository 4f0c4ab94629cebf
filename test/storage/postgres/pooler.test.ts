import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { storagePostgres } from '@threadkeep/library';
import { storageSuite } from '@threadkeep/testkit';
import pg from 'pg';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { configFor, json, modelServer, stateWith } from '../../support/cli.js';
import { plugin, until } from '../../support/kernel.js';
import { ADA, never, phone, servePipeline } from '../../support/pipeline.js';
import { pgbouncerBin, postgresBin, startPgBouncer, startPostgres } from '../../support/postgres.js';
import { startProxy } from '../../support/proxy.js';
import { placesOf } from '../../support/traces.js';

/** All that one client of a pool can leave on a connection for the next, and the neighbour's own table. */
const CONNECTION_STATE = `SELECT
  (SELECT json_object_agg(name, setting) FROM pg_settings WHERE source <> 'default' AND setting <> '') AS settings,
  (SELECT json_agg(name) FROM pg_prepared_statements) AS prepared,
  (SELECT json_agg(name) FROM pg_cursors WHERE name <> '') AS cursors,
  (SELECT json_agg(objid) FROM pg_locks WHERE locktype = 'advisory') AS locks,
  (SELECT json_agg(channel) FROM pg_listening_channels() AS channel) AS channels,
  pg_my_temp_schema() AS temporary,
  (SELECT json_agg(relname ORDER BY relname) FROM pg_class WHERE relnamespace = 'public'::regnamespace) AS tables,
  (SELECT json_agg(sessions) FROM sessions) AS sessions`;

describe.skipIf(!postgresBin || !pgbouncerBin)('through a pooler in transaction mode, with one connection', () => {
  let server;
  let bouncer;
  let neighbour;
  let before;
  const neighbourSees = async () => (await neighbour.query(CONNECTION_STATE)).rows[0];
  const pooled = () => server.config({ url: bouncer.url });

  beforeAll(async () => {
    server = await startPostgres();
    bouncer = await startPgBouncer(server, { mode: 'transaction', poolSize: 1 });
    neighbour = new pg.Client(bouncer.url);
    await neighbour.connect();
    await neighbour.query(`CREATE TABLE sessions (id text); INSERT INTO sessions VALUES ('theirs');
      CREATE TABLE migrations (version int); INSERT INTO migrations VALUES (99)`);
    before = await neighbourSees();
  }, 60_000);
  afterEach(async () => expect(await neighbourSees()).toEqual(before));
  afterAll(async () => {
    await neighbour.end();
    await bouncer.stop();
    await server.stop();
  });

  /** A gateway, and the events that it has had from others. */
  async function serve(config, options = {}) {
    const heard = [];
    const listener = plugin('listener', (api) =>
      api.on('event', ({ type, what, sessionKey }) => void (type === 'relayed' && heard.push([what, sessionKey]))),
    );
    const without = ['memory-flush', 'gateway'];
    const app = await servePipeline({ storage: storagePostgres, config, extra: [listener], without, ...options });
    return { ...app, heard };
  }

  storageSuite(test, () => ({ plugin: storagePostgres, config: pooled() }));

  test('two gateways that start at once answer in order, search, and hear of an erasure', async () => {
    const [config, line] = [pooled(), phone()];
    const [one, two] = await Promise.all([serve(config, { line }), serve(config, { line })]);
    const texts = ['apple', 'pear', 'plum', 'quince'];
    for (const [index, text] of texts.entries()) {
      await (index % 2 ? two : one).accept(text);
      expect(await neighbourSees()).toEqual(before);
    }
    await line.hears(texts.map((text) => `re ${text}`));
    expect((await two.call('sessions.search', { query: 'plum' })).hits).toContainEqual(
      expect.objectContaining({ sessionKey: ADA, text: 'plum' }),
    );
    await one.call('sessions.erase', { key: ADA });
    await until(() => expect(two.heard).toContainEqual(['erased', ADA]));
  });

  test('/stop on one gateway ends the turn on the other', async () => {
    const [config, line] = [pooled(), phone()];
    const [one, two] = [await serve(config, { line, script: never }), await serve(config, { line })];
    const { result } = await one.accept('work');
    await until(() => expect(one.requests).toHaveLength(1));
    await two.accept('/stop');
    expect((await result).status).toBe('aborted');
  });

  test('sessions move there and back', async () => {
    const onFiles = configFor(await modelServer());
    const [dir, database] = [stateWith(onFiles), pooled()];
    await json(dir, ['send', 'one']);
    writeFileSync(join(dir, 'threadkeep.json'), JSON.stringify({ ...onFiles, ...database }));
    expect(await json(dir, ['storage', 'migrate', '--to', 'postgres'])).toMatchObject({ sessions: 1, problems: [] });
    await json(dir, ['send', 'two']);
    const back = stateWith(database);
    await json(back, ['storage', 'migrate', '--to', 'files']);
    writeFileSync(join(back, 'threadkeep.json'), '{}');
    expect((await json(back, ['sessions', 'show', 'main'])).messages).toHaveLength(4);
  });

  describe('a gateway that is cut off', () => {
    async function twoGateways() {
      const link = { isUp: true };
      const proxy = await startProxy(bouncer.url, () => link.isUp);
      onTestFinished(() => proxy.close());
      const config = pooled();
      const { schema } = config.plugins.entries['storage-postgres'].config;
      const far = await serve(server.config({ url: proxy.url, schema }), { line: null });
      return { link, config, far, near: await serve(config) };
    }

    test('hears of an erasure once it is back, and until then the database does not name the session', async () => {
      const { link, config, far, near } = await twoGateways();
      link.isUp = false;
      await near.accept('hello');
      await near.line.hears(['re hello']);
      await near.drained();
      await near.call('sessions.erase', { key: ADA });
      await near.kernel.idle();
      for (const text of [ADA, Buffer.from(ADA).toString('hex')]) expect(placesOf(text, [], config)).toEqual([]);
      link.isUp = true;
      const erasure = () => far.heard.map(([what]) => what).filter((what) => what.startsWith('eras'));
      await until(() => expect(erasure()).toEqual(['erasing', 'erased']));
    });

    test('passes on its own events once it is back, in order and once each', async () => {
      const { link, far, near } = await twoGateways();
      link.isUp = false;
      const keys = ['a', 'b', 'c'].map((name) => `agent:main:${name}`);
      for (const sessionKey of keys) {
        far.kernel.emit({ type: 'erased', sessionKey });
        await far.kernel.idle();
      }
      link.isUp = true;
      await until(() => expect(near.heard).toEqual(keys.map((key) => ['erased', key])));
    });
  });
});
