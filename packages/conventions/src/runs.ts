import type { Message } from '@threadkeep/sdk';

/** Starts the id of each message that a client of the gateway sent. The rest is the client's `runId`. */
export const RUN_PREFIX = 'run:';

/** The `runId` of a message with this id, if a client sent it. */
export function runIdOf(messageId: string | undefined): string | undefined {
  return messageId?.startsWith(RUN_PREFIX) ? messageId.slice(RUN_PREFIX.length) : undefined;
}

/** A stored message as protocol 4 shows it: with its entry's id, and the key by which a client knows its own. */
export function withEntryId(message: Message, id: string, seq?: number): object {
  const runId = message.role === 'user' ? runIdOf(message.idempotencyKey) : undefined;
  return { ...message, ...(runId && { idempotencyKey: `${runId}:user` }), __openclaw: { id, seq } };
}
