import type { Entry, Host, SessionEvent, SessionRow } from '@threadkeep/sdk';
import { entryMessage, visibleMessage } from '@threadkeep/transcript';
import type { Client, Clients } from './clients.js';

async function contentOf(host: Host, event: SessionEvent): Promise<{ row?: SessionRow; entries: readonly Entry[] }> {
  if (event.type === 'committed') return event;
  if (event.type !== 'relayed') return { entries: [] };
  const { sessionKey: key, entryIds } = event;
  const storage = host.use('storage');
  const recent = entryIds.length > 0 ? await storage.readTail({ key }, entryIds.length + 20) : [];
  return { row: await storage.get(key), entries: recent.filter(({ id }) => entryIds.includes(id)) };
}

/** Tells subscribers what happened to a session. Silent and hidden text stays out, as it does from `chat.history`. */
export async function publishChange(host: Host, clients: Clients, event: SessionEvent): Promise<void> {
  const { sessionKey } = event;
  const reason = event.type === 'relayed' ? event.what : event.type;
  if (['queueAdvanced', 'queueEdited', 'modelCalled'].includes(reason)) return;
  const watches = (client: Client): boolean => client.watchesAll || client.watchedKeys.has(sessionKey);
  if (![...clients].some(watches)) return;
  const { row, entries } = await contentOf(host, event);
  for (const entry of entries) {
    const stored = entryMessage(entry);
    const message = stored && visibleMessage(stored);
    if (message) clients.broadcast('session.message', { sessionKey, message, messageId: entry.id }, watches);
  }
  const { sessionId, updatedAt, totalTokens, contextTokens, compactionCount } = row ?? {};
  clients.broadcast(
    'sessions.changed',
    { sessionKey, reason, ts: Date.now(), sessionId, updatedAt, totalTokens, contextTokens, compactionCount },
    watches,
  );
}
