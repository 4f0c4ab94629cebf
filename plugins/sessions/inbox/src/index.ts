import {
  agentIdOf,
  definePlugin,
  type Host,
  type InboundMessage,
  isRetryable,
  type Plugin,
  type PluginApi,
  type StoredItem,
  type StoredSession,
} from '@threadkeep/sdk';
import { BUNDLED, typeOfEvent } from '@threadkeep/util';
import { leftUnfinished } from './claim.js';
import { tapGivenUp } from './given-up.js';
import type { MessageItem } from './items.js';
import { registerMethods } from './methods.js';
import { Pipeline } from './pipeline.js';
import { options } from './settings.js';

/** For a message that has no session. If it cannot be routed even to the key's own agent, its address decides. */
async function isMeantFor(host: Host, message: InboundMessage, { route, row }: StoredSession): Promise<boolean> {
  for (const variant of [message, { ...message, agentId: agentIdOf(route.key) }]) {
    try {
      return (await host.route(variant)).key === route.key;
    } catch (error) {
      if (isRetryable(error) && error.code !== 'TIMEOUT') throw error;
    }
  }
  const { from } = message;
  if (!from) return message.sessionKey === route.key;
  const address = `${from.channel}:${from.group?.id ?? from.senderId}`;
  return row?.lastTo === address && (row.lastAccountId ?? undefined) === from.accountId;
}

/** The key's unfinished items, with the messages of its conversation that were never routed and the replies to those. */
async function itemsOf(host: Host, session: StoredSession): Promise<StoredItem[]> {
  const all = await host.use('queue').list();
  const unrouted = new Set<string | undefined>();
  for (const { id, kind, sessionKey, body } of all as MessageItem[])
    if (!sessionKey && kind !== 'reply' && (await isMeantFor(host, body.message, session))) unrouted.add(id);
  return all.filter(
    ({ id, sessionKey, parentId }) => sessionKey === session.route.key || unrouted.has(id) || unrouted.has(parentId),
  );
}

function tapErasure(api: PluginApi, { dispatcher, receipts }: Pipeline): void {
  async function erase(session: StoredSession): Promise<void> {
    const { key } = session.route;
    const items = await itemsOf(api, session);
    const ids = items.map(({ id }) => id);
    await api.use('queue').erase(key, ids);
    for (const { id, token } of items) {
      const claim = dispatcher.claims.get(id);
      if (claim) claim.erase();
      else receipts.take(token)?.reject(leftUnfinished());
    }
    api.emit({ type: 'queueEdited', sessionKey: key });
  }

  api.on('stopSession', erase);
  // Again, for what was added while the last turn was ending.
  api.on('eraseSession', erase);
  api.on('exportSession', async (session) => {
    const items = await itemsOf(api, session);
    session.add(
      'inbox',
      items.map(({ kind, state, body, notes }) => ({ kind, state, body, notes })),
    );
  });
}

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
    const pipeline = new Pipeline(api);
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
