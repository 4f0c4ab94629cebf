import {
  type Carryover,
  definePlugin,
  type DueCompaction,
  type Plugin,
  PromptTooLarge,
  type SummaryPlan,
  z,
} from '@threadkeep/sdk';
import { BUNDLED, typeOfEvent } from '@threadkeep/util';
import { guardBytes } from './byte-guard.js';
import { CLAIM_FIELD, SummaryClaims } from './claims.js';
import { compactCommand, createCompactor } from './compactor.js';
import { JobRegistry } from './jobs.js';
import { LastRequests } from './last-requests.js';
import { ContextMeter, isMidTurn, promptSize, withRoomForAnswer } from './measure.js';
import { OverflowRecovery } from './recovery.js';
import { CompactionScheduler } from './scheduler.js';
import { compactionSchema, optionsSchema } from './settings.js';
import { plainProvider, providerWithRole } from './summarizers.js';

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
    carryOver: {
      kind: 'waterfall',
      failure: 'thrown',
      resultFields: ['notes'],
      sharesSession: ({ session }: Carryover) => session.key,
    },
  },
  rowFields: { compactionCount: { schema: z.int().nonnegative(), lifetime: 'conversation' }, ...CLAIM_FIELD },
  config: { 'agents.defaults.compaction': compactionSchema },
  options: optionsSchema,
  setup(api) {
    const settings = { ...api.config['agents.defaults.compaction'], ...api.options };
    const lastRequests = new LastRequests(api);
    const meter = new ContextMeter(api, settings);
    const jobs = new JobRegistry(api, settings, lastRequests);
    const claims = new SummaryClaims(api, settings);
    const parts = { host: api, settings, meter, jobs, claims };
    const compactor = createCompactor(parts, lastRequests);
    api.provide('compactor', compactor);
    api.registerCommand(compactCommand(compactor));
    api.registerCompactionProvider(plainProvider);
    api.registerMethod({
      name: 'compaction.provider',
      description: 'The compaction provider that is asked first, and the model that is set for summaries.',
      readOnly: true,
      params: z.strictObject({}),
      run() {
        const provider = settings.provider ?? providerWithRole(api, 'builtIn') ?? plainProvider.id;
        return { provider, model: settings.model, isEnabled: settings.enabled };
      },
    });

    const forget = (key: string): void => {
      jobs.cancel(key);
      jobs.forgetFailure(key);
      lastRequests.forget(key);
    };
    api.on('event', (event) => {
      if (typeOfEvent(event) === 'erasing') forget(event.sessionKey);
      if (typeOfEvent(event) === 'removed') lastRequests.forget(event.sessionKey);
    });
    // The last turn may have started another. It must not start a flush once that has been erased.
    api.on('eraseSession', ({ route }) => forget(route.key), { order: 'pre' });

    api.on(
      'prepareContext',
      (given, { exchange, session }) => {
        if (!exchange) return given;
        const measured = meter.prepared(session, given);
        const size = promptSize(measured);
        const isChecked = settings.midTurnPrecheck.enabled || !isMidTurn(session);
        if (isChecked && size > measured.budget.promptLimit) throw new PromptTooLarge(given, size);
        const request = isChecked ? withRoomForAnswer(given, size) : given;
        if (!exchange.standIn && !exchange.ownModel)
          lastRequests.note(session, request, size, measured.budget.threshold);
        return request;
      },
      { order: 'measure' },
    );
    if (!settings.enabled) return;

    // Summarising has its own deadline, so the taps that may wait for it have none.
    const mayWait = { order: 'post', timeoutMs: Infinity } as const;
    const scheduler = new CompactionScheduler(parts);
    const recovery = new OverflowRecovery(parts);
    api.on('beforeRequest', (exchange, request) => scheduler.beforeRequest(exchange, request), mayWait);
    api.on('settle', (exchange, settlement) => scheduler.afterAnswer(exchange, settlement), { order: 'post' });
    api.on('endCall', (call) => claims.endCall(call), { timeoutMs: Infinity });
    api.on('planView', (view, exchange) => recovery.planView(view, exchange), { order: 'post' });
    api.on('recoverContext', (error, exchange) => recovery.recover(error, exchange), { timeoutMs: Infinity });
    if (settings.truncateAfterCompaction && settings.maxActiveTranscriptBytes > 0)
      api.on('beforeTurn', guardBytes(parts), mayWait);
  },
});
