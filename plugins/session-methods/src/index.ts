import { definePlugin, type Plugin } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { registerChanging } from './changing.js';
import { registerCompacting } from './compacting.js';
import { registerListing } from './listing.js';
import { registerReading } from './reading.js';
import { registerTalking } from './talking.js';

export { readConversation } from './conversation.js';
export { type SessionSummary, summarize } from './summary.js';
export type { Sent, Status } from './talking.js';

/** The methods through which the CLI and the gateway's clients list, read and change sessions. */
export const sessionMethods: Plugin = definePlugin({
  name: 'session-methods',
  ...BUNDLED,
  requires: ['storage'],
  uses: ['models', 'compactor'],
  setup(api) {
    for (const register of [registerTalking, registerListing, registerReading, registerChanging, registerCompacting])
      register(api);
  },
});
