import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { callMethod } from '@threadkeep/sdk';
import { listening } from '../support/gateway.js';

export const COMMAND = fileURLToPath(new URL('../../packages/cli/dist/bin/threadkeep.js', import.meta.url));

const folders = [];
process.on('exit', () => folders.forEach((dir) => rmSync(dir, { recursive: true, force: true })));

/** A folder that is removed when the process ends. */
export function scratch() {
  const dir = mkdtempSync(join(tmpdir(), 'threadkeep-bench-'));
  folders.push(dir);
  return dir;
}

export const percentile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(values.length * share) - 1)];
export const median = (values) => percentile(values, 0.5);
export const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
export const round = (value) => Number(value.toPrecision(3)).toLocaleString('en-US', { maximumFractionDigits: 3 });

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Prints a result beside its target. A miss fails the run. */
export function verdict(text, met) {
  console.log(`${met ? 'met   ' : 'MISSED'} ${text}`);
  if (!met) process.exitCode = 1;
}

/** About `tokens` of text, with identifiers that no other message has. */
export function chatter(seed, tokens) {
  const line = (n) =>
    `Order ORD-${seed}-${n} in src/shop/item${(seed * 7 + n) % 997}.ts was checked, and the total looks right to me. `;
  return Array.from({ length: Math.ceil(tokens / 29) }, (_, n) => line(n)).join('');
}

/** A model double in another process, so that its work is not counted as ours. Returns the config that uses it. */
export async function remoteModel(options) {
  const child = fork(new URL('model-process.js', import.meta.url), [JSON.stringify(options)]);
  const [providerConfig] = await once(child, 'message');
  return {
    config: { models: { providers: { double: providerConfig } }, agents: { defaults: { model: 'double/test' } } },
    providerConfig,
    close: () => child.disconnect(),
  };
}

/** A store of rows of about 560 bytes. */
export function manyRows(count) {
  const row = (index) => ({
    sessionId: `00000000-0000-4000-8000-${String(index).padStart(12, '0')}`,
    ...Object.fromEntries(['updatedAt', 'sessionStartedAt', 'lastInteractionAt'].map((field) => [field, Date.now()])),
    chatType: 'direct',
    origin: { provider: 'sms', surface: 'sms', chatType: 'direct', from: `sms:${index}`, to: 'sms:agent' },
    deliveryContext: { channel: 'sms', to: `sms:${index}` },
    lastChannel: 'sms',
    lastTo: `sms:${index}`,
    systemSent: true,
    abortedLastRun: false,
    modelProvider: 'double',
    model: 'test',
    contextTokens: 200_000,
    inputTokens: index,
    outputTokens: index,
    totalTokens: index,
    totalTokensFresh: true,
    compactionCount: 0,
  });
  return Object.fromEntries(
    Array.from({ length: count }, (_, index) => [`agent:main:sms:direct:${index}`, row(index)]),
  );
}

/** Starts `threadkeep gateway`, and resolves once it is ready. */
export async function startGateway(stateDir) {
  // Variables such as NODE_EXTRA_CA_CERTS slow every start of Node, and would flatter a ratio.
  const child = spawn(process.execPath, [COMMAND, 'gateway', '--port', '0', '--state-dir', stateDir], { env: {} });
  const url = await listening(child);
  if (!(await fetch(`${url.replace('ws', 'http')}/readyz`)).ok) throw new Error('The gateway is not ready.');
  return { child, url, stop: () => (child.kill(), once(child, 'exit')) };
}

/** The folder of public data. Without it, the benchmark is skipped. */
export function corpus() {
  if (process.env.THREADKEEP_CORPUS) return process.env.THREADKEEP_CORPUS;
  console.log('skipped: set THREADKEEP_CORPUS');
  return process.exit();
}

export const caller = (kernel) => (method, params) => callMethod(kernel.registered('methods'), method, params);
