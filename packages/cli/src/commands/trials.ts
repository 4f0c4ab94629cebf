// The commands that try compaction on recorded conversations, and change no session.
import { writeFile } from 'node:fs/promises';
import type { Choices, Evaluation, ReplayOptions } from '@threadkeep/eval';
import {
  count,
  type GlobalFlags,
  loadSetup,
  printError,
  report,
  trialKey,
  warn,
  withIsolatedKernel,
} from '@threadkeep/library/internal';
import { type PreviewOptions, ThreadkeepError } from '@threadkeep/sdk';
import { buildContext, contextItems, countMessages } from '@threadkeep/transcript';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { conversationOption, repeatable, wholeNumber } from './flags.js';

type CompactFlags = GlobalFlags & PreviewOptions & { model?: string; conversation?: number };

async function compact(path: string, flags: CompactFlags): Promise<void> {
  const { readConversation } = await import('@threadkeep/eval');
  const setup = await loadSetup(flags);
  const { header, branch } = await readConversation(setup, path, flags.conversation);
  const overrides = {
    'agents.defaults.compaction.model': flags.model,
    'agents.defaults.compaction.keepRecentTokens': flags.keepRecentTokens,
    'plugins.entries.compaction.config.summaryTokens': flags.summaryTokens,
  };
  await withIsolatedKernel(setup, { overrides, provider: flags.provider }, async (kernel, signal) => {
    const result = await kernel
      .use('compactor')
      .preview({ key: trialKey(), agentId: 'main', header, branch, bytes: 0 }, { signal });
    if (result) {
      printError(
        `${count(result.tokensBefore)} → ${count(result.tokensAfter)} tokens with "${result.provider}"; kept from entry ${result.firstKeptEntryId}. Nothing was written.`,
      );
      return report(result, flags.json, ({ summary }) => summary);
    }
    const tokens = countMessages(buildContext(branch), kernel.use('tokenizer'));
    printError(
      `Nothing to compact: all ${count(tokens)} tokens fit in the kept tail. Try a smaller --keep-recent-tokens.`,
    );
    const firstKeptEntryId = contextItems(branch).find(({ entry }) => entry.type !== 'compaction')?.entry.id ?? null;
    report({ summary: '', firstKeptEntryId, tokensBefore: tokens, tokensAfter: tokens }, flags.json, () => '');
  });
}

export function addCompact(program: Command): void {
  program
    .command('compact')
    .description('show what one compaction of a transcript would give; writes nothing')
    .argument('<file>', 'a session file of Threadkeep or another agent, or a list of messages')
    .addOption(conversationOption())
    .option('--provider <id>', 'the compaction provider; with no model set, "extractive"')
    .option('--model <provider/id>', 'the model that summarises')
    .option('--keep-recent-tokens <n>', 'the size of the kept tail', wholeNumber(0))
    .option('--summary-tokens <n>', 'the most that the summary may take', wholeNumber(50))
    .action((path: string, _flags, command: Command) => compact(path, command.optsWithGlobals()));
}

interface EvalFlags extends GlobalFlags, Choices {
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

async function runEval(paths: string[], flags: EvalFlags): Promise<void> {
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
    .argument('[files...]', 'session files, lists of messages or question sets; the bundled set by default')
    .option(
      '--provider <id>',
      'a provider to score; by default all but the built-in ones that would call a model',
      repeatable,
    )
    .option('--model <provider/id>', 'the model that providers are given')
    .option('--judge <provider/id>', 'a model that answers the questions from what each provider kept')
    .option(
      '--context-window <n>',
      'the window to play in (default: a third of a conversation, 6000 to 32000; 200000 for the bills)',
      wholeNumber(2000, 1_000_000),
    )
    .option(
      '--keep-recent-tokens <n>',
      'the kept tail (default: 20000, or a fifth of a short conversation)',
      wholeNumber(0),
    )
    .option('--summary-tokens <n>', 'the summary’s budget (default: 4000, or that fifth)', wholeNumber(50))
    .option('--rounds <n>', 'compactions in a row, for the decay; 1 skips it', wholeNumber(1), 5)
    .addOption(
      new Option('--score-only', 'skip the bills, and the cuts at which identifiers are counted').conflicts('min'),
    )
    .option('--html <file>', 'write a report with plots and all that was dropped')
    .option('--min <percent>', 'fail if a provider’s recall, or that of its own text, is lower', percentage)
    .option('--min-score <n>', 'fail if a provider’s score is lower', wholeNumber(0, 100))
    .action((paths: string[], _flags, command: Command) => runEval(paths, command.optsWithGlobals()));
}

type ReplayFlags = GlobalFlags &
  Omit<ReplayOptions, 'contextWindow'> & { contextWindow?: number; conversation?: number };

/** A real recording is billed in a window like its model's. The sample is short, and would never be compacted in that. */
const WINDOWS = { file: 200_000, sample: 32_000 };

async function runReplay(path: string | undefined, flags: ReplayFlags): Promise<void> {
  const { describeReplay, messagesToReplay, readConversation, replay, sampleConversation } = await import(
    '@threadkeep/eval'
  );
  const setup = await loadSetup(flags);
  const { name, branch } =
    path === undefined ? sampleConversation() : await readConversation(setup, path, flags.conversation);
  const messages = messagesToReplay(branch, name);
  if (messages.length === 0) throw new ThreadkeepError('EMPTY_TRANSCRIPT', `${path} holds no messages to replay.`);
  const contextWindow = flags.contextWindow ?? (path === undefined ? WINDOWS.sample : WINDOWS.file);
  await replay(setup, messages, { ...flags, contextWindow }, (result) => report(result, flags.json, describeReplay));
}

export function addReplay(program: Command): void {
  program
    .command('replay')
    .description('feed a recorded conversation through the pipeline, offline, and draw its context')
    .argument('[file]', 'a session of Threadkeep, Claude Code, Codex, OpenCode or others; a bundled sample by default')
    .addOption(conversationOption())
    .option(
      '--context-window <n>',
      'the window, in tokens (default: 200000, or 32000 for the sample)',
      wholeNumber(1000),
    )
    .option('--provider <id>', 'the compaction provider (default: extractive, and yours for the bill)')
    .option('--model <provider/id>', 'the model whose cache the bill assumes (default: the recording’s)')
    .option('--no-bill', 'do not estimate what a real model would be sent')
    .option('--open', 'then show it in the console')
    .action((path: string | undefined, _flags, command: Command) => runReplay(path, command.optsWithGlobals()));
}
