import type { Branch, Message, ModelInfo } from '@threadkeep/sdk';
import { assistantMessage } from '@threadkeep/transcript';

/** Stands for the model of a conversation that does not name its own. */
export const RECORDED_MODEL: ModelInfo = {
  provider: 'recorded',
  id: 'recorded',
  api: 'openai-completions',
  contextWindow: 0,
};

export const userSays = (text: string, timestamp: number = 0): Message => ({ role: 'user', content: text, timestamp });

export const agentSays = (text: string, timestamp: number = 0): Message =>
  assistantMessage(RECORDED_MODEL, { content: [{ type: 'text', text }], stopReason: 'stop', timestamp });

/** A call and its result. */
export function toolUse(id: string, name: string, args: Record<string, unknown>, text: string): Message[] {
  const content = [{ type: 'toolCall' as const, id, name, arguments: args }];
  return [
    assistantMessage(RECORDED_MODEL, { content, stopReason: 'toolUse', timestamp: 0 }),
    {
      role: 'toolResult',
      toolCallId: id,
      toolName: name,
      content: [{ type: 'text', text }],
      isError: false,
      timestamp: 0,
    },
  ];
}

export function toBranch(messages: readonly Message[]): Branch {
  return messages.map((message, index) => ({
    type: 'message',
    id: String(index),
    parentId: index > 0 ? String(index - 1) : null,
    timestamp: new Date(0).toISOString(),
    message,
  }));
}
