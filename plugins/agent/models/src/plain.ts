// Requests for models that take no images, no tools or no stored reasoning.
import type { AssistantMessage, Message, ModelRequest, TextContent } from '@threadkeep/sdk';
import { toolCalls } from '@threadkeep/transcript';

const said = (text: string): TextContent => ({ type: 'text', text });
const NO_IMAGE = said('[An image is left out here, since this model cannot see.]');

export function hasImages(message: Message): boolean {
  return 'content' in message && Array.isArray(message.content) && message.content.some(({ type }) => type === 'image');
}

export function withoutImages(request: ModelRequest): ModelRequest {
  const messages = request.messages.map((message) => {
    if (!hasImages(message)) return message;
    const blocks = (message as { content: { type: string }[] }).content;
    return { ...message, content: blocks.map((block) => (block.type === 'image' ? NO_IMAGE : block)) } as Message;
  });
  return { ...request, messages };
}

export function withoutReasoning(request: ModelRequest): ModelRequest {
  const messages = request.messages.map((message): Message => {
    if (message.role !== 'assistant') return message;
    const content = message.content.flatMap((block): AssistantMessage['content'] => {
      if (block.type === 'thinking' || block.type === 'providerTool') return [];
      return [block.type === 'text' ? said(block.text) : { ...block, thoughtSignature: undefined }];
    });
    return { ...message, content };
  });
  return { ...request, messages };
}

function callsAsText(messages: readonly Message[]): Message[] {
  const plain: Message[] = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === 'toolResult') {
      const content = [
        said(`[The tool ${message.toolName} ${message.isError ? 'failed' : 'returned'}:]`),
        ...message.content,
      ];
      // Chat templates want the roles to alternate, so the results of one round make one message.
      const round = messages[index - 1]?.role === 'toolResult' ? plain.at(-1) : undefined;
      if (round?.role === 'user' && Array.isArray(round.content)) round.content.push(...content);
      else plain.push({ role: 'user', content, timestamp: message.timestamp });
    } else if (message.role === 'assistant' && toolCalls(message).length > 0) {
      const content = message.content.map((block) =>
        block.type === 'toolCall' ? said(`\n[Used the tool ${block.name}: ${JSON.stringify(block.arguments)}]`) : block,
      );
      plain.push({ ...message, content });
    } else plain.push(message);
  }
  return plain;
}

/** Offers no tools, and tells of earlier calls and their results in text. */
export function withoutTools(request: ModelRequest): ModelRequest {
  const { messages, cache } = request;
  const boundary = Math.max(0, messages.length - (cache?.uncachedMessages ?? 0));
  const uncached = callsAsText(messages.slice(boundary));
  return {
    ...request,
    tools: [],
    messages: [...callsAsText(messages.slice(0, boundary)), ...uncached],
    cache: cache && { ...cache, uncachedMessages: uncached.length },
  };
}
