import { definePlugin, type Plugin, type SummaryPlan, z } from '@threadkeep/sdk';
import { BUNDLED, typeOfEvent } from '@threadkeep/util';
import { guardBytes } from './byte-guard.js';
import { Compactions } from './compactions.js';
import { Gauge } from './gauge.js';
import { compactCommand, createCompactor } from './manual.js';
import { OverflowCure } from './overflow.js';
import { plainProvider } from './plain-provider.js';
import { precheck } from './precheck.js';
import { compactionSchema, optionsSchema } from './settings.js';
import { compactAboveThreshold } from './threshold.js';

/** Decides when to compact and where to cut, asks a provider for the summary, and commits it. */
export const compaction: Plugin = definePlugin({
  name: 'compaction',
  ...BUNDLED,
  requires: ['tokenizer'],
  uses: ['storage', 'models'],
  provides: ['compactor'],
  hooks: {
    planSummary: {
      kind: 'waterfall',
      failure: 'thrown',
      resultFields: ['params'],
      sharesSession: ({ params }: SummaryPlan) => params.sessionKey,
    },
  },
  rowFields: { compactionCount: { schema: z.int().nonnegative(), lifetime: 'conversation' } },
  config: { 'agents.defaults.compaction': compactionSchema },
  options: optionsSchema,
  setup(api) {
    const settings = { ...api.config['agents.defaults.compaction'], ...api.options };
    const parts = { host: api, settings, gauge: new Gauge(api, settings), compactions: new Compactions(api, settings) };
    const compactor = createCompactor(parts);
    api.provide('compactor', compactor);
    api.registerCommand(compactCommand(compactor));
    api.registerCompactionProvider(plainProvider);

    api.on('event', (event) => {
      if (typeOfEvent(event) === 'erasing') parts.compactions.cancel(event.sessionKey);
    });
    // The last turn may have started another. It must not start a flush once that has been erased.
    api.on('eraseSession', ({ route }) => parts.compactions.cancel(route.key), { order: 'pre' });

    api.on('prepareContext', precheck(parts), { order: 'measure' });
    if (!settings.enabled) return;

    const overflow = new OverflowCure(parts);
    // Summarising has its own deadline.
    api.on('recoverContext', (error, exchange) => overflow.recover(error, exchange), { timeoutMs: Infinity });
    api.on('settle', compactAboveThreshold(parts), { order: 'post' });
    if (settings.truncateAfterCompaction && settings.maxActiveTranscriptBytes > 0) {
      api.on('beforeTurn', guardBytes(parts), { order: 'post', timeoutMs: Infinity });
    }
  },
});
