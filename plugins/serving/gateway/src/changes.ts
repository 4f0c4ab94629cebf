import { visibleEntries, withEntryId } from '@threadkeep/conventions';
import { agentIdOf, type Entry, type Host, type SessionEvent, type SessionRow } from '@threadkeep/sdk';
import type { Client, Clients } from './clients.js';
import { PROTOCOLS } from './settings.js';

/** How many later messages a session may have by now. After a time out of touch, that can be many. */
const LOOK_BACKS = [20, 400, 8000];

async function contentOf(host: Host, event: SessionEvent): Promise<{ row?: SessionRow; entries: readonly Entry[] }> {
  if (event.type === 'committed') return event;
  if (event.type !== 'relayed') return { entries: [] };
  const { sessionKey: key, entryIds } = event;
  const storage = host.use('storage');
  let entries: Entry[] = [];
  for (const lookBack of LOOK_BACKS) {
    if (entries.length === entryIds.length) break;
    entries = (await storage.readTail({ key }, entryIds.length + lookBack)).filter(({ id }) => entryIds.includes(id));
  }
  return { row: await storage.get(key), entries };
}

/** Tells subscribers what happened to a session. Silent and hidden text stays out, as it does from `chat.history`. */
export async function publishChange(host: Host, clients: Clients, event: SessionEvent): Promise<void> {
  const { sessionKey } = event;
  const reason = event.type === 'relayed' ? event.what : event.type;
  if (['queueAdvanced', 'queueEdited', 'modelCalled'].includes(reason)) return;
  const watches = (client: Client): boolean => client.watchesAll || client.watchedKeys.has(sessionKey);
  if (![...clients].some(watches)) return;
  const { row, entries } = await contentOf(host, event);
  const { sessionId, updatedAt, totalTokens, contextTokens, compactionCount } = row ?? {};
  const change = { reason, ts: Date.now(), sessionId, updatedAt, totalTokens, contextTokens, compactionCount };
  const visible = visibleEntries(entries);
  for (const protocol of PROTOCOLS) {
    const wants = (client: Client): boolean => client.protocol === protocol && watches(client);
    const session = protocol === 3 ? { sessionKey } : { sessionKey, agentId: agentIdOf(sessionKey) };
    for (const { id, message } of visible) {
      const shown = protocol === 3 ? message : withEntryId(message, id);
      clients.broadcast('session.message', { ...session, message: shown, messageId: id }, wants);
    }
    clients.broadcast('sessions.changed', { ...session, ...change }, wants);
  }
}
