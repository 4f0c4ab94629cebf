import { resolveAgent } from '@threadkeep/conventions';
import { definePlugin, type Host, type Plugin, type Tap, z } from '@threadkeep/sdk';
import { BUNDLED, Lanes, repeat } from '@threadkeep/util';
import { registerAgents } from './agents.js';
import { cleanUp, type CleanupOptions, cleanupOptions, type CleanupReport, inBrief, pastLimits } from './cleanup.js';
import { registerDoctor } from './doctor.js';
import { config } from './settings.js';

/**
 * Enforces `maxEntries` a batch at a time, so that no single write pays for a cleanup. It counts new rows, and
 * looks at the store only when they could have reached the high-water mark.
 * @param sweep Cleans an agent's store up, and returns the number of rows that are left.
 */
function capRowsInBatches(
  host: Host,
  maxEntries: number,
  sweep: (agentId: string) => Promise<number>,
): Tap<'openSession'> {
  const batch = maxEntries < 50 ? 1 : Math.max(25, Math.ceil(maxEntries / 10));
  const highWater = maxEntries + batch;
  const rowsUntilCheck = new Map<string, number>();
  const beingChecked = new Set<string>();

  async function check(agentId: string, newKey: string): Promise<void> {
    let total = 0;
    try {
      // The new row is there once its turn has ended.
      total = await host.hold(newKey, async () => (await host.use('storage').list(agentId, { limit: 1 })).total);
      if (total >= highWater) total = await sweep(agentId);
    } finally {
      // A store that stays too full, as under `warn`, is looked at again when it has grown by a tenth.
      rowsUntilCheck.set(agentId, total < highWater ? highWater - total : Math.max(batch, total / 10));
      beingChecked.delete(agentId);
    }
  }

  return (_change, { session: { row, agentId, key } }) => {
    if (row || beingChecked.has(agentId)) return;
    const left = (rowsUntilCheck.get(agentId) ?? 0) - 1;
    rowsUntilCheck.set(agentId, left);
    if (left > 0) return;
    beingChecked.add(agentId);
    host.background('Session maintenance', () => check(agentId, key));
  };
}

export type { CleanupReport } from './cleanup.js';

const SWEEP_MS = 3_600_000;

/** Keeps each store within its limits on age, count and disk, and explains what is wrong with a setup. */
export const maintenance: Plugin = definePlugin({
  name: 'maintenance',
  ...BUNDLED,
  requires: ['storage', 'upkeep'],
  hooks: { planMaintenance: { kind: 'waterfall', failure: 'thrown', resultFields: ['rows'] } },
  uses: ['workspace', 'queue', 'models', 'tokenizer', 'compactor'],
  config,
  restrictions: {
    unsupported: [
      {
        path: /^session\.maintenance\.preserveRecent$/,
        harmless: [false],
        fix: 'remove it, and keep sessions with pruneAfter and maxEntries, or with mode: "warn"',
      },
    ],
  },
  setup(api) {
    const cleanups = new Lanes();
    const clean = (agentId: string, options?: CleanupOptions): Promise<CleanupReport> =>
      cleanups.run(agentId, () => cleanUp(api, agentId, options));

    async function sweep(agentId: string): Promise<number> {
      const { applied, wouldMutate, history, warnings, beforeCount, afterCount } = await clean(agentId);
      if (wouldMutate && applied) api.log.info(`Cleanup of agent "${agentId}" deleted ${inBrief(history)}.`);
      if (wouldMutate && !applied) api.log.warn(pastLimits(agentId, history));
      for (const warning of warnings) api.log.warn(warning);
      return applied ? afterCount : beforeCount;
    }

    api.on('openSession', capRowsInBatches(api, api.config['session.maintenance'].maxEntries, sweep));

    api.onServe(() =>
      repeat(api, 'Session maintenance', SWEEP_MS, async () => {
        for (const agentId of await api.use('storage').agents()) await sweep(agentId);
      }),
    );

    api.registerMethod({
      name: 'sessions.cleanup',
      description: 'Plans a cleanup, and carries it out under `enforce` unless it is a `dryRun`.',
      params: cleanupOptions.extend({ agent: z.string().optional(), allAgents: z.boolean().optional() }),
      async run({ agent, allAgents, ...options }) {
        if (!allAgents) return clean(await resolveAgent(api, agent), options);
        return {
          allAgents,
          stores: await Promise.all((await api.use('storage').agents()).map((agentId) => clean(agentId, options))),
        };
      },
    });
    registerDoctor(api);
    registerAgents(api);
  },
});
