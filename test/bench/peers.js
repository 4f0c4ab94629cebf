// The peers are black boxes: installed outside the workspace when first needed, and called as libraries.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { scratch } from './support.js';

const cache =
  process.env.THREADKEEP_PEERS ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'threadkeep/peers');

/** The peers need Node 24.16, so every side is measured on that. */
function findNode() {
  if (process.versions.node.localeCompare('24.16', 'en', { numeric: true }) >= 0) return process.execPath;
  const node = join(cache, 'node24/bin/node');
  try {
    if (!existsSync(node))
      execFileSync(
        'micromamba',
        ['create', '-y', '-q', '-p', join(cache, 'node24'), '-c', 'conda-forge', 'nodejs>=24.16,<25'],
        { stdio: 'ignore' },
      );
    return node;
  } catch {
    console.log('skipped: run this with Node 24.16 or later, or install micromamba');
    return process.exit();
  }
}
const node = findNode();

/** Returns a file from which the package can be imported. */
export function install(spec) {
  const folder = join(cache, spec.replace(/.*\//, ''));
  if (!existsSync(join(folder, 'package-lock.json'))) {
    mkdirSync(folder, { recursive: true });
    const env = { ...process.env, PATH: `${dirname(node)}:${process.env.PATH}` };
    execFileSync(
      'npm',
      ['install', '--prefix', folder, '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error', spec],
      { env, stdio: 'ignore' },
    );
  }
  writeFileSync(join(folder, 'load.mjs'), 'export default (name) => import(name);\n');
  return join(folder, 'load.mjs');
}

/** Runs one of the contestants in a process with no network and a scratch home, and returns what it prints. */
export function measure(contestant, options) {
  const [home, script] = [scratch(), fileURLToPath(new URL(`contestants/${contestant}.js`, import.meta.url))];
  const env = { PATH: process.env.PATH, HOME: home, OPENCLAW_STATE_DIR: join(home, 'state') };
  const output = execFileSync(
    'unshare',
    ['--map-root-user', '--net', node, '--expose-gc', script, JSON.stringify(options)],
    { env, encoding: 'utf8' },
  );
  return JSON.parse(output.trim().split('\n').at(-1));
}
