// What a replay runs on. Nothing here reaches a model or a service.
import {
  erasure,
  gateway,
  maintenance,
  memoryFlush,
  offline,
  recall,
  sessionMethods,
  setUpPartly,
  storageJsonl,
  timeline,
  usage,
  workspace,
} from '@threadkeep/library/internal';
import { definePlugin, type ModelInfo, modelName, type Plugin, ThreadkeepError } from '@threadkeep/sdk';
import { agentSays } from '../messages.js';
import type { Player } from '../player/player.js';
import { housekeepingAnswer, withoutFiles } from '../player/stand-ins.js';

const BEHIND_THE_CONSOLE = [sessionMethods, timeline, maintenance, usage, erasure];
const AFTER_THE_END =
  'The recording has ended, and a replay has no model. To talk to one, run `threadkeep init` and then `threadkeep gateway`.';

/** The user's pipeline on files, without models or the user's tools. Only the gateway serves, and only if the replay is shown. */
export function pluginsForReplay(plugins: readonly Plugin[], isShown: boolean = false): Plugin[] {
  const kept = plugins.filter(({ provides }) => !provides?.some((slot) => slot === 'models' || slot === 'storage'));
  return [
    storageJsonl,
    ...offline(kept, { also: isShown ? BEHIND_THE_CONSOLE : [], hasTools: false }),
    // Nothing is hidden or restored without it.
    ...kept.filter((plugin) => plugin === recall),
    ...(isShown && plugins.includes(gateway) ? [gateway] : []),
  ];
}

/** The plugin with its `planView` taps, and no other taps or providers. */
function withViewTapsOnly(plugin: Plugin): Plugin {
  const setup: Plugin['setup'] = (api) => {
    const on: typeof api.on = (hook, ...rest) => (hook === 'planView' ? api.on(hook, ...rest) : undefined);
    return setUpPartly(plugin, api, ['registerCompactionProvider'], { on });
  };
  return { ...plugin, setup };
}

/**
 * A user's plugin has seen the recording once, and a provider among them may call a paid service. So only the
 * `planView` taps of those in `viewPlanners` run again, since they decide what is billed.
 */
export function pluginsForBill(plugins: readonly Plugin[], viewPlanners: readonly string[]): Plugin[] {
  const kept = pluginsForReplay(plugins)
    .filter(({ provides }) => !provides?.includes('workspace'))
    .map((plugin) => {
      if (plugin.bundled || plugin.provides?.length) return plugin;
      return viewPlanners.includes(plugin.name) ? withViewTapsOnly(plugin) : { ...plugin, setup: () => {} };
    });
  const hasFlush = plugins.includes(memoryFlush) && plugins.some(({ provides }) => provides?.includes('workspace'));
  return hasFlush ? [...kept, withoutFiles(workspace), memoryFlush] : kept;
}

/** Fills the `models` slot. Given a player to bill them, it answers summaries and flushes; otherwise it refuses. */
export function standInModels(model: ModelInfo, player?: Player): Plugin {
  return definePlugin({
    name: 'replay',
    bundled: true,
    provides: ['models'],
    setup(api) {
      api.provide('models', {
        chain: async () => [model],
        // Another model has a cache of its own.
        resolve: async (name) => (name === modelName(model) ? model : { ...model, id: name }),
        configured: () => [],
        async complete(request, options) {
          // Only the agent's loop streams: in a flush, or for someone who writes from the console.
          const isLoop = options?.onText !== undefined;
          if (!player && isLoop) return agentSays(AFTER_THE_END, api.clock.now());
          if (!player)
            throw new ThreadkeepError('NO_MODEL', 'A replay is offline, and has no model to answer or summarise with.');
          const answer = housekeepingAnswer(request, isLoop, api.clock.now());
          return player.bill(request, answer, api.use('tokenizer'));
        },
      });
    },
  });
}
