import {
  count,
  type GlobalFlags,
  loadSetup,
  printError,
  report,
  trialKey,
  withIsolatedKernel,
} from '@threadkeep/library/internal';
import { buildContext, contextItems, countMessages } from '@threadkeep/transcript';
import type { Command } from 'commander';
import { wholeNumber } from './flags.js';

interface Flags extends GlobalFlags {
  provider?: string;
  model?: string;
  keepRecentTokens?: number;
  summaryTokens?: number;
}

async function compact(path: string, flags: Flags): Promise<void> {
  const { readConversation } = await import('@threadkeep/eval');
  const setup = await loadSetup(flags);
  const { header, branch } = await readConversation(setup, path);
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
    .argument('<file>', 'a transcript or a list of messages')
    .option('--provider <id>', 'the compaction provider; with no model set, "extractive"')
    .option('--model <provider/id>', 'the model that summarises')
    .option('--keep-recent-tokens <n>', 'the size of the kept tail', wholeNumber(0))
    .option('--summary-tokens <n>', 'the most that the summary may take', wholeNumber(50))
    .action((path: string, _flags, command: Command) => compact(path, command.optsWithGlobals()));
}
