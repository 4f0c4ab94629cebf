import { messageOf, type PluginApi, type Queue, type QueueCounts, ThreadkeepError, z } from '@threadkeep/sdk';
import { excerpt } from '@threadkeep/transcript';
import { leftUnfinished } from './claim.js';
import { markGivenUp } from './given-up.js';
import type { MessageItem, ReplyItem } from './items.js';
import type { Pipeline } from './pipeline.js';
import { recordUnsent } from './sending.js';

const TEXT_CHARS = 200;
const SHORTEST_ID_START = 4;

/** A message or a reply that is not finished, as `inbox.list` shows it. */
export interface InboxItem {
  id: string;
  kind: 'message' | 'reply';
  /** A reply that waits is `undelivered`. */
  state: 'waiting' | 'undelivered' | 'dead';
  sessionKey: string;
  /** The inbound message's id. */
  messageId: string;
  channel?: string;
  /** The start and the end of it. */
  text: string;
  addedAt?: number;
  failures: number;
  /** The latest failure; of a dead letter, the reason. */
  error?: string;
}

/** What `inbox.list` returns. The counts are of all sessions. */
export interface InboxListing extends QueueCounts {
  items: InboxItem[];
  hasMore: boolean;
}

type Item = MessageItem | ReplyItem;
const isReply = (item: Item): item is ReplyItem => item.kind === 'reply';

function describe(item: Item): InboxItem {
  const { id, sessionKey, notes: { failures = 0, error } = {} } = item;
  const common = { id, sessionKey, addedAt: item.body.addedAt, failures, error };
  if (isReply(item)) {
    const { delivery, messageId } = item.body;
    const text = excerpt(delivery.text, TEXT_CHARS);
    const state = item.state === 'dead' ? 'dead' : 'undelivered';
    return { ...common, kind: 'reply', state, messageId, channel: delivery.to.channel, text };
  }
  const { message } = item.body;
  const text = excerpt(message.text, TEXT_CHARS);
  return { ...common, kind: 'message', state: item.state, messageId: message.id, channel: message.from?.channel, text };
}

const choice = z
  .strictObject({ id: z.string().min(1).optional(), all: z.boolean().optional() })
  .refine(({ id, all }) => (id !== undefined) !== Boolean(all), 'Give an id, or all for every dead letter');

/** The one item whose id starts so, or every dead letter. */
async function choose(queue: Queue, { id }: z.output<typeof choice>): Promise<Item[]> {
  if (id === undefined) return (await queue.list({ state: 'dead' })) as Item[];
  const items = (await queue.list()) as Item[];
  const exact = items.filter((item) => item.id === id);
  const matches =
    exact.length > 0 ? exact : items.filter((item) => id.length >= SHORTEST_ID_START && item.id.startsWith(id));
  if (matches.length === 1) return matches;
  throw new ThreadkeepError(
    'NO_ITEM',
    `${matches.length} items of the inbox match "${id}". "threadkeep inbox" lists them.`,
  );
}

export function registerMethods(api: PluginApi, pipeline: Pipeline): void {
  async function retryItem(item: Item): Promise<void> {
    if (item.state !== 'dead') return;
    if (!isReply(item) && !item.body.route) return pipeline.acceptance.reroute(item);
    const { round = 0, piecesSent } = item.notes ?? {};
    await api.use('queue').revive(item.id, { round: round + 1, piecesSent });
  }

  async function dropItem(item: Item): Promise<void> {
    await api.use('queue').drop(item.id);
    pipeline.receipts.take(item.token)?.reject(leftUnfinished());
    if (isReply(item) && item.state === 'waiting')
      api.background('Recording a dropped reply', () => recordUnsent(api, item, 'It was dropped.'));
    if (!isReply(item) && item.body.route)
      api.background('Recording a dropped message', () =>
        api.hold(item.sessionKey, (session) => markGivenUp(api, session, item.token, 'dropped')),
      );
  }

  /** An item that fails does not keep the others from their change. */
  async function edit(
    params: z.output<typeof choice>,
    change: (item: Item) => Promise<void>,
  ): Promise<{ ok: true; ids: string[] }> {
    const items = await choose(api.use('queue'), params);
    const problems: string[] = [];
    for (const item of items)
      await change(item).catch((error: unknown) => problems.push(`${item.id.slice(0, 8)}: ${messageOf(error)}`));
    for (const sessionKey of new Set(items.map((item) => item.sessionKey)))
      api.emit({ type: 'queueEdited', sessionKey });
    if (problems.length === 0) return { ok: true, ids: items.map(({ id }) => id) };
    throw new ThreadkeepError(
      'ITEMS_UNCHANGED',
      `${problems.length} of ${items.length} items stay as they were. The first is ${problems[0]}`,
    );
  }

  api.registerMethod({
    name: 'inbox.list',
    description: 'The messages that wait, the replies that are not sent yet, and the dead letters, oldest first.',
    readOnly: true,
    params: z.strictObject({
      key: z.string().optional(),
      dead: z.boolean().optional(),
      limit: z.int().positive().default(100),
    }),
    async run({ key, dead, limit }): Promise<InboxListing> {
      const queue = api.use('queue');
      const sessionKey = key === undefined ? undefined : (await api.resolve(key)).key;
      const state = dead ? 'dead' : undefined;
      const items = (await queue.list({ sessionKey, state })) as Item[];
      // A message that has no route yet is listed under the session that it would go to.
      for (const item of sessionKey
        ? ((await queue.list({ sessionKey: '', kind: 'message', state })) as MessageItem[])
        : [])
        if ((await api.route(item.body.message).catch(() => undefined))?.key === sessionKey) items.push(item);
      return { ...(await queue.counts()), items: items.slice(0, limit).map(describe), hasMore: items.length > limit };
    },
  });

  api.registerMethod({
    name: 'inbox.retry',
    description: 'Tries an item again now, or with `all` every dead letter. The start of an `id` will do.',
    params: choice,
    run: (params) => edit(params, retryItem),
  });

  api.registerMethod({
    name: 'inbox.drop',
    description: 'Gives up an item for good, or with `all` every dead letter.',
    params: choice,
    run: (params) => edit(params, dropItem),
  });

  api.registerMethod({
    name: 'inbox.check',
    description: 'For `doctor`: whether there are dead letters.',
    params: z.strictObject({}),
    async run() {
      const { dead } = await api.use('queue').counts();
      const message = `${dead} messages or replies were given up. "threadkeep inbox" has the reasons.`;
      return { findings: dead > 0 ? [{ level: 'warning' as const, message }] : [] };
    },
  });
}
