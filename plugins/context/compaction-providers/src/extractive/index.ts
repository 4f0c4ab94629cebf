import { definePlugin, type Plugin } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { extractSummary } from './summary.js';

/** Registers `extractive`, the compaction provider that needs no model. */
export const compactionExtractive: Plugin = definePlugin({
  name: 'compaction-extractive',
  ...BUNDLED,
  setup(api) {
    api.registerCompactionProvider({
      id: 'extractive',
      label: 'Extracts from the conversation, without a model',
      role: 'lastResort',
      summarize: extractSummary,
    });
  },
});
