import type { EntryDraft, Turn, UserMessage } from '@threadkeep/sdk';
import { toModelMessage } from '@threadkeep/transcript';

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

/** Shows the model a stored request again, once other messages or a reset have come between it and its answer. Chats hide it. */
export function repeatedRequest(request: UserMessage): EntryDraft {
  const { content } = toModelMessage(request) as UserMessage;
  return { type: 'custom_message', customType: 'threadkeep.repeat', content, display: false };
}
