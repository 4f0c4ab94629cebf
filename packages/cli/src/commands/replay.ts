import { randomUUID } from 'node:crypto';
import {
  type Bill,
  describeBill,
  drawChart,
  estimateBill,
  type Mark,
  openTranscript,
  Player,
  pluginsForReplay,
  PrefixCache,
  type RecordedTurn,
  sampleTurns,
  showInConsole,
  toTurns,
} from '@threadkeep/eval';
import type { Kernel } from '@threadkeep/kernel';
import {
  CONSOLE_KEY,
  consoleDir,
  count,
  type GlobalFlags,
  loadSetup,
  progress,
  report,
  table,
  warn,
  withKernel,
  withoutPaths,
  withScratchDir,
} from '@threadkeep/library/internal';
import { type Budget, ThreadkeepError } from '@threadkeep/sdk';
import type { Command } from 'commander';
import { wholeNumber } from './flags.js';

interface Flags extends GlobalFlags {
  contextWindow: number;
  provider?: string;
  bill: boolean;
  open?: boolean;
}

interface Replayed {
  sessionKey: string;
  turns: number;
  compactions: number;
  peakContextTokens: number;
  contextWindow: number;
  budget: Budget;
  requestTokens: number[];
  marks: Mark[];
  failures: string[];
  bill?: Bill;
}

async function playAll(
  kernel: Kernel,
  player: Player,
  turns: RecordedTurn[],
  mayBeMain: boolean,
  interrupt: AbortSignal,
): Promise<Replayed> {
  // A recording never joins a conversation that is already there.
  const main = await kernel.resolve();
  const taken = await kernel.use('storage').get(main.key);
  const route = mayBeMain && !taken ? main : await kernel.resolve(`replay:${randomUUID().slice(0, 8)}`);

  const failures: string[] = [];
  const advance = progress('Replaying turn', turns.length);
  for (const [index, turn] of turns.entries()) {
    interrupt.throwIfAborted();
    const failure = await player.play(kernel, route.key, turn);
    if (failure) failures.push(`Turn ${index + 1}: ${failure}`);
    advance(index + 1);
  }
  const { budget } = await kernel.use('compactor').inspect(await kernel.read(route.key), route);
  return {
    sessionKey: route.key,
    turns: turns.length,
    compactions: player.marks.length,
    peakContextTokens: player.requests.reduce((peak, tokens) => Math.max(peak, tokens), 0),
    contextWindow: budget.contextWindow,
    budget,
    requestTokens: player.requests,
    marks: player.marks,
    failures,
  };
}

function describe({
  turns,
  compactions,
  peakContextTokens,
  contextWindow,
  budget,
  requestTokens,
  marks,
  failures,
  bill,
}: Replayed): string {
  const lines = marks.map((mark) => [
    `▲ turn ${mark.turn}`,
    `${count(mark.tokensBefore)} → ${count(mark.tokensAfter)} tokens`,
    mark.reason === 'threshold' ? 'in the background' : 'to make room',
    mark.provider + (mark.degraded ? ' (degraded)' : ''),
  ]);
  const total = `${turns} turns, ${compactions} compactions. The largest request had ${count(peakContextTokens)} of ${count(contextWindow)} tokens.`;
  const chart = drawChart(
    requestTokens,
    marks.map((mark) => mark.afterRequests),
    budget,
  );
  return [chart, table(lines), failures.join('\n'), total, bill && describeBill(bill)].filter(Boolean).join('\n\n');
}

async function replay(path: string | undefined, flags: Flags): Promise<void> {
  const skip = (entryId: string, what: string): void => warn(`${path}, entry ${entryId}: ${what} is left out.`);
  const turns = path === undefined ? sampleTurns() : toTurns((await openTranscript(path)).branch, skip);
  if (turns.length === 0) throw new ThreadkeepError('EMPTY_TRANSCRIPT', `${path} holds no messages to replay.`);
  const setup = await loadSetup(flags);
  const { contextWindow, provider } = flags;
  const player = new Player(turns, contextWindow, flags.open ? new PrefixCache() : undefined, {
    hasHousekeeping: false,
  });
  const overrides = {
    'plugins.entries.runner.config.maxSteps': Number.MAX_SAFE_INTEGER,
    'plugins.entries.runner.config.maxRepeats': Number.MAX_SAFE_INTEGER,
    'session.reset': { mode: 'none' },
    'session.resetByType': null,
    'session.resetTriggers': null,
    'session.store': null,
    'session.maintenance.mode': 'warn',
    'plugins.entries.recall.config': null,
    gateway: { port: 0, endpoint: { enabled: false } },
    hooks: { enabled: false },
    [CONSOLE_KEY]: consoleDir,
  };
  const plugins = [player.plugin, ...pluginsForReplay(setup.plugins, { isShown: flags.open })];
  const isKept = flags.stateDir !== undefined;
  // A plugin of the user's may keep state by key anywhere, and would take the recording for the owner's conversation.
  const mayBeMain = isKept && setup.plugins.every(({ bundled }) => bundled);
  const playIn = (stateDir: string): Promise<void> =>
    withKernel(
      // Otherwise an erasure in the console would reach the user's workspace.
      isKept ? setup : { ...setup, config: withoutPaths(setup.config) },
      { overrides, provider: provider ?? 'extractive', stateDir, plugins },
      async (kernel, interrupt) => {
        const result = await playAll(kernel, player, turns, mayBeMain, interrupt);
        if (flags.bill)
          result.bill = await estimateBill(setup, { turns, contextWindow, provider, overrides }, interrupt);
        report(result, flags.json, describe);
        player.finish();
        if (flags.open) await showInConsole(kernel, stateDir, result.sessionKey, interrupt);
      },
    );
  await (isKept ? playIn(setup.stateDir) : withScratchDir(playIn));
}

export function addReplay(program: Command): void {
  program
    .command('replay')
    .description('feed a recorded conversation through the pipeline, offline, and draw its context')
    .argument('[file]', 'a transcript in pi’s format; a bundled sample by default')
    .option('--context-window <n>', 'the window, in tokens', wholeNumber(1000), 32_000)
    .option('--provider <id>', 'the compaction provider (default: extractive, and yours for the bill)')
    .option('--no-bill', 'do not estimate what a real model would be sent')
    .option('--open', 'then show it in the console')
    .action((path: string | undefined, _flags, command: Command) => replay(path, command.optsWithGlobals()));
}
