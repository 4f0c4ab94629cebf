import { definePlugin, type Plugin } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { tapAnnouncements } from './announcements.js';
import { tapFailures } from './failures.js';
import { dropIdleExchange } from './idle.js';
import { introduceWebhook } from './webhooks.js';

/** Tidies up after turns that no person started: what they leave in the context, and what the person they wrote to refers to. */
export const backgroundTurns: Plugin = definePlugin({
  name: 'background-turns',
  ...BUNDLED,
  uses: ['storage', 'records'],
  setup(api) {
    // Before housekeeping starts, which would read the exchange and then have to be thrown away.
    api.on('settle', dropIdleExchange, { order: 'pre' });
    api.on('beforeTurn', introduceWebhook, { order: 'post' });
    tapFailures(api);
    tapAnnouncements(api);
  },
});
