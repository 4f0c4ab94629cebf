import { writeFile } from 'node:fs/promises';
import { ThreadkeepError } from '@threadkeep/sdk';
import { type Command, InvalidArgumentError } from 'commander';
import { type GlobalFlags, loadSetup } from '../boot.js';
import { createWitness } from '../eval/contestants.js';
import { evaluate } from '../eval/evaluate.js';
import { toHtml } from '../eval/html.js';
import { readConversations, sampleConversation } from '../eval/inputs.js';
import { describe, type Evaluation, percent } from '../eval/report.js';
import { withIsolatedKernel } from '../isolation.js';
import { printError, report, warn } from '../terminal.js';
import { repeatable, requireProvider, wholeNumber } from './flags.js';

interface Flags extends GlobalFlags {
  provider?: string[];
  model?: string;
  keepRecentTokens?: number;
  summaryTokens?: number;
  rounds: number;
  html?: string;
  min?: number;
}

/** These call a model many times, so they run only when named. */
const MODEL_PROVIDERS = ['default', 'safeguard'];

function percentage(text: string): number {
  const value = Number(text.replace(/%$/, ''));
  if (!(value >= 0 && value <= 100) || !text.trim()) throw new InvalidArgumentError('Give a percentage, such as 90.');
  return value < 1 && !text.endsWith('%') ? value * 100 : value;
}

/** The appended ledger lifts every provider, so the gate is on the provider's own text too. */
function enforce({ providers, needed }: Evaluation, min: number): void {
  if (needed === 0)
    throw new ThreadkeepError(
      'NOTHING_TO_SCORE',
      'No identifier recurs after a cut in these conversations, so --min has nothing to judge.',
    );
  const short = providers.flatMap(({ id, baseline, recall, ownRecall, failures }) => {
    const lower = Math.min(recall ?? 0, ownRecall ?? 0);
    return baseline || (failures === 0 && lower >= min)
      ? []
      : [`"${id}" ${failures ? `failed ${failures} times` : `keeps ${percent(lower)} of the needed identifiers`}`];
  });
  if (short.length > 0) throw new ThreadkeepError('BELOW_MINIMUM', `${short.join(', ')}; the minimum is ${min}%.`);
}

async function run(paths: string[], flags: Flags): Promise<void> {
  const conversations =
    paths.length > 0 ? (await Promise.all(paths.map(readConversations))).flat() : [sampleConversation()];
  const [setup, witness] = [await loadSetup(flags), createWitness()];
  const evaluation = await withIsolatedKernel(
    setup,
    { plugins: [...setup.plugins, witness], overrides: { 'agents.defaults.compaction.model': flags.model } },
    (kernel, signal) => {
      const providers = [
        ...new Set(
          flags.provider ??
            [...kernel.registered('compactionProviders').keys()].filter((id) => !MODEL_PROVIDERS.includes(id)),
        ),
      ];
      for (const id of providers) requireProvider(kernel, id);
      return evaluate(kernel, conversations, { ...flags, providers, signal, lastReturned: () => witness.last() });
    },
  );
  for (const { firstError } of evaluation.providers) if (firstError) warn(firstError);
  report(evaluation, flags.json, describe);
  if (flags.html) await writeFile(flags.html, toHtml(evaluation), { mode: 0o600 });
  if (!flags.json)
    printError(flags.html ? `Wrote ${flags.html}.` : 'Add --html report.html for plots and for what each dropped.');
  if (flags.min !== undefined) enforce(evaluation, flags.min);
}

export function addEval(program: Command): void {
  program
    .command('eval')
    .description('score compaction providers side by side')
    .argument('[files...]', 'pi transcripts or OpenAI-style message lists; a bundled sample by default')
    .option('--provider <id>', 'a provider to score; by default all but the two that use the model', repeatable)
    .option('--model <provider/id>', 'the model that providers are given')
    .option(
      '--keep-recent-tokens <n>',
      'the kept tail (default: 20000, or a fifth of a short conversation)',
      wholeNumber(0),
    )
    .option('--summary-tokens <n>', 'the summary’s budget (default: 4000, or that fifth)', wholeNumber(50))
    .option('--rounds <n>', 'compactions in a row, for the decay; 1 skips it', wholeNumber(1), 5)
    .option('--html <file>', 'write a report with plots and all that was dropped')
    .option('--min <percent>', 'fail if a provider’s recall, or that of its own text, is lower', percentage)
    .action((paths: string[], _flags, command: Command) => run(paths, command.optsWithGlobals()));
}
