// Search over a 100 MB history, against reading the file and looking through its messages.
import { createReadStream, statSync } from 'node:fs';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { createInterface } from 'node:readline';
import { createKernel, recall, routing, storageJsonl } from '@threadkeep/cli';
import { textOf } from '@threadkeep/transcript';
import { largeTranscript } from './large-transcript.js';
import { caller, median, round, timed, verdict } from './support.js';

const QUERIES = [
  'why did the compaction summary fail',
  'session-manager.ts',
  'theme colours in the terminal',
  '대시보드 차트',
  'TS2339',
  'export the session as html',
];

const { stateDir, path } = await largeTranscript(100);
const kernel = await createKernel({ plugins: [storageJsonl, routing, recall], stateDir });
const search = (query) => caller(kernel)('sessions.search', { query, key: 'main' });
const used = () => (globalThis.gc(), process.memoryUsage().heapUsed + process.memoryUsage().arrayBuffers);

const [before, stalls] = [used(), monitorEventLoopDelay({ resolution: 1 })];
stalls.enable();
const indexing = await timed(() => search('first'));
stalls.disable();
const grown = used() - before;

async function scan(query) {
  const words = query.toLowerCase().split(' ');
  let matches = 0;
  for await (const line of createInterface(createReadStream(path))) {
    const { message } = JSON.parse(line);
    const text = message ? textOf(message).toLowerCase() : '';
    if (words.some((word) => text.includes(word))) matches++;
  }
  return matches;
}

const [ours, scans] = [[], []];
for (const query of QUERIES) {
  for (let run = 0; run < 3; run++) ours.push(await timed(() => search(query)));
  scans.push(await timed(() => scan(query)));
}
const mib = (bytes) => round(bytes / 2 ** 20);
console.log(
  `${mib(statSync(path).size)} MiB indexed in ${round(indexing / 1000)} s, longest stall ${round(stalls.max / 1e6)} ms; the index counts ${mib((await search('x')).indexBytes)} MiB, and memory grew by ${mib(grown)} MiB`,
);
verdict(
  `a search takes ${round(median(ours))} ms (slowest ${round(Math.max(...ours))}), a scan ${round(median(scans))} ms; ${round(median(scans) / median(ours))}× faster, target 10×`,
  10 * median(ours) <= median(scans),
);
await kernel.close();
