import type { InboundMessage, Snapshot, UserMessage } from '@threadkeep/sdk';
import { history, isInterrupted, toolCalls } from '@threadkeep/transcript';

/** An inbound message as the transcript holds it. */
export function userMessage(
  { id, images = [], from, system }: InboundMessage,
  text: string,
  timestamp: number,
): UserMessage {
  return {
    role: 'user',
    content: [{ type: 'text', text }, ...images],
    timestamp,
    ...(id !== undefined && { idempotencyKey: id }),
    ...(from?.group && { sender: { id: from.senderId, name: from.senderName } }),
    ...(system && { provenance: { kind: 'internal_system', sourceTool: system } }),
  };
}

/** How far an earlier try at the message with this id came. The row knows the last id even when compaction has taken its message. */
export function progressOf({ row, branch }: Snapshot, id: string | undefined): 'new' | 'unanswered' | 'finished' {
  if (id === undefined) return 'new';
  const messages = history(branch);
  const index = messages.findLastIndex((message) => message.role === 'user' && message.idempotencyKey === id);
  if (index < 0 && row?.lastMessageId !== id) return 'new';
  const ended = messages
    .slice(index + 1)
    .some(
      (message) =>
        message.role === 'user' ||
        (message.role === 'assistant' && !isInterrupted(message) && toolCalls(message).length === 0),
    );
  return ended || messages.length === 0 ? 'finished' : 'unanswered';
}
