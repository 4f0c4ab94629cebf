import { definePlugin, type Plugin } from '@threadkeep/sdk';
import { fitSummary, withAppendix } from '@threadkeep/summarize';
import { BUNDLED, typeOfEvent } from '@threadkeep/util';
import { isRewrite } from '@threadkeep/transcript';
import { BackgroundIndexing } from './background.js';
import { TOOL_NAMES } from './messages.js';
import { OutOfView } from './out-of-view.js';
import { forgetQueries } from './query.js';
import { Indexes } from './search.js';
import { options } from './settings.js';
import { recallTools, registerMethods } from './tools.js';

export type { Hit } from './hits.js';
export type { SearchResult } from './search.js';

const HINT = `For the exact earlier words, use ${TOOL_NAMES.search} and ${TOOL_NAMES.read}.`;

/** Lets the agent and the owner search and read what compaction or a reset took out of the context. */
export const recall: Plugin = definePlugin({
  name: 'recall',
  ...BUNDLED,
  requires: ['storage'],
  uses: ['models', 'upkeep', 'records'],
  provides: ['recall'],
  options,
  restrictions: {
    unsupported: [
      {
        path: /^(agents\.(defaults|list\.\d+)\.)?(memorySearch|memory\.search)\.(enabled|sources|experimental\.sessionMemory)$/,
        harmless: [true],
        isMoot: (at, path) => [at(...path)].flat().includes('sessions'),
        fix: 'add the "tool-policy" plugin (`toolPolicy`), or do not turn it off',
      },
      {
        path: /^plugins\.slots\.memory$/,
        isMoot: (at, path) => !/^\s*none\s*$/i.test(String(at(...path))),
        fix: 'add the "tool-policy" plugin (`toolPolicy`), or do not turn it off',
      },
    ],
  },
  setup(api) {
    const closing = new AbortController();
    const indexes = new Indexes(api, closing.signal);
    const background = new BackgroundIndexing(api, indexes, closing.signal);
    api.onDispose(async () => {
      closing.abort();
      await background.stop();
      await indexes.close();
    });
    for (const tool of recallTools(api, indexes)) api.registerTool(tool);
    registerMethods(api, indexes);
    const outOfView = new OutOfView(api, indexes, closing.signal);
    api.provide('recall', outOfView);

    api.on(
      'planSummary',
      (plan) => {
        if (plan.toolNames && !plan.toolNames.includes(TOOL_NAMES.search)) return plan;
        const { countTokens } = plan.params;
        const tokenBudget = plan.params.tokenBudget - countTokens(withAppendix('', [HINT])) - 2;
        return {
          ...plan,
          params: { ...plan.params, tokenBudget },
          finish: (text) =>
            plan.finish(text.trim() && withAppendix(fitSummary(text.trim(), tokenBudget, countTokens), [HINT])),
        };
      },
      { order: 'pre' },
    );

    if (indexes.isLasting) api.onServe(() => background.sweep());
    api.on('event', async (event) => {
      const { type, sessionKey } = event;
      if (indexes.isLasting && type === 'committed') background.noteChange(sessionKey, event.entries);
      // Memory is spent only on sessions that have something to recall.
      if (!indexes.isLasting && (type === 'compacted' || type === 'reset')) background.noteChange(sessionKey);
      if (type === 'committed' && event.entries.some(isRewrite)) await outOfView.refresh(sessionKey);
      if (['erasing', 'erased', 'removed'].includes(typeOfEvent(event))) outOfView.forget(sessionKey);
      if (typeOfEvent(event) !== 'erased') return;
      forgetQueries();
      await indexes.forget(sessionKey);
    });
  },
});
