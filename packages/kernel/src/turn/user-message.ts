import { contextEntryOnce } from '@threadkeep/conventions';
import { CUSTOM_MESSAGES, type Turn, type UserMessage } from '@threadkeep/sdk';

/** In an entry of its own, nothing takes quoted text for the sender's request or rule. */
export async function storeQuoted(turn: Turn): Promise<void> {
  const { quoted } = turn.message;
  if (quoted)
    await turn.session.commit({
      append: contextEntryOnce(turn, { customType: CUSTOM_MESSAGES.quoted, content: quoted, display: true }),
    });
}

/** An inbound message as the transcript holds it. */
export function userMessage({ message, text, localTime, isContinued }: Turn, timestamp: number): UserMessage {
  const { id, images = [], from, system, schedule } = message;
  return {
    role: 'user',
    content: [{ type: 'text', text }, ...images],
    timestamp,
    ...(id !== undefined && { idempotencyKey: id }),
    ...(from?.group && { sender: { id: from.senderId, name: from.senderName } }),
    ...(localTime && { localTime }),
    ...(isContinued && { continued: true }),
    ...(system && { provenance: { kind: 'internal_system', sourceTool: system, ...(schedule && { schedule }) } }),
  };
}
