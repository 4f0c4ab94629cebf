// The migration of what release 0.1 left in its inbox, for every storage. Only this file, and each storage's own
// `upgrade.ts`, know that release.
//
// It stored messages without a route, remembered bare ids, and put no `turnId` on entries. A storage shows those
// messages as items that have no route, so that commands can list and erase them. Routing them takes the other
// plugins, so that happens when the storage starts to serve, before the inbox and the channels do.
//
// Each step can be repeated, and the old form goes last. So a crash, or a second gateway, only repeats work.
import {
  agentIdOf,
  type Branch,
  type Entry,
  type EntryDraft,
  type Host,
  type IdentifiedMessage,
  isRetryable,
  messageOf,
  type QueueContents,
  type Route,
  type StoredItem,
} from '@threadkeep/sdk';
import { history, isFinalAnswer, isUserEntry, rewindEntry, textOf } from '@threadkeep/transcript';
import { hashOf } from '@threadkeep/util';

/** For each agent. Only a recent message is sent again, and a start must not wait for a read of every session. */
const RECENT_SESSIONS = 1000;

type OldItem = StoredItem<{ message: IdentifiedMessage; route?: Route; routingError?: string }>;

/** The ids that release 0.1 finished. */
export interface OldIds {
  has(id: string): boolean;
  forget(): Promise<unknown>;
}

/** A waiting message as an item, with no route and a lane of its own. */
export function itemWithoutRoute(message: IdentifiedMessage, id = message.id): OldItem {
  const state = 'waiting';
  return { id, token: id, kind: 'message', lane: id, sessionKey: '', body: { message }, state, isCancelled: false };
}

/** The id that the inbox gives a message. A webhook's session may be made up anew each time, so its id counts within the agent. */
const itemIdOf = (key: string, id: string, isKeyMadeUp: boolean): string =>
  hashOf(isKeyMadeUp ? agentIdOf(key) : key, id);

/**
 * If the message's turn had begun, the entries that put the turn's id on what it stored. Entries never change, so
 * the branch goes back to before the request, and continues with copies.
 */
function markedCopies(branch: Branch, { id, text }: IdentifiedMessage, turnId: string): EntryDraft[] {
  const start = branch.findLastIndex(
    (entry) =>
      entry.type === 'message' &&
      entry.message.role === 'user' &&
      entry.message.idempotencyKey === id &&
      textOf(entry.message) === text,
  );
  const request = branch[start];
  if (!request || request.turnId !== undefined) return [];
  const tail = branch.slice(start);
  const next = tail.findIndex((entry) => entry !== request && (isUserEntry(entry) || entry.turnId !== undefined));
  const marked = tail.map((entry, index) => (next < 0 || index < next ? { ...entry, turnId } : entry));
  // A copy needs a new id, also where a trim or a compaction refers to it.
  const newIds = tail.map((entry) => [JSON.stringify(entry.id), JSON.stringify(hashOf(turnId, entry.id))] as const);
  const json = newIds.reduce((copy, [old, fresh]) => copy.replaceAll(old, fresh), JSON.stringify(marked));
  const copies = (JSON.parse(json) as Entry[]).map((copy) => ({ ...copy, parentId: undefined }));
  return [rewindEntry(request.parentId), ...copies];
}

/** The outbox's ids for the responses that were sent. Release 0.1 sent each before it went on, so only a final answer may not have been. */
function sentReplies(branch: Branch, turnId: string): string[] {
  return branch
    .filter((entry) => entry.turnId === turnId)
    .filter((entry) => entry.type === 'message' && entry.message.role === 'assistant' && !isFinalAnswer(entry.message))
    .map((entry) => hashOf(`${turnId}:${entry.id}`));
}

async function place(host: Host, message: IdentifiedMessage, route: Route): Promise<void> {
  const { key, immediate } = route;
  const queue = host.use('queue');
  const isHook = message.system === 'hook' && !message.from;
  const id = itemIdOf(key, message.id, isHook && message.sessionKey === undefined);
  if (await queue.find(id)) return;
  // The item's token is its turn's id. It is not random, so that a second try finds the first one's copies.
  const turnId = id;
  if (markedCopies((await host.read(key)).branch, message, turnId).length > 0)
    await host.hold(key, ({ branch, commit }) => commit({ append: markedCopies(branch, message, turnId) }));
  const sent = sentReplies((await host.read(key)).branch, turnId);
  const lane = JSON.stringify([immediate ? 'immediate' : 'turns', key]);
  const finished: QueueContents['finished'] = sent.map((reply) => ({
    id: reply,
    parentId: id,
    record: { state: 'finished' },
  }));
  // Release 0.1 stored a made-up key in the message as if its sender had named it, so a retry may come under either id.
  if (isHook && message.sessionKey !== undefined)
    finished.push({ id: itemIdOf(key, message.id, true), record: { state: 'finished', sessionKey: key } });
  await queue.load({
    items: [{ ...itemWithoutRoute(message, id), lane, sessionKey: key, body: { message, route } }],
    finished,
  });
}

/** A message that cannot be routed is kept with the reason. The inbox then tells its sender, and makes it a dead letter. */
async function routeWaiting(host: Host, message: IdentifiedMessage): Promise<void> {
  let route: Route;
  try {
    route = await host.route(message);
  } catch (error) {
    if (isRetryable(error)) throw error;
    const body = { message, routingError: host.redact(messageOf(error)) };
    const item = { ...itemWithoutRoute(message, hashOf(message.from, message.id)), body };
    return host.use('queue').load({ items: [item], finished: [] });
  }
  await place(host, message, route);
}

/** An id now counts within its session, and only the transcripts say which that was. */
async function finishedInSessions(host: Host, oldIds: OldIds): Promise<QueueContents['finished']> {
  const storage = host.use('storage');
  const finished: QueueContents['finished'] = [];
  for (const agentId of await storage.agents()) {
    for (const { key } of (await storage.list(agentId, { limit: RECENT_SESSIONS })).rows) {
      // One transcript that cannot be read must not keep the gateway from starting.
      const { branch = [] } = await host.read(key).catch(() => ({ branch: undefined }));
      for (const message of history(branch)) {
        if (message.role !== 'user' || !message.idempotencyKey || !oldIds.has(message.idempotencyKey)) continue;
        const ids = [itemIdOf(key, message.idempotencyKey, false)];
        if (message.provenance?.sourceTool === 'hook') ids.push(itemIdOf(key, message.idempotencyKey, true));
        for (const id of ids) finished.push({ id, record: { state: 'finished', sessionKey: key } });
      }
    }
  }
  return finished;
}

/** Brings the queue into today's form. A storage calls it from `onServe`, with `oldIds` if it has any. */
export async function upgradeQueue(host: Host, oldIds: OldIds | undefined): Promise<void> {
  const queue = host.use('queue');
  for (const { id, body } of (await queue.list({ sessionKey: '', kind: 'message', state: 'waiting' })) as OldItem[]) {
    if (body.routingError !== undefined) continue;
    await routeWaiting(host, body.message);
    await queue.drop(id, { forget: true });
  }
  if (!oldIds) return;
  await queue.load({ items: [], finished: await finishedInSessions(host, oldIds) });
  await oldIds.forget();
}
