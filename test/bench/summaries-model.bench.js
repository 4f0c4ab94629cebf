// Every built-in provider with a real model, on one short tool-heavy session, which a CPU can summarise in minutes.
// THREADKEEP_BENCH_MODEL names the model. Needs THREADKEEP_CORPUS.
import { evaluate, filesIn, showRanking } from './eval-runs.js';

const { THREADKEEP_BENCH_MODEL: model } = process.env;
const PROVIDERS = ['extractive', 'masking', 'observations', 'default', 'safeguard'];

if (model) {
  const flags = ['--score-only', '--model', model, '--context-window', '2400', '--keep-recent-tokens', '240'];
  showRanking('tool-heavy', evaluate([...filesIn('transcripts/liveclawbench').slice(0, 1), ...flags], PROVIDERS));
} else console.log('Skipped: set THREADKEEP_BENCH_MODEL to a model that is running.');
