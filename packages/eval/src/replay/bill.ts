import { BUNDLED_PROVIDERS, count, memoryFlush, type Overrides, progress, type Setup, startKernel, table, valueAt, withScratchDir, workspace } from '@threadkeep/library/internal';
import { definePlugin, type Plugin } from '@threadkeep/sdk';
import { type Counts, type Point, pointOf, sum, sumBy } from '@threadkeep/usage';
import { Player } from '../player/player.js';
import { CACHE_TTL_MS, PrefixCache } from '../player/prefix-cache.js';
import { withoutFiles } from '../player/stand-ins.js';
import { pluginsForReplay } from './offline.js';
import type { RecordedTurn } from './script.js';

const CACHE_READ_PRICE = 0.1;

/** `billedInput` is `input` plus the cached tokens at their lower price. */
type Line = Pick<Counts, 'calls' | 'input' | 'cacheRead' | 'output'> & { billedInput: number };

/** What a real model would be sent, in tokens. */
export interface Bill {
  estimated: true;
  cacheTtlMs: number;
  cacheReadPrice: number;
  total: Line;
  byPurpose: Record<string, Line>;
}

/** What to replay, and how. */
interface BillOptions {
  turns: readonly RecordedTurn[];
  contextWindow: number;
  /** The provider that was named on the command line. */
  provider?: string;
  overrides: Overrides;
}

export function lineOf({ calls, input, cacheRead, output }: Counts): Line {
  return { calls, input, cacheRead, output, billedInput: Math.round(input + cacheRead * CACHE_READ_PRICE) };
}

/** A user's plugin has seen the recording once, and a provider among them may call a paid service. */
function pluginsFor({ plugins }: Setup): Plugin[] {
  const kept = pluginsForReplay(plugins)
    .filter(({ provides }) => !provides?.includes('workspace'))
    .map((plugin) => (plugin.bundled || plugin.provides?.length ? plugin : { ...plugin, setup: () => {} }));
  const hasFlush = plugins.includes(memoryFlush) && plugins.some(({ provides }) => provides?.includes('workspace'));
  return hasFlush ? [...kept, withoutFiles(workspace), memoryFlush] : kept;
}

/** Plays the recording through the configured summariser and the flush, with a stand-in that counts what it is sent. */
export async function estimateBill(setup: Setup, options: BillOptions, interrupt: AbortSignal): Promise<Bill> {
  const { turns, contextWindow } = options;
  const player = new Player(turns, contextWindow, new PrefixCache());
  const calls: Point[] = [];
  const meter = definePlugin({
    name: 'replay-meter',
    bundled: true,
    setup: (api) =>
      api.on('event', (event) => {
        if (event.type === 'modelCalled') calls.push(pointOf(0, event));
      }),
  });
  const chosen = options.provider ?? valueAt(setup.config, ['agents', 'defaults', 'compaction', 'provider']);
  const isForeign = typeof chosen === 'string' && !BUNDLED_PROVIDERS.includes(chosen);

  await withScratchDir(async (stateDir) => {
    const kernel = await startKernel(setup, {
      stateDir,
      plugins: [player.plugin, meter, ...pluginsFor(setup)],
      provider: isForeign ? 'safeguard' : options.provider,
      // The stand-in's summary says nothing, and would be asked for again.
      overrides: { ...options.overrides, 'agents.defaults.compaction.qualityGuard.enabled': false },
      clock: player.clock,
      log: { level: 'error' },
    });
    try {
      const { key } = await kernel.resolve();
      const advance = progress('Estimating the bill, turn', turns.length);
      for (const [index, turn] of turns.entries()) {
        interrupt.throwIfAborted();
        await player.play(kernel, key, turn);
        advance(index + 1);
      }
    } finally {
      await kernel.close();
    }
  });

  const purposes = Object.entries(sumBy(calls, 'purpose'));
  return {
    estimated: true,
    cacheTtlMs: CACHE_TTL_MS,
    cacheReadPrice: CACHE_READ_PRICE,
    total: lineOf(sum(calls)),
    byPurpose: Object.fromEntries(purposes.map(([purpose, counts]) => [purpose, lineOf(counts)])),
  };
}

export function describeBill({ total, byPurpose }: Bill): string {
  const lines = Object.entries({ ...byPurpose, Total: total }).map(([name, line]) => [
    name,
    ...[line.calls, line.input, line.cacheRead, line.billedInput, line.output].map(count),
  ]);
  return [
    'An estimate of the bill with a real model and these settings, in tokens:',
    table([['Purpose', 'Calls', 'Uncached', 'Cached', 'Billed input', 'Output'], ...lines]),
    `It assumes a prompt cache that lasts ${CACHE_TTL_MS / 60_000} minutes and is read at ${CACHE_READ_PRICE} of the price.`,
  ].join('\n');
}
