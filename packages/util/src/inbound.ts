import { type InboundMessage, ThreadkeepError } from '@threadkeep/sdk';

const MAX_MESSAGE_CHARS = 8_000_000;

/** Fails with `BAD_MESSAGE` if a message is empty or too long. */
export function checkMessage({ text, images }: InboundMessage): void {
  if (typeof text !== 'string' || (!text.trim() && !images?.length))
    throw new ThreadkeepError('BAD_MESSAGE', 'The message is empty.');
  if (text.length > MAX_MESSAGE_CHARS) {
    throw new ThreadkeepError(
      'BAD_MESSAGE',
      `The message has ${text.length} characters; the limit is ${MAX_MESSAGE_CHARS}.`,
    );
  }
}

/** Equal for messages whose order matters, before they are routed. */
export function conversationOf({ sessionKey, from }: InboundMessage): string {
  return JSON.stringify([sessionKey, from?.channel, from?.group?.id ?? from?.senderId]);
}
