import { createHash } from 'node:crypto';
import type { AssistantMessage, ModelMessage, ToolCall, ToolResultMessage, ModelTraits } from '@threadkeep/sdk';
import { toolCalls } from '@threadkeep/transcript';
import { variant } from './variants.js';

/** An id that the provider accepts and no earlier call has. It depends only on what came before, so it is the same in every request. */
function freeId(original: string, pattern: RegExp, used: Set<string>): string {
  let id = original;
  for (let salt = used.has(id) ? used.size : 0; !pattern.test(id) || used.has(id); salt++) {
    id = createHash('sha256').update(`${salt}:${original}`).digest('hex').slice(0, 9);
  }
  used.add(id);
  return id;
}

/** Gives each result to the latest call before it that has its id and no result yet. */
function matchResults(messages: readonly ModelMessage[]): Map<ToolCall, ToolResultMessage> {
  const open = new Map<string, ToolCall[]>();
  const results = new Map<ToolCall, ToolResultMessage>();
  for (const message of messages) {
    const calls = toolCalls(message);
    for (const { id } of calls)
      open.set(
        id,
        calls.filter((call) => call.id === id),
      );
    if (message.role !== 'toolResult') continue;
    const call = open.get(message.toolCallId)?.shift();
    if (call) results.set(call, message);
  }
  return results;
}

function missingResult(call: ToolCall, { timestamp }: AssistantMessage): ToolResultMessage {
  const text = 'No result was recorded for this call. It may or may not have run.';
  return {
    role: 'toolResult',
    toolCallId: call.id,
    toolName: call.name,
    content: [{ type: 'text', text }],
    isError: true,
    timestamp,
  };
}

/** Puts exactly one result after each call, under a valid and unique id. Results without a call are left out. */
export function pairCalls(messages: readonly ModelMessage[], { callIdPattern }: ModelTraits): ModelMessage[] {
  const callId = new RegExp(callIdPattern);
  const results = matchResults(messages);
  const used = new Set<string>();
  return messages.flatMap((message): ModelMessage[] => {
    if (message.role !== 'assistant') return message.role === 'user' ? [message] : [];
    const ids = new Map(toolCalls(message).map((call) => [call, freeId(call.id, callId, used)]));
    const answers = [...ids].map(([call, toolCallId]) => {
      const result = results.get(call) ?? missingResult(call, message);
      const fits = result.toolCallId === toolCallId && result.toolName === call.name;
      return fits
        ? result
        : variant(result, `id ${toolCallId}`, () => ({ ...result, toolCallId, toolName: call.name }));
    });
    if ([...ids].every(([call, id]) => call.id === id)) return [message, ...answers];
    const content = message.content.map((block) =>
      block.type === 'toolCall' ? { ...block, id: ids.get(block) ?? block.id } : block,
    );
    return [variant(message, `ids ${[...ids.values()].join()}`, () => ({ ...message, content })), ...answers];
  });
}
