import type { Message, ModelInfo, ModelMessage, ModelTraits, UserMessage } from '@threadkeep/sdk';
import { assistantMessage, blocksOf, textOf, toolCalls } from '@threadkeep/transcript';
import { cleanContent } from './content.js';
import { variant } from './variants.js';

/** Cleans each message. It joins the parts of one message, and a plugin's context to the user's message that it is about. */
export function toTurns(stored: readonly Message[]): ModelMessage[] {
  const messages: ModelMessage[] = [];
  let previous: Message | undefined;
  for (const original of stored) {
    const message = cleanContent(original);
    if (!message) continue;
    const last = messages.at(-1);
    const belongTogether =
      original.role === 'custom' || previous?.role === 'custom' || (previous?.role === 'user' && previous.continued);
    if (last?.role === 'user' && message.role === 'user' && belongTogether) {
      const joins = variant(message, 'joins', () => new WeakMap<UserMessage, UserMessage>());
      const localTime = message.localTime ?? last.localTime;
      const joined = joins.get(last) ?? {
        ...message,
        ...(localTime && { localTime }),
        content: [...blocksOf(last), ...blocksOf(message)],
      };
      joins.set(last, joined);
      messages[messages.length - 1] = joined;
    } else messages.push(message);
    previous = original;
  }
  return messages;
}

function splitCalls(message: ModelMessage): ModelMessage[] {
  if (message.role !== 'assistant' || !textOf(message) || toolCalls(message).length === 0) return [message];
  const text = message.content.filter((block) => block.type === 'text');
  return variant(message, 'split', () => [
    { ...message, content: text },
    { ...message, content: toolCalls(message) },
  ]);
}

/**
 * Starts with the user's side, and takes turns where the provider demands it. Gaps are filled
 * rather than merged, so that what an earlier request held stays the same.
 */
export function inOrder(
  given: readonly ModelMessage[],
  model: ModelInfo,
  { alternates, callsStandAlone }: ModelTraits,
): ModelMessage[] {
  const messages = callsStandAlone ? given.flatMap(splitCalls) : given;
  const user: ModelMessage = { role: 'user', content: '[continued]', timestamp: 0 };
  const assistant = assistantMessage(model, {
    content: [{ type: 'text', text: 'Understood.' }],
    stopReason: 'stop',
    timestamp: 0,
  });
  return messages.flatMap((message, index) => {
    const before = messages[index - 1]?.role;
    if (message.role === 'assistant' && (!before || before === 'assistant')) return [user, message];
    return alternates && message.role === 'user' && before && before !== 'assistant' ? [assistant, message] : [message];
  });
}
