import { agentIdOf, definePlugin, type Plugin, z } from '@threadkeep/sdk';
import { BUNDLED, Lanes, repeat } from '@threadkeep/util';
import { registerAgents } from './agents.js';
import { cleanUp, type CleanupOptions, type CleanupReport } from './cleanup.js';
import { capRowsInBatches } from './row-cap.js';
import { inBrief, pastLimits } from './history.js';
import { askPlugins, examine } from './doctor.js';
import { settingsSchema } from './settings.js';

export type { CleanupReport } from './cleanup.js';

const SWEEP_MS = 3_600_000;
const flag = z.boolean();
const modelName = z.string().optional();
/** For `doctor`. The compaction and flush plugins own these keys. */
const housekeeping = z.object({
  model: modelName,
  memoryFlush: z.object({ enabled: flag.optional(), model: modelName }).optional(),
});

/** Keeps each store within its limits on age, count and disk, and explains what is wrong with a setup. */
export const maintenance: Plugin = definePlugin({
  name: 'maintenance',
  ...BUNDLED,
  requires: ['storage', 'upkeep'],
  hooks: { planMaintenance: { kind: 'waterfall', failure: 'thrown', resultFields: ['rows'] } },
  uses: ['workspace', 'queue', 'models', 'tokenizer', 'compactor'],
  config: {
    'session.maintenance': settingsSchema,
    'agents.defaults.compaction': housekeeping,
    'agents.list': z.array(z.object({ id: z.string() })).default([]),
  },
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
    const settings = api.config['session.maintenance'];
    const cleanups = new Lanes();
    const clean = (agentId: string, options?: CleanupOptions): Promise<CleanupReport> =>
      cleanups.run(agentId, () => cleanUp(api, settings, agentId, options));
    const agentFor = async (agentId?: string): Promise<string> =>
      agentIdOf((await api.resolve(undefined, agentId)).key);

    async function sweep(agentId: string): Promise<number> {
      const { applied, wouldMutate, history, warnings, beforeCount, afterCount } = await clean(agentId);
      if (wouldMutate && applied) api.log.info(`Cleanup of agent "${agentId}" deleted ${inBrief(history)}.`);
      if (wouldMutate && !applied) api.log.warn(pastLimits(agentId, history));
      for (const warning of warnings) api.log.warn(warning);
      return applied ? afterCount : beforeCount;
    }

    api.on('openSession', capRowsInBatches(api, settings.maxEntries, sweep));

    api.onServe(() =>
      repeat(api, 'Session maintenance', SWEEP_MS, async () => {
        for (const agentId of await api.use('storage').agents()) await sweep(agentId);
      }),
    );

    api.registerMethod({
      name: 'sessions.cleanup',
      description: 'Plans a cleanup, and carries it out under `enforce` unless it is a `dryRun`.',
      params: z
        .strictObject({
          agent: z.string(),
          activeKey: z.string(),
          allAgents: flag,
          enforce: flag,
          dryRun: flag,
          fixMissing: flag,
        })
        .partial(),
      async run({ agent, allAgents, ...options }) {
        if (!allAgents) return clean(await agentFor(agent), options);
        return {
          allAgents,
          stores: await Promise.all((await api.use('storage').agents()).map((agentId) => clean(agentId, options))),
        };
      },
    });
    api.registerMethod({
      name: 'doctor',
      description: 'Checks the models, the stores and how often sessions compact. With `fix`, repairs what it can.',
      params: z.strictObject({ fix: flag.default(false), callModels: flag.default(true) }),
      async run({ fix, callModels }, caller) {
        // Routing fails on a store that cannot be read, which is just what there is to examine.
        const named = await agentFor().then(
          (agentId) => [agentId],
          () => [],
        );
        const { model, memoryFlush } = api.config['agents.defaults.compaction'];
        const configured = {
          agents: api.config['agents.list'].map(({ id }) => id),
          summaryModel: model,
          flushModel: memoryFlush?.enabled === false ? undefined : memoryFlush?.model,
        };
        const findings = await examine(
          api,
          settings,
          [...new Set([...named, ...(await api.use('storage').agents())])],
          fix,
          callModels ? configured : undefined,
        );
        return { findings: [...findings, ...(await askPlugins(api, caller))] };
      },
    });
    registerAgents(api, api.config['agents.list']);
  },
});
