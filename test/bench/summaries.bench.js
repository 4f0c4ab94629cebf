// What `extractive` keeps, by `threadkeep eval`. Needs THREADKEEP_CORPUS.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { longTranscripts } from './large-transcript.js';
import { COMMAND, corpus, scratch, verdict } from './support.js';

for (const [name, args, target] of [
  ['long, 4,000 tokens', [...longTranscripts(), '--summary-tokens', '4000'], 96],
  ['long, 2,000 tokens', [...longTranscripts(), '--summary-tokens', '2000'], 90],
  ['tau-bench', [join(corpus(), 'tau-bench/airline-100.json')]],
]) {
  const output = execFileSync(process.execPath, [COMMAND, 'eval', ...args, '--json', '--state-dir', scratch()], {
    maxBuffer: Infinity,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const { cuts, needed, providers, recorded } = JSON.parse(output);
  const row = ({ id, recall, decay, latestRequest, requests, constraints, meanTokens, maxTokens }) => [
    id,
    { recall, afterFive: decay[5], latestRequest, requests, constraints, meanTokens, maxTokens },
  ];
  console.log(`${name}: ${cuts} cuts, ${needed} needed`);
  console.table(Object.fromEntries(providers.map(row)));
  if (recorded)
    console.log(
      `at ${recorded.cuts} recorded compactions, ${recorded.needed} needed: ${recorded.providers.map(({ id, recall }) => `${id} ${recall}`).join(', ')}`,
    );
  const { recall, latestRequest } = providers.find(({ id }) => id === 'extractive');
  if (target)
    verdict(
      `recall ${recall}%, target ${target}%; the latest request kept ${latestRequest}%`,
      recall >= target && latestRequest === 100,
    );
}
