import type { Turn, UserMessage } from '@threadkeep/sdk';

/** An inbound message as the transcript holds it. */
export function userMessage({ message, text }: Turn, timestamp: number): UserMessage {
  const { id, images = [], from, system } = message;
  return {
    role: 'user',
    content: [{ type: 'text', text }, ...images],
    timestamp,
    ...(id !== undefined && { idempotencyKey: id }),
    ...(from?.group && { sender: { id: from.senderId, name: from.senderName } }),
    ...(system && { provenance: { kind: 'internal_system', sourceTool: system } }),
  };
}
