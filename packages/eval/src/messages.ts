import type { AssistantMessage, Branch, Message, ModelInfo, RecordedMessage } from '@threadkeep/sdk';
import { assistantMessage } from '@threadkeep/transcript';

/** Stands for the model of a conversation that does not name its own. */
export const RECORDED_MODEL: ModelInfo = {
  provider: 'recorded',
  id: 'recorded',
  api: 'openai-completions',
  contextWindow: 0,
};

export const userSays = (text: string, timestamp: number = 0): Message => ({ role: 'user', content: text, timestamp });

export const agentSays = (text: string, timestamp: number = 0): AssistantMessage =>
  assistantMessage(RECORDED_MODEL, { content: [{ type: 'text', text }], stopReason: 'stop', timestamp });

export function toBranch(messages: readonly Message[]): Branch {
  return messages.map((message, index) => ({
    type: 'message',
    id: String(index),
    parentId: index > 0 ? String(index - 1) : null,
    timestamp: new Date(0).toISOString(),
    message,
  }));
}

export { shownText } from '@threadkeep/formats/billing';

/** A recorded message with its content as blocks, and with the fields that it lacks. */
export function completed(given: RecordedMessage): Message {
  const { role, content: said = [], timestamp = 0 } = given;
  const content = typeof said === 'string' ? [{ type: 'text' as const, text: said }] : said;
  const stopReason = content.some(({ type }) => type === 'toolCall') ? 'toolUse' : 'stop';
  const defaults = {
    user: {},
    assistant: assistantMessage(RECORDED_MODEL, { content: [], stopReason, timestamp }),
    toolResult: { toolCallId: '', toolName: 'tool', isError: false },
  };
  return { ...defaults[role], ...given, content, timestamp } as Message;
}
