import type { SessionEvent } from '@threadkeep/sdk';
import { entryMessage, visibleMessage } from '@threadkeep/transcript';
import type { Client, Clients } from './clients.js';

/** Tells subscribers what happened to a session. Silent and hidden text stays out, as it does from `chat.history`. */
export function publishChange(clients: Clients, event: SessionEvent): void {
  const { sessionKey } = event;
  const watches = (client: Client): boolean => client.watchesAll || client.watchedKeys.has(sessionKey);
  if (event.type === 'withheld' || ![...clients].some(watches)) return;
  const { sessionId, updatedAt, totalTokens, contextTokens, compactionCount } =
    event.type === 'committed' ? event.row : ({} as Record<string, undefined>);
  for (const entry of event.type === 'committed' ? event.entries : []) {
    const stored = entryMessage(entry);
    const message = stored && visibleMessage(stored);
    if (message) clients.broadcast('session.message', { sessionKey, message, messageId: entry.id }, watches);
  }
  clients.broadcast(
    'sessions.changed',
    {
      sessionKey,
      reason: event.type,
      ts: Date.now(),
      sessionId,
      updatedAt,
      totalTokens,
      contextTokens,
      compactionCount,
    },
    watches,
  );
}
