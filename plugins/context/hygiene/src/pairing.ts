import { createHash } from 'node:crypto';
import type { AssistantMessage, Message, ToolCall, ToolResultMessage } from '@threadkeep/sdk';
import { providerTools, toolCalls } from '@threadkeep/transcript';
import { memoized } from '@threadkeep/util';
import { mended } from './variants.js';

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
function matchResults(messages: readonly Message[]): Map<ToolCall, ToolResultMessage> {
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

export const involvesTools: (message: Message) => boolean = memoized(
  (message) => message.role === 'toolResult' || toolCalls(message).length + providerTools(message).length > 0,
);

/** Whether every result follows its call, and every call has its result before a user speaks again. */
export function isPaired(messages: readonly Message[]): boolean {
  const open: string[] = [];
  /** A caller answers such a call when it denies it. */
  const providers = new Set<string>();
  for (const message of messages) {
    if (message.role === 'assistant') {
      for (const block of message.content) {
        if (block.type === 'toolCall') open.push(block.id);
        else if (block.type === 'providerTool') providers.add(block.id);
      }
    } else if (message.role !== 'toolResult') {
      if (open.length > 0) return false;
    } else if (open.includes(message.toolCallId)) open.splice(open.indexOf(message.toolCallId), 1);
    else if (!providers.has(message.toolCallId)) return false;
  }
  return open.length === 0 || messages.at(-1)?.role === 'assistant';
}

/** Leaves out the result of a provider's own tool if its call is hidden. */
export function withoutStrayResults(messages: readonly Message[]): readonly Message[] {
  const called = new Set<string>();
  return messages.map((message) => {
    if (message.role !== 'assistant') return message;
    const tools = providerTools(message);
    for (const tool of tools) if (tool.arguments) called.add(tool.id);
    const strays = tools.filter(({ id }) => !called.has(id));
    if (strays.length === 0) return message;
    const kept = message.content.filter((block) => !strays.some((stray) => stray === block));
    const content = kept.length > 0 ? kept : [{ type: 'text' as const, text: '[A tool’s result is left out.]' }];
    return mended(message, `without ${strays.map(({ id }) => id).join()}`, () => ({ ...message, content }));
  });
}

/**
 * Puts exactly one result after each call. Results without a call are left out.
 * @param callIdPattern With it, each call also gets a valid and unique id.
 */
export function pairCalls<Given extends Message>(
  messages: readonly Given[],
  callIdPattern?: string,
): (Given | AssistantMessage | ToolResultMessage)[] {
  const pattern = callIdPattern && new RegExp(callIdPattern);
  const results = matchResults(messages);
  const used = new Set<string>();
  return messages.flatMap((message): (Given | AssistantMessage | ToolResultMessage)[] => {
    if (message.role !== 'assistant') return message.role === 'toolResult' ? [] : [message];
    const ids = new Map(toolCalls(message).map((call) => [call, pattern ? freeId(call.id, pattern, used) : call.id]));
    const answers = [...ids].map(([call, toolCallId]) => {
      const result = results.get(call) ?? missingResult(call, message);
      const fits = result.toolCallId === toolCallId && result.toolName === call.name;
      return fits ? result : mended(result, `id ${toolCallId}`, () => ({ ...result, toolCallId, toolName: call.name }));
    });
    if ([...ids].every(([call, id]) => call.id === id)) return [message, ...answers];
    const content = message.content.map((block) =>
      block.type === 'toolCall' ? { ...block, id: ids.get(block) ?? block.id } : block,
    );
    return [mended(message, `ids ${[...ids.values()].join()}`, () => ({ ...message, content })), ...answers];
  });
}
