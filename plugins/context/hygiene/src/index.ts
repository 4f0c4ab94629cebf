import { isBlamed } from '@threadkeep/formats';
import { definePlugin, type Exchange, isModelError, type ModelError, type Plugin } from '@threadkeep/sdk';
import { history, trimEntry } from '@threadkeep/transcript';
import { BUNDLED } from '@threadkeep/util';
import { planPruning, pruningSchema } from './pruning.js';
import { planAfterRefusal, planAfterRejection } from './refusals.js';
import { flatten, repair } from './repair.js';

// Each remedy is tried once in an exchange.
const NO_OLD_THINKING = 'no old thinking';
const PLAIN_TEXT = 'history as plain text';

/** The repair that has yet to be tried for an invalid request, if there is one. */
function nextRepair(failure: ModelError, { session, remedies }: Exchange): string | undefined {
  if (isBlamed(failure, 'thinking') && !remedies.includes(NO_OLD_THINKING)) return NO_OLD_THINKING;
  const isAboutHistory = history(session.branch).length > 1 && isBlamed(failure, 'history');
  return isAboutHistory && !remedies.includes(PLAIN_TEXT) ? PLAIN_TEXT : undefined;
}

/** Makes each outgoing request valid for its provider, and prunes old tool results from it. Stored messages never change. */
export const hygiene: Plugin = definePlugin({
  name: 'hygiene',
  ...BUNDLED,
  config: { 'agents.defaults.contextPruning': pruningSchema },
  setup(api) {
    api.on(
      'prepareContext',
      (request, context) => {
        if (context.route.verbatim || context.isScreening) return request;
        return repair(context.exchange?.remedies.includes(PLAIN_TEXT) ? flatten(request) : request, context);
      },
      { order: 'repair' },
    );

    api.on('recoverContext', async (error, exchange) => {
      if (!isModelError(error, 'invalid_request')) return undefined;
      const { session } = exchange;
      const remedy = nextRepair(error, exchange);
      // Thinking from before the latest trim entry is never sent, so an empty trim drops all of it permanently.
      if (remedy === NO_OLD_THINKING) await session.commit({ append: [trimEntry({})] });
      if (remedy === PLAIN_TEXT)
        api.log.warn(
          { sessionKey: session.key },
          `${error.message} Trying again with the earlier turns as plain text.`,
        );
      return remedy ? { remedy } : undefined;
    });

    const pruning = api.config['agents.defaults.contextPruning'];
    api.on('planView', (view, exchange) => {
      const { failure } = view;
      if (failure?.kind === 'refused') return planAfterRefusal(view, failure, exchange.remedies);
      // Repairs lose nothing, so they are tried before a message is withheld.
      if (failure?.kind === 'invalid_request' && !nextRepair(failure, exchange))
        return planAfterRejection(view, exchange.remedies);
      if (failure || pruning.mode === 'off') return undefined;
      return { changes: planPruning(view, pruning, (exchange.ownModel ?? view.model).contextWindow) };
    });
  },
});
