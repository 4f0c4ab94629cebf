import { sessionModels } from '@threadkeep/conventions';
import { isBlamed } from '@threadkeep/formats';
import { definePlugin, isModelError, type Plugin } from '@threadkeep/sdk';
import { history, screenTrims, trimEntry } from '@threadkeep/transcript';
import { BUNDLED } from '@threadkeep/util';
import { planPruning, pruningSchema } from './pruning.js';
import { keepWhatCured, recoverFromRefusal, tryWithoutUnanswered } from './refusals.js';
import { flatten, repair } from './repair.js';

// Each remedy is tried once in an exchange.
const NO_OLD_THINKING = 'no old thinking';
const PLAIN_TEXT = 'history as plain text';

/** Makes each outgoing request valid for its provider, and prunes old tool results from it. Stored messages never change. */
export const hygiene: Plugin = definePlugin({
  name: 'hygiene',
  ...BUNDLED,
  uses: ['models'],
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
      const { session, remedies } = exchange;
      if (isModelError(error, 'refused')) return recoverFromRefusal(error, exchange);
      if (!isModelError(error, 'invalid_request')) return undefined;
      if (isBlamed(error, 'thinking') && !remedies.includes(NO_OLD_THINKING)) {
        // Thinking from before the latest trim entry is never sent, so an empty trim drops all of it permanently.
        await session.commit({ append: [trimEntry({})] });
        return { remedy: NO_OLD_THINKING };
      }
      const hasHistory = history(session.branch).length > 1;
      if (!hasHistory || !isBlamed(error, 'history') || remedies.includes(PLAIN_TEXT))
        return tryWithoutUnanswered(exchange);
      api.log.warn({ sessionKey: session.key }, `${error.message} Trying again with the earlier turns as plain text.`);
      return { remedy: PLAIN_TEXT };
    });

    api.on('settle', keepWhatCured, { order: 'pre' });

    const pruning = api.config['agents.defaults.contextPruning'];
    if (pruning.mode === 'off') return;
    api.on(
      'beforeTurn',
      async ({ session, route }) => {
        if (session.branch.length === 0) return;
        const [model] = await sessionModels(api.use('models'), session).catch(() => []);
        const trims = model ? planPruning(session.branch, pruning, model.contextWindow, api.clock.now()) : {};
        if (Object.keys(trims).length > 0)
          await session.commit({ append: [trimEntry(await screenTrims(api, { session, route }, trims))] });
      },
      { order: 'post' },
    );
  },
});
