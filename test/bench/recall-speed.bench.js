// The first search after a start, on 100 MB and over 50,000 sessions, in a gateway and from the command line.
import { execFile } from 'node:child_process';
import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { promisify } from 'node:util';
import { createKernel, recall, routing, storageJsonl } from '@threadkeep/library';
import { largeTranscript } from './large-transcript.js';
import { caller, chatter, COMMAND, manyRows, median, round, scratch, startGateway, timed, verdict } from './support.js';

const STARTS = 3;
const MESSAGES_PER_SESSION = 4;

function manySessions(count) {
  const stateDir = scratch();
  const folder = join(stateDir, 'agents/main/sessions');
  const rows = manyRows(count);
  const timestamp = new Date().toISOString();
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'sessions.json'), JSON.stringify(rows));
  for (const [seed, { sessionId }] of Object.values(rows).entries()) {
    const messages = Array.from({ length: MESSAGES_PER_SESSION }, (_, place) => ({
      type: 'message',
      id: `m${place}`,
      parentId: place > 0 ? `m${place - 1}` : null,
      timestamp,
      message: { role: 'user', content: chatter(seed * MESSAGES_PER_SESSION + place, 50), timestamp: Date.now() },
    }));
    const lines = [{ type: 'session', version: 3, id: sessionId, timestamp, cwd: '/' }, ...messages];
    writeFileSync(join(folder, `${sessionId}.jsonl`), lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
  }
  return stateDir;
}

async function measure(what, stateDir, queries, targetMs) {
  const kernel = await createKernel({ plugins: [storageJsonl, routing, recall], stateDir });
  await kernel.use('storage').list('main');
  const stalls = monitorEventLoopDelay({ resolution: 1 });
  stalls.enable();
  const indexing = await timed(() => caller(kernel)('sessions.index', {}));
  stalls.disable();
  const later = [];
  for (const query of queries) later.push(await timed(() => caller(kernel)('sessions.search', { query })));
  await kernel.close();
  const { size } = statSync(join(stateDir, '.threadkeep/search/index.sqlite'));
  console.log(
    `${what}: indexed in ${round(indexing / 1000)} s, longest stall ${round(stalls.max / 1e6)} ms, ${round(size / 2 ** 20)} MiB; later searches take ${round(median(later))} ms (slowest ${round(Math.max(...later))})`,
  );

  async function command(query) {
    const args = [COMMAND, 'sessions', 'search', query, '--json', '--state-dir', stateDir];
    const { stdout } = await promisify(execFile)(process.execPath, args, { env: { PATH: process.env.PATH } });
    if (JSON.parse(stdout).hits.length === 0) throw new Error(`Nothing matches ${query}.`);
  }
  const times = { 'the command alone': [], 'the command, through a new gateway': [] };
  for (const query of queries.slice(0, STARTS)) {
    times['the command alone'].push(await timed(() => command(query)));
    const gateway = await startGateway(stateDir);
    times['the command, through a new gateway'].push(await timed(() => command(query)).finally(gateway.stop));
  }
  for (const [how, values] of Object.entries(times)) {
    const text = `${what}, ${how}: ${round(median(values))} ms (slowest ${round(Math.max(...values))}), target ${targetMs}`;
    verdict(text, median(values) < targetMs);
  }
}

const IN_CODE = [
  'why did the compaction summary fail',
  'session-manager.ts',
  'theme colours in the terminal',
  '대시보드 차트',
  'TS2339',
  'export the session as html',
];
await measure('100 MB', (await largeTranscript(100)).stateDir, IN_CODE, 1000);
await measure(
  '50,000 sessions',
  manySessions(50_000),
  ['ORD-31337-1', 'which order was checked', 'item42.ts total'],
  2000,
);
