import type { Message } from '@threadkeep/sdk';
import { imageDigest } from './file-data.js';

/**
 * What tells one message from another. Tool inputs, results, reasoning, the provider's own tools and provider options
 * are left out, because SDKs rewrite or drop them between one call and the next.
 */
export type Identity = readonly string[];

/** The parts by which a message is recognised when a caller sends it again. */
export function identityOf(message: Message): Identity {
  if (message.role === 'toolResult') return [message.role, message.toolCallId];
  if (message.role !== 'user' && message.role !== 'assistant') return [message.role];
  if (typeof message.content === 'string') return [message.role, message.content];
  const identity = [message.role, ''];
  for (const block of message.content) {
    if (block.type === 'text') identity[1] += block.text;
    else if (block.type === 'image') identity.push(imageDigest(block));
    else if (block.type === 'toolCall') identity.push(block.id, block.name);
  }
  return identity;
}

/** Whether two identities are those of one message. */
export function isSame(one: Identity, other: Identity): boolean {
  return one.length === other.length && one.every((part, index) => part === other[index]);
}
