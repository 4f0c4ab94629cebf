import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { findGateway } from '@threadkeep/gateway';
import type { Kernel } from '@threadkeep/kernel';
import {
  BUNDLED_PROVIDERS,
  CONSOLE_KEY,
  consoleDir,
  consoleLink,
  printError,
  progress,
  type Setup,
  startKernel,
  warn,
  withKernel,
  withoutPaths,
  withScratchDir,
} from '@threadkeep/library/internal';
import { type Branch, type Budget, type Message, type ModelInfo, ThreadkeepError } from '@threadkeep/sdk';
import { editedItems, isInjected, keptBranch, toolCalls } from '@threadkeep/transcript';
import { valueAt } from '@threadkeep/util';
import { type Bill, billFor } from '../player/bill.js';
import { type Playback, Player } from '../player/player.js';
import { AT_THRESHOLD, withCacheOf } from '../player/stand-ins.js';
import { pluginsForBill, pluginsForReplay, standInModels } from './plugins.js';

/** Serves a finished replay to the console, until an interrupt. */
async function showInConsole(
  kernel: Kernel,
  stateDir: string,
  sessionKey: string,
  interrupt: AbortSignal,
): Promise<void> {
  await kernel.serve();
  const presence = await findGateway(stateDir);
  if (!presence)
    throw new ThreadkeepError('NO_GATEWAY', '--open needs the gateway plugin. Remove plugins.entries.gateway.enabled.');
  const link = consoleLink(presence, sessionKey);
  printError(`The console is at ${link}\nPress Ctrl-C to leave.`);
  if (process.stderr.isTTY) {
    // The link is printed, so a machine with no browser needs no error.
    await (await import('open')).default(link).then(
      (browser) => browser.on('error', () => {}),
      () => {},
    );
  }
  if (!interrupt.aborted) await once(interrupt, 'abort');
}

export interface ReplayOptions {
  contextWindow: number;
  provider?: string;
  /** The model whose cache the bill assumes, as `provider/id`. By default, the recording's. */
  model?: string;
  bill: boolean;
  /** Whether to serve the session to the console afterwards, until an interrupt. */
  open?: boolean;
  /** If given, the session is kept there. */
  stateDir?: string;
}

/** What `replay` finds. */
export interface Replayed extends Pick<Playback, 'turns' | 'requestTokens' | 'marks' | 'failures'> {
  sessionKey: string;
  compactions: number;
  peakContextTokens: number;
  contextWindow: number;
  budget: Budget;
  bill?: Bill;
  /** The same with summaries at the threshold alone. */
  baselineBill?: Bill;
}

const OVERRIDES = {
  'session.reset': { mode: 'none' },
  'session.resetByType': null,
  'session.store': null,
  'session.maintenance.mode': 'warn',
  'plugins.entries.recall.config': null,
  gateway: { port: 0 },
  hooks: { enabled: false },
  [CONSOLE_KEY]: consoleDir,
};

/** A transcript's messages from its last reset on. Its own compactions are left out, since the replay makes its own. */
export function messagesToReplay(branch: Branch, name: string): Message[] {
  const end = branch.findLastIndex(({ type }) => type === 'reset') + 1;
  const callIds = new Set<string>();
  return editedItems([...keptBranch(branch.slice(0, end)), ...branch.slice(end)]).flatMap(({ entry, message }) => {
    for (const { id } of toolCalls(message)) callIds.add(id);
    if (message.role === 'compactionSummary' || isInjected(message)) return [];
    if (message.role !== 'toolResult' || callIds.has(message.toolCallId)) return [message];
    warn(`${name}, entry ${entry.id}: a tool result that answers no call is left out.`);
    return [];
  });
}

const replayKey = (): string => `replay:${randomUUID().slice(0, 8)}`;

const countTurns = (messages: readonly Message[]): number => messages.filter(({ role }) => role === 'user').length;

/** Plays the recording again through the configured summariser and the flush, which a stand-in answers. */
function estimateBill(
  setup: Setup,
  messages: readonly Message[],
  { model, provider, signal }: { model: ModelInfo; provider?: string; signal: AbortSignal },
  viewPlanners: readonly string[],
  overrides: object = {},
): Promise<Bill> {
  const player = new Player();
  const chosen = provider ?? valueAt(setup.config, ['agents', 'defaults', 'compaction', 'provider']);
  const isForeign = typeof chosen === 'string' && !BUNDLED_PROVIDERS.includes(chosen);
  return withScratchDir(async (stateDir) => {
    const kernel = await startKernel(setup, {
      stateDir,
      plugins: [player.plugin, standInModels(model, player), ...pluginsForBill(setup.plugins, viewPlanners)],
      provider: isForeign ? 'safeguard' : provider,
      // The stand-in's summary says nothing, and would be asked for again.
      overrides: { ...OVERRIDES, ...overrides, 'agents.defaults.compaction.qualityGuard.enabled': false },
      clock: player.clock,
      log: { level: 'error' },
    });
    try {
      const { key } = await kernel.resolve(viewPlanners.length > 0 ? replayKey() : undefined);
      const onTurn = progress('Estimating the bill, turn', countTurns(messages));
      return billFor([await player.play(kernel, messages, { key, model, signal, onTurn, chargesMisses: true })], model);
    } finally {
      await kernel.close();
    }
  });
}

/** Plays a recording with the user's config and plugins, offline, and gives the result to `tell`. */
export async function replay(
  setup: Setup,
  messages: readonly Message[],
  { contextWindow, provider, ...options }: ReplayOptions,
  tell: (result: Replayed) => void,
): Promise<void> {
  const player = new Player();
  const model = withCacheOf(
    { provider: 'replay', id: 'recording', api: 'replay', contextWindow },
    options.model,
    messages,
  );
  const plugins = [player.plugin, standInModels(model), ...pluginsForReplay(setup.plugins, options.open)];
  const isKept = options.stateDir !== undefined;

  async function play(kernel: Kernel, signal: AbortSignal): Promise<Replayed> {
    // A recording never joins a conversation that is already there. And a plugin of the user's may keep state by key
    // anywhere, and would take the recording for the owner's conversation.
    const main = await kernel.resolve();
    const mayBeMain = isKept && setup.plugins.every(({ bundled }) => bundled);
    const isMain = mayBeMain && !(await kernel.use('storage').get(main.key));
    const route = isMain ? main : await kernel.resolve(replayKey());
    const onTurn = progress('Replaying turn', countTurns(messages));
    const played = await player.play(kernel, messages, { key: route.key, model, signal, onTurn });
    const { turns, requestTokens, marks, failures } = played;
    const { budget } = await kernel.use('compactor').inspect(await kernel.read(route.key), route);
    const viewPlanners = kernel
      .plugins()
      .flatMap(({ name, bundled, hooks }) => (!bundled && hooks.includes('planView') ? name : []));
    return {
      sessionKey: route.key,
      turns,
      compactions: marks.length,
      peakContextTokens: requestTokens.reduce((peak, tokens) => Math.max(peak, tokens), 0),
      contextWindow: budget.contextWindow,
      budget,
      requestTokens,
      marks,
      failures,
      ...(options.bill && {
        bill: await estimateBill(setup, messages, { model, provider, signal }, viewPlanners),
        baselineBill: await estimateBill(setup, messages, { model, provider: 'safeguard', signal }, [], {
          ...AT_THRESHOLD.overrides,
          'agents.defaults.contextPruning': null,
        }),
      }),
    };
  }

  const playIn = (stateDir: string): Promise<void> =>
    withKernel(
      // Otherwise an erasure in the console would reach the user's workspace.
      isKept ? setup : { ...setup, config: withoutPaths(setup.config) },
      { overrides: OVERRIDES, provider: provider ?? 'extractive', stateDir, plugins },
      async (kernel, interrupt) => {
        const result = await play(kernel, interrupt);
        tell(result);
        if (options.open) await showInConsole(kernel, stateDir, result.sessionKey, interrupt);
      },
    );
  await (isKept ? playIn(setup.stateDir) : withScratchDir(playIn));
}
