import { definePlugin, type Plugin } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { guardBytes } from './byte-guard.js';
import { Gauge } from './gauge.js';
import { Jobs } from './jobs.js';
import { compactCommand, createCompactor } from './manual.js';
import { OverflowGuard } from './overflow.js';
import { plainProvider } from './plain-provider.js';
import { compactionSchema, optionsSchema } from './settings.js';
import { compactAboveThreshold } from './threshold.js';

/** Decides when to compact and where to cut, asks a provider for the summary, and commits it. */
export const compaction: Plugin = definePlugin({
  name: 'compaction',
  ...BUNDLED,
  requires: ['tokenizer'],
  provides: ['compactor'],
  config: { 'agents.defaults.compaction': compactionSchema },
  options: optionsSchema,
  setup(api) {
    const settings = { ...api.config['agents.defaults.compaction'], ...api.options };
    const parts = { host: api, settings, gauge: new Gauge(api, settings), jobs: new Jobs(api, settings) };
    const compactor = createCompactor(parts);
    api.provide('compactor', compactor);
    api.registerCommand(compactCommand(compactor));
    api.registerCompactionProvider(plainProvider);

    const guard = new OverflowGuard(parts);
    api.on('prepareContext', (request, context) => guard.precheck(request, context), { order: 'post' });
    // Summarising has its own deadline.
    api.on('recoverTurn', (error, turn) => guard.recover(error, turn), { timeoutMs: Infinity });
    if (!settings.enabled) return;

    const checkThreshold = compactAboveThreshold(parts);
    api.on(
      'afterTurn',
      (turn, { status, request }) => (status === 'answered' && request ? checkThreshold(turn, request) : undefined),
      { order: 'post' },
    );
    if (settings.truncateAfterCompaction && settings.maxActiveTranscriptBytes > 0) {
      api.on('beforeTurn', guardBytes(parts), { order: 'post', timeoutMs: Infinity });
    }
  },
});
