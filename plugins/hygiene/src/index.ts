import { definePlugin, isModelError, type Plugin, type Turn } from '@threadkeep/sdk';
import { history, trimEntry } from '@threadkeep/transcript';
import { BUNDLED } from '@threadkeep/util';
import { planPruning, pruningSchema } from './pruning.js';
import { flatten, repair } from './repair.js';

const ABOUT_THINKING = /signature|`(redacted_)?thinking`/i;
const ABOUT_HISTORY =
  /\b(messages?|contents?|roles?|images?|turns?|conversation|function.?(call|response)s?|tool.?(use|call|result)s?)\b/i;

/** Makes each outgoing request valid for its provider, and prunes old tool results from it. Stored messages never change. */
export const hygiene: Plugin = definePlugin({
  name: 'hygiene',
  ...BUNDLED,
  config: { 'agents.defaults.contextPruning': pruningSchema },
  setup(api) {
    // Each remedy is tried once in a turn.
    const unthought = new WeakSet<Turn>();
    const flattened = new WeakSet<Turn>();

    api.on(
      'prepareContext',
      (request, context) => repair(context.turn && flattened.has(context.turn) ? flatten(request) : request, context),
      { order: 'post' },
    );

    api.on('recoverTurn', async (error, turn) => {
      if (!isModelError(error, 'invalid_request')) return undefined;
      if (ABOUT_THINKING.test(error.message) && !unthought.has(turn)) {
        unthought.add(turn);
        // An empty trim marks, for good, all the thinking before it as stale.
        await turn.session.commit({ append: [trimEntry({})] });
        return { retry: true };
      }
      const hasHistory = history(turn.session.branch).length > 1;
      if (!hasHistory || !ABOUT_HISTORY.test(error.message) || flattened.has(turn)) return undefined;
      flattened.add(turn);
      api.log.warn(
        { sessionKey: turn.route.key },
        `${error.message} Trying again with the earlier turns as plain text.`,
      );
      return { retry: true };
    });

    const pruning = api.config['agents.defaults.contextPruning'];
    if (pruning.mode === 'off') return;
    api.on(
      'beforeTurn',
      async ({ session }) => {
        if (session.branch.length === 0) return;
        const [model] = await api
          .use('models')
          .chain(session.agentId, session.row)
          .catch(() => []);
        const trims = model ? planPruning(session.branch, pruning, model.contextWindow, api.clock.now()) : {};
        if (Object.keys(trims).length > 0) await session.commit({ append: [trimEntry(trims)] });
      },
      { order: 'post' },
    );
  },
});
