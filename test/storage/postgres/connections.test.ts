import { join } from 'node:path';
import { createKernel, storagePostgres } from '@threadkeep/library';
import { storageSuite } from '@threadkeep/testkit';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { chain, KEY, start } from '../support.js';
import { pgbouncerBin, postgresBin, startPgBouncer, startPostgres } from '../../support/postgres.js';

async function ask(url: string, text: string) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

describe.skipIf(!postgresBin || !pgbouncerBin)('through PgBouncer in session mode', () => {
  let server;
  let bouncer;
  beforeAll(async () => {
    server = await startPostgres();
    bouncer = await startPgBouncer(server);
  }, 60_000);
  afterAll(async () => {
    await bouncer.stop();
    await server.stop();
  });

  storageSuite(test, () => ({ plugin: storagePostgres, config: server.config({ url: bouncer.url }) }));
});

describe.skipIf(!postgresBin)('sslmode means what it does to libpq', () => {
  const DATABASES = { tls_only: 'hostssl %s trust', plain_only: 'hostnossl %s trust', by_cert: 'hostssl %s cert' };
  const servers = {};
  beforeAll(async () => {
    const rules = Object.entries({ ...DATABASES, postgres: 'host %s trust' });
    const hba = rules.map(([name, rule]) => rule.replace('%s', `${name} all 127.0.0.1/32`));
    servers.tls = await startPostgres({ tls: true, hba });
    servers.plain = await startPostgres();
    for (const name of Object.keys(DATABASES)) await ask(servers.tls.url, `CREATE DATABASE ${name}`);
  }, 60_000);
  afterAll(() => Promise.all(Object.values(servers).map((server) => server.stop())));

  let runs = 0;
  /** Stores a session and serves, and says whether the connections are encrypted. */
  async function connect(server, address: string) {
    const [host, rest] = address.split(/\/(.*)/);
    const name = `run_${++runs}`;
    const url = new URL(`postgres://keeper@${host}:${new URL(server.url).port}/${rest}`);
    url.searchParams.set('application_name', name);
    for (const [key, file] of new URLSearchParams(url.search))
      if (/\.(crt|key)$/.test(file)) url.searchParams.set(key, join(servers.tls.dir, file));
    const kernel = await createKernel({ plugins: [storagePostgres], config: server.config({ url: url.href }) });
    onTestFinished(() => kernel.close());
    const storage = kernel.use('storage');
    await storage.commit(await storage.acquire(KEY), { rotate: start('s1'), append: chain('a') });
    await kernel.serve();
    const found = await ask(
      server.url,
      `SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = '${name}'`,
    );
    return [...new Set(found.map(({ ssl }) => ssl))];
  }

  test.each([
    ['tls', '127.0.0.1/postgres', true],
    ['plain', '127.0.0.1/postgres', false],
    ['tls', '127.0.0.1/postgres?sslmode=disable', false],
    ['tls', '127.0.0.1/postgres?sslmode=allow', false],
    ['tls', '127.0.0.1/tls_only?sslmode=allow', true],
    ['tls', '127.0.0.1/postgres?sslmode=prefer', true],
    ['tls', '127.0.0.1/plain_only?sslmode=prefer', false],
    ['tls', '127.0.0.1/postgres?sslmode=prefer&sslrootcert=other.crt', false],
    ['plain', '127.0.0.1/postgres?sslmode=prefer', false],
    ['tls', '127.0.0.1/postgres?sslmode=require', true],
    ['tls', '127.0.0.1/postgres?sslmode=require&sslrootcert=ca.crt', true],
    ['tls', '127.0.0.1/postgres?sslmode=verify-ca&sslrootcert=ca.crt', true],
    ['tls', 'localhost/postgres?sslmode=verify-full&sslrootcert=ca.crt', true],
    ['tls', '127.0.0.1/by_cert?sslmode=require&sslcert=client.crt&sslkey=client.key', true],
  ])('a %s server at %s: encrypted is %s', async (server, address, isEncrypted) => {
    expect(await connect(servers[server], address)).toEqual([isEncrypted]);
  });

  test.each([
    ['plain', '127.0.0.1/postgres?sslmode=require', /does not support SSL/],
    ['tls', '127.0.0.1/tls_only?sslmode=disable', /no encryption/],
    ['tls', '127.0.0.1/postgres?sslmode=require&sslrootcert=other.crt', /certificate/],
    ['tls', '127.0.0.1/postgres?sslmode=verify-ca&sslrootcert=other.crt', /certificate/],
    ['tls', '127.0.0.1/postgres?sslmode=verify-ca', /needs sslrootcert/],
    ['tls', '127.0.0.1/postgres?sslmode=verify-full&sslrootcert=ca.crt', /does not match/],
    ['tls', 'localhost/postgres?sslmode=verify-full', /certificate/],
    ['tls', 'localhost/postgres?sslrootcert=system', /certificate/],
    ['tls', '127.0.0.1/postgres?sslmode=require&sslrootcert=none.crt', /cannot read sslrootcert/],
    ['tls', '127.0.0.1/postgres?sslmode=required', /Use disable, allow/],
  ])('a %s server at %s is refused', async (server, address, reason) => {
    await expect(connect(servers[server], address)).rejects.toThrow(reason);
  });
});
