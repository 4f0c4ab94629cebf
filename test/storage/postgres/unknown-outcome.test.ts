import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { createKernel, storagePostgres } from '@threadkeep/library';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { chain, collect, ids, KEY, message, start } from '../support.js';
import { until } from '../../support/kernel.js';
import { postgresBin, startPostgres } from '../../support/postgres.js';

const FAILED = { code: 'STORAGE_FAILED', retryable: true };
const FAULTS = ['request lost', 'answer lost', 'request late'];

/** A network that goes down at the next statement that names `text`, and stays down until it is mended. */
async function faultyNetwork(serverUrl: string) {
  const url = new URL(serverUrl);
  const serverPort = Number(url.port);
  const clients = new Set<Socket>();
  let trap: { fault: string; text: string } | undefined;
  let isDown = false;
  let deliverLate = async () => {};

  const proxy = createServer((client) => {
    client.on('error', () => {});
    if (isDown) return void client.destroy();
    const server = connect(serverPort, '127.0.0.1').on('error', () => {});
    let isTrapped = false;
    clients.add(client);
    server.on('data', (data) => client.write(data));
    client.on('close', () => isTrapped || server.destroy());
    client.on('data', async (data) => {
      if (!trap || !data.includes(trap.text)) return void server.write(data);
      const { fault } = trap;
      const deliver = async () => {
        server.removeAllListeners('data').end(data);
        await once(server.resume(), 'close');
      };
      trap = undefined;
      isTrapped = fault !== 'request lost';
      isDown = true;
      if (fault === 'answer lost') await deliver();
      if (fault === 'request late') deliverLate = deliver;
      for (const each of clients) each.destroy();
    });
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  onTestFinished(() => void proxy.close());
  url.port = String(proxy.address().port);
  return {
    url: url.href,
    failAt: (fault: string, text: string) => void (trap = { fault, text }),
    mend: () => void (isDown = false),
    deliverLate: () => deliverLate(),
  };
}

describe.skipIf(!postgresBin)('a write whose outcome is unknown', () => {
  let server;
  let schemas = 0;
  beforeAll(async () => void (server = await startPostgres()), 60_000);
  afterAll(() => server.stop());

  async function sql(text: string) {
    const client = new pg.Client(server.url);
    await client.connect();
    return (await client.query(text).finally(() => client.end())).rows;
  }

  async function holding() {
    const schema = `unknown_${++schemas}`;
    const open = async (url: string) => {
      const config = {
        ...server.config({ url, schema, leaseSeconds: 0.5 }),
        session: { writeLock: { acquireTimeoutMs: 400 } },
      };
      const kernel = await createKernel({ plugins: [storagePostgres], config });
      onTestFinished(() => kernel.close());
      return kernel.use('storage');
    };
    const network = await faultyNetwork(server.url);
    const storage = await open(network.url);
    const other = await open(server.url);
    const lease = await storage.acquire(KEY);
    await storage.commit(lease, { rotate: start('s1'), append: chain('a'), patch: { label: 'before' } });
    const leaseRunsOut = () =>
      until(async () => expect(await sql(`SELECT FROM ${schema}.leases WHERE until > now()`)).toEqual([]));
    return {
      schema,
      network,
      storage,
      other,
      lease,
      leaseRunsOut,
      stored: async () => ids(await collect(other.scan({ key: KEY }))),
    };
  }

  test.each(FAULTS)(
    '%s: the commit is repeated under the same lease, after it ran out, and applied once',
    async (fault) => {
      const { network, storage, other, lease, leaseRunsOut, stored } = await holding();
      const change = { append: [message('b', 'a'), message('c', 'b')], patch: { label: 'doomed' } };
      network.failAt(fault, 'doomed');
      await expect(storage.commit(lease, change)).rejects.toMatchObject(FAILED);
      await expect(storage.commit(lease, change)).rejects.toMatchObject(FAILED);
      expect(await storage.get(KEY)).toMatchObject({ label: 'before' });
      expect(ids((await storage.readContext({ key: KEY })).branch)).toEqual(['a']);
      await leaseRunsOut();
      network.mend();
      await storage.commit(lease, change);
      await network.deliverLate();
      await storage.commit(lease, change);
      expect(await stored()).toEqual(['a', 'b', 'c']);
      expect(await storage.readContext({ key: KEY })).toEqual(await other.readContext({ key: KEY }));
    },
  );

  test.each(FAULTS)('%s: a repeated reset starts one transcript', async (fault) => {
    const { network, storage, other, lease, stored } = await holding();
    const change = { rotate: start('s2'), append: chain('n'), patch: { label: 'doomed' } };
    network.failAt(fault, 'doomed');
    await expect(storage.commit(lease, change)).rejects.toMatchObject(FAILED);
    network.mend();
    await storage.commit(lease, change);
    await network.deliverLate();
    expect(await stored()).toEqual(['n']);
    expect(await other.transcripts(KEY)).toMatchObject([
      { sessionId: 's2', endedAt: undefined },
      { sessionId: 's1', endedAt: expect.any(Number) },
    ]);
  });

  test.each(FAULTS)('%s: a different commit builds on what is stored', async (fault) => {
    const { network, storage, other, lease, stored } = await holding();
    network.failAt(fault, 'doomed');
    await expect(storage.commit(lease, { append: [message('doomed', 'a')] })).rejects.toMatchObject(FAILED);
    network.mend();
    await storage.commit(lease, { append: [message('b', 'a')], patch: { label: 'after' } });
    await network.deliverLate();
    expect(await stored()).toEqual(fault === 'answer lost' ? ['a', 'doomed', 'b'] : ['a', 'b']);
    expect(await other.get(KEY)).toMatchObject({ label: 'after' });
    expect(ids((await other.readContext({ key: KEY })).branch)).toEqual(['a', 'b']);
  });

  test.each(FAULTS)('%s: a removal is repeated, and spares the next session', async (fault) => {
    const { network, storage, other, lease, stored } = await holding();
    network.failAt(fault, 'gone AS (DELETE FROM');
    await expect(storage.remove(lease)).rejects.toMatchObject(FAILED);
    network.mend();
    await storage.remove(lease);
    expect(await other.get(KEY)).toBeUndefined();
    await storage.commit(lease, { rotate: start('s2'), append: chain('n') });
    await network.deliverLate();
    expect(await stored()).toEqual(['n']);
  });

  test('is not repeated once another gateway has had the lease', async () => {
    const { network, storage, other, lease, leaseRunsOut, stored } = await holding();
    const change = { append: [message('doomed', 'a')] };
    network.failAt('request lost', 'doomed');
    await expect(storage.commit(lease, change)).rejects.toMatchObject(FAILED);
    await leaseRunsOut();
    await (await other.acquire(KEY)).release();
    network.mend();
    await expect(storage.commit(lease, change)).rejects.toMatchObject({ code: 'LEASE_LOST' });
    expect(await stored()).toEqual(['a']);
  });

  test.each([
    ['disk_full', true],
    ['insufficient_privilege', true],
    ['program_limit_exceeded', false],
    ['character_not_in_repertoire', false],
  ])('after %s, retryable is %s', async (condition, retryable) => {
    const { schema, storage, lease } = await holding();
    await sql(`CREATE FUNCTION ${schema}.fail() RETURNS trigger AS 'BEGIN RAISE ${condition}; END' LANGUAGE plpgsql;
      CREATE TRIGGER fail BEFORE INSERT ON ${schema}.entries FOR EACH ROW EXECUTE FUNCTION ${schema}.fail()`);
    await expect(storage.commit(lease, { append: [message('b', 'a')] })).rejects.toMatchObject({
      ...FAILED,
      retryable,
    });
  });
});
