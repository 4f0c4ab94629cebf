import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** The folder with `initdb` and `pg_ctl`. What needs a server is skipped without it. */
export const postgresBin = process.env.THREADKEEP_POSTGRES_BIN;

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** A new server of the caller's own, on loopback. */
export async function startPostgres() {
  const dir = mkdtempSync(join(tmpdir(), 'threadkeep-postgres-'));
  // PostgreSQL refuses to run as root.
  const [uid, gid] =
    process.getuid() === 0 ? ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'nobody']))) : [];
  if (uid) chownSync(dir, uid, gid);
  const run = (program, ...args) =>
    promisify(execFile)(join(postgresBin, program), ['-D', join(dir, 'data'), ...args], { uid, gid, cwd: dir });
  const port = await freePort();
  const start = () => run('pg_ctl', 'start', '-w', '-l', join(dir, 'log'), '-o', `-p ${port} -k ${dir} -h 127.0.0.1`);
  const halt = () => run('pg_ctl', 'stop', '-m', 'immediate');
  await run('initdb', '-U', 'keeper', '-A', 'trust', '-E', 'UTF8', '--locale=C', '--no-sync');
  await start();

  const url = `postgres://keeper:not-to-be-shown@127.0.0.1:${port}/postgres`;
  let schemas = 0;
  return {
    url,
    /** The config for an empty schema. */
    config: (options) => ({
      plugins: { entries: { 'storage-postgres': { config: { url, schema: `test_${++schemas}`, ...options } } } },
    }),
    /** Ends it as a crash would, and starts it again. */
    crash: () => halt().then(start),
    stop: () => halt().finally(() => rmSync(dir, { recursive: true, force: true })),
  };
}
