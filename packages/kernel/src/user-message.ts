import type { Entry, Turn, UserMessage } from '@threadkeep/sdk';

const QUOTED = 'threadkeep.quoted';

/** In an entry of its own, nothing takes quoted text for the sender's request or rule. An earlier attempt may have stored it. */
export async function storeQuoted({ id, message, session }: Turn): Promise<void> {
  const isOwn = (entry: Entry): boolean =>
    entry.turnId === id && entry.type === 'custom_message' && entry.customType === QUOTED;
  if (!message.quoted || session.branch.some(isOwn)) return;
  await session.commit({
    append: [{ type: 'custom_message', customType: QUOTED, content: message.quoted, display: true }],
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
