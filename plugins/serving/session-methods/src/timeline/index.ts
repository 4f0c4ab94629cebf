import { definePlugin, type Plugin } from '@threadkeep/sdk';
import { BUNDLED, typeOfEvent } from '@threadkeep/util';
import { registerActivity, registerRequest } from './current.js';
import { recordCancellation, recordMark } from './items.js';
import { Outlines } from './outline.js';
import { registerPages } from './pages.js';

export type { Activity, ShownRequest } from './current.js';
export type { Content, Item, ShownCall } from './items.js';
export type { CompactionMark, Point } from './outline.js';
export type { Dropped, Timeline } from './pages.js';

/** Shows what the model sees and what it has lost: the methods behind the console's view of a session. */
export const timeline: Plugin = definePlugin({
  name: 'timeline',
  ...BUNDLED,
  requires: ['storage'],
  uses: ['tokenizer', 'compactor', 'models'],
  setup(api) {
    const outlines = new Outlines(api);
    // It waits for the session's lane, which a long turn may hold.
    api.on('event', (event) => recordMark(api, event), { timeoutMs: Infinity });
    api.on('event', (event) => (typeOfEvent(event) === 'erased' ? outlines.forget(event.sessionKey) : undefined));
    api.on('afterTurn', recordCancellation);
    registerPages(api, outlines);
    registerRequest(api);
    registerActivity(api);
  },
});
