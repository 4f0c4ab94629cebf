// Installs and builds a clone for `npm start`, `npm test` and `npm run bench`. A step's output shows only if it fails.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';

/** A copy of the lockfile, as of the last install that led to a build. */
const INSTALLED = 'node_modules/.installed-lock.yaml';

/** @param {string} script */
function runQuietly(script) {
  const { status, stdout, stderr, error } = spawnSync('npm', ['run', '-s', script], {
    stdio: ['ignore', 'pipe', 'pipe'],
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  if (status === 0) return;
  // The install may be the cause, so the next try repeats it.
  rmSync(INSTALLED, { force: true });
  console.error(`${error?.message ?? stdout + stderr}\n"npm run ${script}" failed.`);
  process.exit(1);
}

const lockfile = readFileSync('pnpm-lock.yaml', 'utf8');
const isInstalled = existsSync(INSTALLED) && readFileSync(INSTALLED, 'utf8') === lockfile;
console.error(isInstalled ? 'Building Threadkeep…' : 'Installing and building Threadkeep…');
if (!isInstalled) runQuietly('setup');
runQuietly('build');
writeFileSync(INSTALLED, lockfile);
