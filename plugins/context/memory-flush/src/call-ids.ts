import type { AssistantMessage, Message, ToolResultMessage } from '@threadkeep/sdk';
import { toolCalls } from '@threadkeep/transcript';
import { hashOf } from '@threadkeep/util';

/** The length that Mistral demands, and that every other API takes. */
const ID_CHARS = 9;

/** Some servers number their calls anew in each response, and a request that extends the conversation is not repaired. */
export function withUnusedIds(
  added: readonly (AssistantMessage | ToolResultMessage)[],
  conversation: readonly Message[],
): Message[] {
  const used = new Set(conversation.flatMap(toolCalls).map(({ id }) => id));
  const renamed = new Map<string, string>();
  const unused = (id: string): string => {
    const fresh = used.has(id) ? hashOf(id, used.size).slice(0, ID_CHARS) : id;
    used.add(fresh);
    renamed.set(id, fresh);
    return fresh;
  };
  return added.map((message) => {
    if (message.role === 'toolResult')
      return { ...message, toolCallId: renamed.get(message.toolCallId) ?? message.toolCallId };
    const content = message.content.map((block) =>
      block.type === 'toolCall' ? { ...block, id: unused(block.id) } : block,
    );
    return { ...message, content };
  });
}
