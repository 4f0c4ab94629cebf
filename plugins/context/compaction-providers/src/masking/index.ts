import { definePlugin, type Plugin, z } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { maskingProvider, planMasks } from './provider.js';

/** Registers `masking`, which hides old tool output and summarises only when that is not enough. */
export const compactionMasking: Plugin = definePlugin({
  name: 'compaction-masking',
  ...BUNDLED,
  // The compaction plugin describes them.
  config: {
    'agents.defaults.compaction': z.object({ enabled: z.boolean().optional(), provider: z.string().optional() }),
  },
  options: z.object({
    keepResults: z.int().nonnegative().default(10).describe('How many of the latest tool results stay whole.'),
    keepTools: z.array(z.string()).default([]).describe('The tools whose calls and results are never masked.'),
  }),
  setup(api) {
    const provider = maskingProvider(api.options);
    api.registerCompactionProvider(provider);
    const { enabled = true, provider: chosen } = api.config['agents.defaults.compaction'];
    if (!enabled || chosen !== provider.id) return;
    // Nothing is stored for a model that is only passing through.
    api.on('planView', (view, { ownModel, standIn }) =>
      ownModel || standIn || view.failure ? undefined : planMasks(view, api.options),
    );
  },
});
