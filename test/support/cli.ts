import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { startModelServer } from '@threadkeep/testkit';
import { onTestFinished } from 'vitest';
import { tempDir } from './files.js';
import { isExhaustive } from './sweeps.js';

/** `THREADKEEP_BIN` names an installed copy to test instead. */
export const MAIN_JS =
  process.env.THREADKEEP_BIN ?? fileURLToPath(new URL('../../packages/cli/dist/bin/threadkeep.js', import.meta.url));

/** Optimising the tokenizer's wasm takes a quarter of a short command's processor time. .ci/run keeps Node's defaults. */
const NODE_FLAGS = isExhaustive ? [] : ['--liftoff-only'];

/** Starts the command with a clean environment. */
export function start(stateDir, args, env = {}) {
  const child = spawn(process.execPath, [...NODE_FLAGS, MAIN_JS, ...args], {
    cwd: stateDir,
    env: { PATH: process.env.PATH, HOME: stateDir, THREADKEEP_STATE_DIR: stateDir, ...env },
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  return child;
}

export async function finish(child) {
  const exited = new Promise((resolve) => child.on('close', resolve));
  const [stdout, stderr, code] = await Promise.all([text(child.stdout), text(child.stderr), exited]);
  return { stdout, stderr, code };
}

/** Runs the command to its end. */
export function run(stateDir, args, { input = '', env } = {}) {
  const child = start(stateDir, args, env);
  child.stdin.end(input);
  return finish(child);
}

/** The `--json` result of a command that must succeed. */
export async function json(stateDir, args, options) {
  const { stdout, stderr, code } = await run(stateDir, [...args, '--json'], options);
  if (code !== 0) throw new Error(`threadkeep ${args.join(' ')} exited with ${code}: ${stderr}`);
  return JSON.parse(stdout);
}

/** A strict model double that is closed when the test ends. */
export async function modelServer(options = {}) {
  const server = await startModelServer({ api: 'openai-completions', ...options });
  onTestFinished(() => server.close());
  return server;
}

/** A config that points at a double. */
export function configFor(server, { agents, ...rest } = {}) {
  return {
    models: { providers: { double: server.providerConfig } },
    agents: { ...agents, defaults: { model: 'double/test', ...agents?.defaults } },
    ...rest,
  };
}

/** A new state directory with this config. */
export function stateWith(config) {
  const dir = tempDir();
  writeFileSync(join(dir, 'threadkeep.json'), typeof config === 'string' ? config : JSON.stringify(config));
  return dir;
}
