// The providers that need no model, ranked by `threadkeep eval`, and the identifiers that `extractive` keeps. Needs THREADKEEP_CORPUS.
import { evaluate, filesIn, showRanking } from './eval-runs.js';
import { longTranscripts } from './large-transcript.js';
import { verdict } from './support.js';

for (const [name, files] of [
  ['bundled', []],
  ['tool-heavy', [...longTranscripts(), ...filesIn('transcripts/liveclawbench')]],
  ['tau-bench', filesIn('tau-bench')],
  ['LoCoMo', filesIn('locomo')],
])
  showRanking(name, evaluate([...files, '--score-only']));

for (const [name, args, target] of [
  ['long, 4,000 tokens', [...longTranscripts(), '--summary-tokens', '4000'], 96],
  ['long, 2,000 tokens', [...longTranscripts(), '--summary-tokens', '2000'], 90],
  ['tau-bench', filesIn('tau-bench')],
]) {
  const { cuts, needed, providers, recorded } = evaluate(args, ['extractive']);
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
