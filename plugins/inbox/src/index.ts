import { definePlugin, messageOf, type Plugin } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { DurableInbox } from './inbox.js';

/** How often to look for messages that a dead gateway left in shared storage. */
const RECLAIM_EVERY_MS = 2000;

/** Makes a message durable before its turn comes, and finishes after a restart what was accepted before it. */
export const inbox: Plugin = definePlugin({
  name: 'inbox',
  ...BUNDLED,
  requires: ['storage'],
  provides: ['inbox'],
  setup(api) {
    const service = new DurableInbox(api);
    api.provide('inbox', service);
    api.on('openSession', (_change, { message }) => service.confirm(message), { order: 'pre' });
    api.onServe(async () => {
      await service.reclaim();
      const timer = setInterval(
        () => service.reclaim().catch((error: unknown) => api.log.info(messageOf(error))),
        RECLAIM_EVERY_MS,
      );
      return () => {
        clearInterval(timer);
        service.stopRetrying();
      };
    });
  },
});
