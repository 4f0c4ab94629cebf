// What a client says of the conversation that it shows: which it is, where it ends, and which message it replies to.
import { requireSessionId, visibleEntries, type VisibleEntry } from '@threadkeep/conventions';
import type { Host } from '@threadkeep/sdk';
import { excerpt, textOf } from '@threadkeep/transcript';
import { invalidRequest } from '@threadkeep/util';
import { ProtocolError } from './errors.js';

const RECENT_MESSAGES = 200;
const QUOTED_CHARS = 4000;

async function findEntry(host: Host, key: string, id: string): Promise<VisibleEntry | undefined> {
  const among = async (count: number): Promise<VisibleEntry | undefined> =>
    visibleEntries(await host.use('storage').readTail({ key }, count)).find((entry) => entry.id === id);
  return (await among(RECENT_MESSAGES)) ?? among(Infinity);
}

/** A message that waits will come before the client's, so it counts as a change. */
async function endsAt(host: Host, key: string, id: string | null): Promise<boolean> {
  if ((await host.use('inbox').waiting(key)).length > 0) return false;
  const last = visibleEntries(await host.use('storage').readTail({ key }, RECENT_MESSAGES)).at(-1);
  return (last?.id ?? null) === id;
}

/** Fails with `SESSION_CHANGED` unless the conversation is as the client expects. With its id, it may have grown. */
export async function requireExpected(
  host: Host,
  key: string,
  { sessionId, expectedLeafEntryId: leafId }: { sessionId?: string; expectedLeafEntryId?: string | null },
): Promise<void> {
  requireSessionId(await host.use('storage').get(key), sessionId);
  if (leafId === undefined) return;
  if (await (sessionId && leafId ? findEntry(host, key, leafId) : endsAt(host, key, leafId))) return;
  throw new ProtocolError(
    'SESSION_CHANGED',
    'The conversation has changed since expectedLeafEntryId, so the message was not taken. Read chat.history again.',
    { reason: 'active-leaf-changed' },
  );
}

/** What the model is told of the message that a client replies to. */
export async function quoteOf(host: Host, sessionKey: string, id: string): Promise<string> {
  const { key } = await host.resolve(sessionKey);
  const entry = await findEntry(host, key, id);
  if (!entry) throw invalidRequest(`replyToId names no message of ${key}. Take an id from chat.history.`);
  return `[In reply to the ${entry.message.role}’s message]\n${excerpt(textOf(entry.message), QUOTED_CHARS)}`;
}
