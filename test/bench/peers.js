// The peers are black boxes: installed outside the workspace when first needed, and called as libraries.
import { execFileSync, spawn } from 'node:child_process';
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

/** Returns a file from which the package, and those that it is used with, can be imported. */
export function install(spec, ...companions) {
  const folder = join(cache, spec.replace(/.*\//, ''));
  if (!existsSync(join(folder, 'package-lock.json'))) {
    mkdirSync(folder, { recursive: true });
    const env = { ...process.env, PATH: `${dirname(node)}:${process.env.PATH}` };
    const flags = ['--prefix', folder, '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
    execFileSync('npm', ['install', ...flags, spec, ...companions], { env, stdio: 'ignore' });
  }
  writeFileSync(join(folder, 'load.mjs'), 'export default (name) => import(name);\n');
  return join(folder, 'load.mjs');
}

/** Returns the path of a command from PyPI. */
export function installCommand(spec, command) {
  const bin = join(cache, spec.replace('==', '@'), 'bin');
  if (!existsSync(join(bin, command))) {
    execFileSync('python3', ['-m', 'venv', dirname(bin)]);
    execFileSync(join(bin, 'pip'), ['install', '--quiet', spec], { stdio: 'ignore' });
  }
  return join(bin, command);
}

const NO_NETWORK = ['--map-root-user', '--net'];

function commandFor(contestant, options) {
  const [home, script] = [scratch(), fileURLToPath(new URL(`contestants/${contestant}.js`, import.meta.url))];
  const env = { PATH: process.env.PATH, HOME: home, OPENCLAW_STATE_DIR: join(home, 'state') };
  return { command: [node, '--expose-gc', script, JSON.stringify(options)], env };
}

/** Starts a contestant that can reach only its own ports. `next` sends it a message, if given one, and awaits its next. */
export function launch(contestant, options) {
  const { command, env } = commandFor(contestant, options);
  const child = spawn('unshare', [...NO_NETWORK, 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh', ...command], {
    env,
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
  });
  return {
    next: (message) =>
      new Promise((resolve, reject) => {
        child.once('message', resolve);
        child.once('close', (code) => reject(new Error(`${JSON.stringify(options)} ended with ${code}.`)));
        if (message) child.send(message);
      }),
  };
}

/** Runs one of the contestants in a process with no network and a scratch home, and returns what it prints. */
export function measure(contestant, options) {
  const { command, env } = commandFor(contestant, options);
  const output = execFileSync('unshare', [...NO_NETWORK, ...command], { env, encoding: 'utf8' });
  return JSON.parse(output.trim().split('\n').at(-1));
}
