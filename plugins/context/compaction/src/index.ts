import { definePlugin, type DueCompaction, type Plugin, type SummaryPlan, z } from '@threadkeep/sdk';
import { BUNDLED, typeOfEvent } from '@threadkeep/util';
import { guardBytes } from './byte-guard.js';
import { Compactions } from './compactions.js';
import { Gauge } from './gauge.js';
import { LastRequests } from './last-requests.js';
import { compactCommand, createCompactor } from './manual.js';
import { OverflowCure } from './overflow.js';
import { plainProvider } from './plain-provider.js';
import { precheck } from './precheck.js';
import { compactionSchema, optionsSchema } from './settings.js';
import { compactAtThreshold } from './threshold.js';

/** Decides when to compact and where to cut, asks a provider for the summary, and commits it. */
export const compaction: Plugin = definePlugin({
  name: 'compaction',
  ...BUNDLED,
  requires: ['tokenizer'],
  uses: ['storage', 'models'],
  provides: ['compactor'],
  hooks: {
    compactionDue: { kind: 'series', failure: 'logged', sharesSession: ({ session }: DueCompaction) => session.key },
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
    const lastRequests = new LastRequests(api);
    const compactions = new Compactions(api, settings, lastRequests);
    const parts = { host: api, settings, gauge: new Gauge(api, settings), compactions, lastRequests };
    const compactor = createCompactor(parts);
    api.provide('compactor', compactor);
    api.registerCommand(compactCommand(compactor));
    api.registerCompactionProvider(plainProvider);
    api.registerMethod({
      name: 'compaction.provider',
      description: 'The compaction provider that is asked first, and the model that is set for summaries.',
      readOnly: true,
      params: z.strictObject({}),
      run() {
        // The safeguard takes the place of the plain provider by shaping each plan.
        const isGuarded = api
          .plugins()
          .some(
            ({ hooks, registers }) =>
              hooks.includes('planSummary') && registers.compactionProviders?.includes('safeguard'),
          );
        const provider = settings.provider ?? (isGuarded ? 'safeguard' : plainProvider.id);
        return { provider, model: settings.model, isEnabled: settings.enabled };
      },
    });

    const forget = (key: string): void => {
      compactions.cancel(key);
      compactions.forgetFailure(key);
      lastRequests.forget(key);
    };
    api.on('event', (event) => {
      if (typeOfEvent(event) === 'erasing') forget(event.sessionKey);
    });
    // The last turn may have started another. It must not start a flush once that has been erased.
    api.on('eraseSession', ({ route }) => forget(route.key), { order: 'pre' });

    api.on('prepareContext', precheck(parts), { order: 'measure' });
    if (!settings.enabled) return;

    const overflow = new OverflowCure(parts);
    // Summarising has its own deadline.
    api.on('recoverContext', (error, exchange) => overflow.recover(error, exchange), { timeoutMs: Infinity });
    api.on('settle', compactAtThreshold(parts), { order: 'post' });
    if (settings.truncateAfterCompaction && settings.maxActiveTranscriptBytes > 0) {
      api.on('beforeTurn', guardBytes(parts), { order: 'post', timeoutMs: Infinity });
    }
  },
});
