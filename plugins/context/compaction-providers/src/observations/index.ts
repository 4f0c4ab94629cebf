import { definePlugin, type Plugin, timeZone } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { observe } from './observe.js';

/** Registers `observations`, which adds dated notes at each compaction and condenses them only when they are full. */
export const compactionObservations: Plugin = definePlugin({
  name: 'compaction-observations',
  ...BUNDLED,
  // The date-time plugin describes it.
  config: { 'agents.defaults.userTimezone': timeZone.optional() },
  setup(api) {
    api.registerCompactionProvider({
      id: 'observations',
      label: 'Dated notes by the model, added to and seldom condensed',
      summarize(params) {
        const dates = new Intl.DateTimeFormat('sv', { timeZone: api.config['agents.defaults.userTimezone'] });
        return observe(params, (message) => dates.format(message.timestamp || 0));
      },
    });
  },
});
