import { definePlugin, type Plugin } from '@threadkeep/sdk';
import { BUNDLED, typeOfEvent } from '@threadkeep/util';
import { tapErasure } from './erasure.js';
import { tapGivenUp } from './given-up.js';
import { registerMethods } from './methods.js';
import { Pipeline } from './pipeline.js';
import { options } from './settings.js';

export type { InboxItem, InboxListing } from './methods.js';

/** The durable pipeline: every accepted message gets its outcome, and every stored reply is sent. */
export const inbox: Plugin = definePlugin({
  name: 'inbox',
  ...BUNDLED,
  requires: ['storage', 'queue'],
  provides: ['inbox'],
  hooks: {
    followMessage: {
      kind: 'waterfall',
      failure: 'logged',
      resultFields: ['deliver', 'onStored', 'onEnd', 'onDelay', 'signal'],
    },
  },
  options,
  setup(api) {
    const pipeline = new Pipeline(api, api.options);
    const { dispatcher } = pipeline;
    api.provide('inbox', pipeline);
    registerMethods(api, pipeline);
    tapErasure(api, pipeline);
    tapGivenUp(api, dispatcher);

    // An accepted /stop has cancelled at its acceptance. One that is handled directly does so here.
    api.on(
      'beforeTurn',
      async (turn) => {
        if (turn.route.interrupt && !dispatcher.claimOf(turn.id))
          turn.interrupted += (await pipeline.cancel(turn.route.key)).length;
      },
      { order: 'pre' },
    );

    api.on('event', async (event) => {
      const type = typeOfEvent(event);
      if (type === 'queueEdited') await dispatcher.review(event.sessionKey);
      else if (type === 'queueAdvanced' && event.type === 'relayed') dispatcher.wake();
    });

    api.onServe(async () => {
      await dispatcher.serve();
      return (reason) => dispatcher.stop(reason);
    });

    api.onDispose(async () => {
      await dispatcher.dispose();
      pipeline.receipts.abandonAll();
    });
  },
});
