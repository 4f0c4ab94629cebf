// Starts a proxy before a server. It must be in a network of its own, since the port is fixed.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { COMMAND } from './support.js';

export const CLIFF = 'cliffcompaction==0.1.0';

function isOpen(port) {
  const socket = connect(port, '127.0.0.1');
  const outcome = once(socket, 'connect').then(
    () => true,
    () => false,
  );
  return outcome.finally(() => socket.destroy());
}

async function listening(command, args, port) {
  const child = spawn(command, [...args, '--port', String(port)], { stdio: 'ignore' });
  process.once('exit', () => child.kill('SIGKILL'));
  while (!(await isOpen(port))) {
    if (child.exitCode !== null) throw new Error(`${command} ended with ${child.exitCode}.`);
    await sleep(100);
  }
  return `http://127.0.0.1:${port}/v1`;
}

export function threadkeepProxy(baseUrl, window, port = 8001) {
  return listening(process.execPath, [COMMAND, 'proxy', '--openai', baseUrl, '--context-window', String(window)], port);
}

/** It parses each body and sends it on, which is the least that a proxy which reads requests can do. */
export function plainRelay(baseUrl, port = 8003) {
  return listening(process.execPath, [fileURLToPath(new URL('relay.js', import.meta.url)), baseUrl], port);
}

/** Without a threshold, it has the settings that it ships with. */
export function cliffProxy(command, baseUrl, threshold, port = 8002) {
  const { origin } = new URL(baseUrl);
  const upstreams = ['--openai-upstream', origin, '--anthropic-upstream', origin];
  return listening(command, ['serve', ...upstreams, ...(threshold ? ['--threshold', String(threshold)] : [])], port);
}
