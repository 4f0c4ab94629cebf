import { definePlugin, type Plugin, z } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { registerChanging } from './changing.js';
import { registerCompacting } from './compacting.js';
import { registerListing } from './listing.js';
import { registerReading } from './reading.js';
import { registerChatting, registerTalking } from './talking.js';

export * from './timeline/index.js';
export { readConversation } from './conversation.js';
export { type SessionSummary, summarize } from './summary.js';
export type { Choices, CompactionStep, Sent, Status, Step } from './talking.js';

/** The methods through which the CLI and the gateway's clients list, read and change sessions. */
export const sessionMethods: Plugin = definePlugin({
  name: 'session-methods',
  ...BUNDLED,
  requires: ['storage'],
  uses: ['models', 'compactor', 'inbox', 'ownLoop'],
  config: { 'agents.list': z.array(z.object({ id: z.string() })).default([]) },
  setup(api) {
    registerTalking(api);
    registerChatting(api);
    registerListing(api, api.config['agents.list']);
    registerReading(api);
    registerChanging(api);
    registerCompacting(api);
  },
});
