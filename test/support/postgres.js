import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, chownSync, existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from './ports.js';

/** The folder with `initdb` and `pg_ctl`. What needs a server is skipped without it. */
export const postgresBin = process.env.THREADKEEP_POSTGRES_BIN;

export const pgbouncerBin = ['/usr/sbin/pgbouncer', '/usr/bin/pgbouncer'].find(existsSync);
const opensslBin = 'openssl';

/** A folder, and the ids with which to run a server in it. PostgreSQL and PgBouncer refuse to run as root. */
function serverFolder() {
  const dir = mkdtempSync(join(tmpdir(), 'threadkeep-postgres-'));
  const [uid, gid] =
    process.getuid() === 0 ? ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'nobody']))) : [];
  if (uid) chownSync(dir, uid, gid);
  return { dir, uid, gid };
}

/** Makes `ca.crt`, an unrelated `other.crt`, and the CA's `server.crt` for localhost and `client.crt` for the user. */
function makeCertificates({ dir, uid, gid }) {
  const make = (name, subject, ...args) => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`];
    const request = ['req', '-x509', ...key, '-out', `${name}.crt`, '-subj', `/CN=${subject}`, ...args];
    execFileSync(opensslBin, request, { cwd: dir, uid, gid, stdio: 'pipe' });
  };
  const signed = ['-CA', 'ca.crt', '-CAkey', 'ca.key'];
  make('ca', 'Private CA');
  make('other', 'Another CA');
  make('server', 'localhost', ...signed, '-addext', 'subjectAltName=DNS:localhost');
  make('client', 'keeper', ...signed);
}

/** PgBouncer in front of a server, with its default settings apart from the mode and the number of connections. */
export async function startPgBouncer(server, { mode = 'session', poolSize = 20 } = {}) {
  const { dir, uid, gid } = serverFolder();
  const url = new URL(server.url);
  const port = await freePort();
  writeFileSync(join(dir, 'users'), `"${url.username}" "${url.password}"\n`);
  const settings = [
    '[databases]',
    `* = host=127.0.0.1 port=${url.port}`,
    '[pgbouncer]',
    `pool_mode = ${mode}`,
    `default_pool_size = ${poolSize}`,
    'listen_addr = 127.0.0.1',
    `listen_port = ${port}`,
    'unix_socket_dir =',
    'auth_file = users',
  ];
  writeFileSync(join(dir, 'pgbouncer.ini'), `${settings.join('\n')}\n`);
  const child = spawn(pgbouncerBin, ['pgbouncer.ini'], { cwd: dir, uid, gid });
  const exited = once(child, 'exit');
  await new Promise((resolve, reject) => {
    let log = '';
    child.stderr.on('data', (data) => {
      log += data;
      if (log.includes('process up')) resolve();
    });
    void exited.then(() => reject(new Error(log)));
  });
  url.port = port;
  return {
    url: url.href,
    async stop() {
      child.kill('SIGKILL');
      await exited;
      rmSync(dir, { recursive: true, force: true });
    },
  };
}

/**
 * A new server of the caller's own, on loopback.
 * @param options `tls` gives it a certificate from a private CA, in `dir`. `hba` replaces its access rules.
 */
export async function startPostgres({ tls = false, hba } = {}) {
  const { dir, uid, gid } = serverFolder();
  const run = (program, ...args) =>
    promisify(execFile)(join(postgresBin, program), ['-D', join(dir, 'data'), ...args], { uid, gid, cwd: dir });
  const port = await freePort();
  const start = () => run('pg_ctl', 'start', '-w', '-l', join(dir, 'log'), '-o', `-p ${port} -k ${dir} -h 127.0.0.1`);
  const halt = () => run('pg_ctl', 'stop', '-m', 'immediate');
  await run('initdb', '-U', 'keeper', '-A', 'trust', '-E', 'UTF8', '--locale=C', '--no-sync');
  if (hba) writeFileSync(join(dir, 'data/pg_hba.conf'), `${hba.join('\n')}\n`);
  if (tls) {
    makeCertificates({ dir, uid, gid });
    const files = "ssl_cert_file = '../server.crt'\nssl_key_file = '../server.key'\nssl_ca_file = '../ca.crt'";
    appendFileSync(join(dir, 'data/postgresql.conf'), `ssl = on\n${files}\n`);
  }
  await start();

  const url = `postgres://keeper:not-to-be-shown@127.0.0.1:${port}/postgres`;
  let schemas = 0;
  return {
    url,
    dir,
    /** The config for an empty schema. */
    config: (options) => ({
      plugins: { entries: { 'storage-postgres': { config: { url, schema: `test_${++schemas}`, ...options } } } },
    }),
    /** Ends it as a crash would, and starts it again. */
    crash: () => halt().then(start),
    stop: () => halt().finally(() => rmSync(dir, { recursive: true, force: true })),
  };
}
