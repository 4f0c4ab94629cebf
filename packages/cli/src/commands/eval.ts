import { writeFile } from 'node:fs/promises';
import type { Choices, Evaluation } from '@threadkeep/eval';
import { type GlobalFlags, loadSetup, printError, report, warn } from '@threadkeep/library/internal';
import { ThreadkeepError } from '@threadkeep/sdk';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { repeatable, wholeNumber } from './flags.js';

interface Flags extends GlobalFlags, Choices {
  html?: string;
  min?: number;
  minScore?: number;
}

function percentage(text: string): number {
  const value = Number(text.replace(/%$/, ''));
  if (!(value >= 0 && value <= 100) || !text.trim()) throw new InvalidArgumentError('Give a percentage, such as 90.');
  return value < 1 && !text.endsWith('%') ? value * 100 : value;
}

/** The appended ledger lifts every provider, so the gate is on the provider's own text too. */
function enforceRecall({ providers, needed }: Evaluation, min: number): void {
  if (!needed)
    throw new ThreadkeepError(
      'NOTHING_TO_SCORE',
      'No identifier recurs after a cut in these conversations, so --min has nothing to judge.',
    );
  const short = providers.flatMap(({ id, baseline, recall, ownRecall, failures }) => {
    const lower = Math.min(recall ?? 0, ownRecall ?? 0);
    return baseline || (failures === 0 && lower >= min)
      ? []
      : [`"${id}" ${failures ? `failed ${failures} times` : `keeps ${lower.toFixed(1)}% of the needed identifiers`}`];
  });
  if (short.length > 0) throw new ThreadkeepError('BELOW_MINIMUM', `${short.join(', ')}; the minimum is ${min}%.`);
}

function enforceScore({ providers }: Evaluation, min: number): void {
  const short = providers
    .filter(({ baseline, score }) => !baseline && score < min)
    .map(({ id, score }) => `"${id}" scores ${score}`);
  if (short.length > 0) throw new ThreadkeepError('BELOW_MINIMUM', `${short.join(', ')}; the minimum is ${min}.`);
}

async function run(paths: string[], flags: Flags): Promise<void> {
  const { describe, evaluate, readConversations, toHtml } = await import('@threadkeep/eval');
  const setup = await loadSetup(flags);
  const conversations = paths.length > 0 ? await readConversations(setup, paths) : undefined;
  const evaluation = await evaluate(setup, conversations, flags);
  for (const { firstError } of evaluation.providers) if (firstError) warn(firstError);
  report(evaluation, flags.json, describe);
  if (flags.html) await writeFile(flags.html, toHtml(evaluation), { mode: 0o600 });
  if (!flags.json)
    printError(flags.html ? `Wrote ${flags.html}.` : 'Add --html report.html for plots and for what each dropped.');
  if (flags.min !== undefined) enforceRecall(evaluation, flags.min);
  if (flags.minScore !== undefined) enforceScore(evaluation, flags.minScore);
}

export function addEval(program: Command): void {
  program
    .command('eval')
    .description('score compaction providers side by side')
    .argument('[files...]', 'pi transcripts, OpenAI-style message lists or question sets; the bundled set by default')
    .option(
      '--provider <id>',
      'a provider to score; by default all but the built-in ones that would call a model',
      repeatable,
    )
    .option('--model <provider/id>', 'the model that providers are given')
    .option('--judge <provider/id>', 'a model that answers the questions from what each provider kept')
    .option(
      '--context-window <n>',
      'the window to play in (default: a third of a conversation, 6000 to 32000)',
      wholeNumber(2000, 1_000_000),
    )
    .option(
      '--keep-recent-tokens <n>',
      'the kept tail (default: 20000, or a fifth of a short conversation)',
      wholeNumber(0),
    )
    .option('--summary-tokens <n>', 'the summary’s budget (default: 4000, or that fifth)', wholeNumber(50))
    .option('--rounds <n>', 'compactions in a row, for the decay; 1 skips it', wholeNumber(1), 5)
    .addOption(new Option('--score-only', 'skip the cuts at which identifiers are counted').conflicts('min'))
    .option('--html <file>', 'write a report with plots and all that was dropped')
    .option('--min <percent>', 'fail if a provider’s recall, or that of its own text, is lower', percentage)
    .option('--min-score <n>', 'fail if a provider’s score is lower', wholeNumber(0, 100))
    .action((paths: string[], _flags, command: Command) => run(paths, command.optsWithGlobals()));
}
