import { isDeepStrictEqual } from 'node:util';
import type { AssistantMessage, Message, ModelMessage, UserMessage } from '@threadkeep/sdk';
import { blocksOf, dropThinking, isInjected, isInterrupted, toModelMessage } from '@threadkeep/transcript';
import { fieldsOf } from '@threadkeep/util';
import { mended } from './variants.js';

type Block = Exclude<ModelMessage['content'], string>[number];

/** Replaces halves of surrogate pairs, in keys too, which make the whole body invalid. */
function wellFormed<Value>(value: Value): Value {
  if (typeof value === 'string') return value.toWellFormed() as Value;
  if (Array.isArray(value)) return value.map(wellFormed) as Value;
  if (typeof value !== 'object' || !value) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key.toWellFormed(), wellFormed(item)]),
  ) as Value;
}

function cleanBlock(block: Block): Block[] {
  if (block.type === 'text') return block.text.trim() ? [wellFormed(block)] : [];
  // Changing a thinking block would invalidate its signature, so a malformed one is dropped.
  if (block.type === 'thinking') return block.thinking.isWellFormed() ? [block] : [];
  if (block.type !== 'toolCall') return block.type === 'image' || block.type === 'providerTool' ? [block] : [];
  return [
    {
      ...block,
      name: block.name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unknown',
      arguments: wellFormed(fieldsOf(block.arguments)),
    },
  ];
}

/** The time stays a field until the request is sent, so that messages which are joined have it once, at their start. */
function inModelRole(stored: Message): ModelMessage | undefined {
  if (stored.role !== 'user' || !stored.localTime) return toModelMessage(stored);
  const { localTime, ...undated } = stored;
  return { ...(toModelMessage(undated) as UserMessage), localTime };
}

function clean(stored: Message): ModelMessage | undefined {
  const message = inModelRole(stored);
  if (!message || (message.role === 'assistant' && (isInterrupted(message) || isInjected(message)))) return undefined;
  const content = blocksOf(message).flatMap(cleanBlock);
  if (content.every((block) => block.type === 'thinking')) {
    return message.role === 'toolResult' ? { ...message, content: [{ type: 'text', text: '[no output]' }] } : undefined;
  }
  return isDeepStrictEqual(content, message.content) ? message : ({ ...message, content } as ModelMessage);
}

/** A message with only blocks that every API accepts; undefined if it was interrupted or injected, or if nothing is left. */
export function cleanContent(stored: Message): ModelMessage | undefined {
  return mended(stored, 'clean', () => clean(stored));
}

export function withoutThinking(message: AssistantMessage): AssistantMessage {
  if (!message.content.some((block) => block.type === 'thinking')) return message;
  return mended(message, 'unthinking', () => dropThinking(message));
}
