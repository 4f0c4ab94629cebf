import type { ReplayOptions } from '@threadkeep/eval';
import { type GlobalFlags, loadSetup, report } from '@threadkeep/library/internal';
import { ThreadkeepError } from '@threadkeep/sdk';
import type { Command } from 'commander';
import { wholeNumber } from './flags.js';

async function run(path: string | undefined, flags: GlobalFlags & ReplayOptions): Promise<void> {
  const { describeReplay, messagesToReplay, readConversation, replay, sampleConversation } = await import(
    '@threadkeep/eval'
  );
  const setup = await loadSetup(flags);
  const { name, branch } = path === undefined ? sampleConversation() : await readConversation(setup, path);
  const messages = messagesToReplay(branch, name);
  if (messages.length === 0) throw new ThreadkeepError('EMPTY_TRANSCRIPT', `${path} holds no messages to replay.`);
  await replay(setup, messages, flags, (result) => report(result, flags.json, describeReplay));
}

export function addReplay(program: Command): void {
  program
    .command('replay')
    .description('feed a recorded conversation through the pipeline, offline, and draw its context')
    .argument('[file]', 'a transcript or a list of messages; a bundled sample by default')
    .option('--context-window <n>', 'the window, in tokens', wholeNumber(1000), 32_000)
    .option('--provider <id>', 'the compaction provider (default: extractive, and yours for the bill)')
    .option('--no-bill', 'do not estimate what a real model would be sent')
    .option('--open', 'then show it in the console')
    .action((path: string | undefined, _flags, command: Command) => run(path, command.optsWithGlobals()));
}
