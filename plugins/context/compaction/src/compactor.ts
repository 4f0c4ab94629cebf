import {
  type Command,
  type Compactor,
  isRetryable,
  isThreadkeepError,
  messageOf,
  ThreadkeepError,
} from '@threadkeep/sdk';
import {
  carriedBy,
  DEFAULT_KEEP_TOKENS,
  measureContext,
  outgoingMessages,
  planCompaction,
} from '@threadkeep/transcript';
import { createCheckpoints } from './checkpoints.js';
import { compactionEntries, place } from './commit.js';
import type { CompactionParts } from './jobs.js';
import type { LastRequests } from './last-requests.js';
import { describeSizes } from './notices.js';
import { stateFor } from './pins.js';
import { summarize } from './summarizers.js';

/** The `compactor` slot: measuring and compacting on request. */
export function createCompactor(
  { host, settings, meter, jobs }: CompactionParts,
  lastRequests: LastRequests,
): Compactor {
  return {
    ...createCheckpoints(host),

    async inspect(session, route, request, usage) {
      const { model, size, budget } = request
        ? meter.since(session, request, usage)
        : await meter.session(session, route);
      return { model, size, budget };
    },

    measure(session, request) {
      const { budget, size, overhead } = meter.unprepared(session, request);
      return { ...budget, size: size.tokens, overhead };
    },

    cachedConversation: (session) => lastRequests.conversation(session),

    providerState: ({ branch }, provider) => stateFor(carriedBy(branch), provider) as never,

    async compact(route, options) {
      const started = await host.hold(route.key, async (session) => {
        const { size, budget, overhead } = await meter.session(session, route);
        // Without an explicit tail this is a hard checkpoint.
        const keepTokens = settings.keepRecentTokens === undefined ? 0 : budget.keepRecentTokens;
        const target = {
          keepTokens,
          maxTokens: budget.threshold / 2,
          summaryTokens: budget.summaryTokens,
          resultTokens: budget.contextWindow,
        };
        const plan = planCompaction(session.branch, target, host.use('tokenizer'));
        // A model that is lent for this has neither the tools nor the settings of the last request.
        if (options?.models) lastRequests.forget(route.key);
        return (
          plan &&
          jobs.start({
            ...options,
            route,
            session: session.snapshot(),
            plan,
            trigger: { reason: 'manual', tokensBefore: size.tokens, overhead },
          })
        );
      });
      try {
        const result = await started?.done;
        if (started && !result)
          throw new ThreadkeepError('CANCELLED', 'The session changed, so its compaction was dropped.');
        return result;
      } catch (error) {
        if (isThreadkeepError(error, 'NOTHING_TO_GAIN')) return undefined;
        throw error;
      }
    },

    async preview(session, options) {
      const tokenizer = host.use('tokenizer');
      const target = {
        keepTokens: options?.keepRecentTokens ?? settings.keepRecentTokens ?? DEFAULT_KEEP_TOKENS,
        maxTokens: Infinity,
        summaryTokens: options?.summaryTokens ?? settings.summaryTokens,
      };
      const plan = planCompaction(session.branch, target, tokenizer);
      if (!plan) return undefined;
      const { tokens } = measureContext(
        session.branch,
        { system: '', tools: [], messages: outgoingMessages(session.branch) },
        tokenizer,
      );
      const summary = await summarize(host, settings, { ...options, session, plan, reason: 'manual' });
      const trigger = { reason: 'manual', tokensBefore: tokens, overhead: 0 } as const;
      return compactionEntries(place(summary, { session, plan }, session), trigger, session.branch, tokenizer).result;
    },
  };
}

export function compactCommand(compactor: Compactor): Command {
  return {
    name: 'compact',
    usage: '[instructions]',
    description: 'Summarise the conversation now',
    idempotent: true,
    restricted: true,
    async run(instructions, { route, session, signal, progress }) {
      const compactionCount = session.row?.compactionCount ?? 0;
      const countBefore = progress.compactionCount as number | undefined;
      if (countBefore !== undefined && countBefore < compactionCount) return 'Compacted.';
      await session.commit({ progress: { compactionCount } });
      return async () => {
        try {
          const result = await compactor.compact(route, { instructions, signal });
          return result
            ? `Compacted: ${describeSizes(result)}.`
            : 'Nothing to compact. A summary would not make the context smaller.';
        } catch (cause) {
          const message = `Compaction failed, and the history is unchanged. ${messageOf(cause)}`;
          throw new ThreadkeepError('COMPACTION_FAILED', message, { cause, retryable: isRetryable(cause) });
        }
      };
    },
  };
}
