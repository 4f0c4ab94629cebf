import { definePlugin, type Plugin, z } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { maskingProvider } from './provider.js';

/** Registers `masking`, which hides old tool output and summarises only when that is not enough. */
export const compactionMasking: Plugin = definePlugin({
  name: 'compaction-masking',
  ...BUNDLED,
  options: z.object({
    keepResults: z.int().nonnegative().default(10).describe('How many of the latest tool results stay whole.'),
    keepTools: z.array(z.string()).default([]).describe('The tools whose calls and results are never masked.'),
  }),
  setup: (api) => api.registerCompactionProvider(maskingProvider(api.options)),
});
