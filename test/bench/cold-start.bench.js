// What importing the published library, opening it on new files and answering a first call add to a cold process.
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { median, remoteModel, round, scratch, verdict } from './support.js';

const PAIRS = 15;
const TARGET_MS = 200;

const run = (script, ...args) =>
  execFileSync(process.execPath, [fileURLToPath(new URL(script, import.meta.url)), ...args], { env: {} });

run('../../packages/cli/scripts/app.js');
const model = await remoteModel({ api: 'openai-completions' });
const cold = (...args) => JSON.parse(run('cold-start-process.js', model.providerConfig.baseUrl, ...args));
const pairs = Array.from({ length: PAIRS }, () => ({ bare: cold(), kept: cold(scratch()) }));
model.close();
// A lint would take it for source.
rmSync(new URL('../../app', import.meta.url), { recursive: true });

const added = (clock) => median(pairs.map(({ bare, kept }) => kept[clock] - bare[clock]));
for (const clock of ['processor', 'elapsed']) {
  const alone = median(pairs.map(({ bare }) => bare[clock]));
  console.log(`${clock} time: ${round(alone)} ms with the AI SDK alone, and ${round(added(clock))} ms more with us`);
}
verdict(`a cold start adds ${round(added('elapsed'))} ms (under ${TARGET_MS})`, added('elapsed') < TARGET_MS);
