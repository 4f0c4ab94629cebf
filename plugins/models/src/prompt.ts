import type { LanguageModelV3Message, LanguageModelV3ToolResultOutput } from '@ai-sdk/provider';
import type { AssistantMessage, ImageContent, Message, ModelRequest, TextContent } from '@threadkeep/sdk';
import { isInterrupted, toModelMessage } from '@threadkeep/transcript';
import type { Adapter } from './apis/adapter.js';
import type { Target } from './target.js';

type Content = TextContent | ImageContent;
type PartsOf<Role> = Extract<LanguageModelV3Message, { role: Role }>['content'];

const NO_IMAGE: TextContent = { type: 'text', text: '[An image is left out here, since this model cannot see.]' };
const MISTRAL_MODEL = /[sx]tral/i;

/** Whether a message goes to the model. Interrupted or empty responses and OpenClaw's command replies do not. */
export function isSent(message: Message): boolean {
  if (message.role !== 'assistant') return true;
  if (isInterrupted(message) || message.model === 'gateway-injected') return false;
  return message.content.some((block) => block.type === 'toolCall' || (block.type === 'text' && block.text));
}

function userParts(content: readonly Content[]): PartsOf<'user'> {
  // Image data stays a base64 string. The SDK never takes that for a URL.
  return content.map((block) =>
    block.type === 'image'
      ? { type: 'file', data: block.data, mediaType: block.mimeType }
      : { type: 'text', text: block.text },
  );
}

function assistantParts(message: AssistantMessage, adapter: Adapter): PartsOf<'assistant'> {
  const parts: PartsOf<'assistant'> = [];
  for (const block of message.content) {
    const providerOptions = adapter.replay(block, message);
    if (block.type === 'text' && block.text) parts.push({ type: 'text', text: block.text, providerOptions });
    if (block.type === 'thinking' && providerOptions) {
      parts.push({ type: 'reasoning', text: block.thinking, providerOptions });
    }
    if (block.type === 'toolCall') {
      const input = block.arguments ?? {};
      parts.push({ type: 'tool-call', toolCallId: block.id, toolName: block.name, input, providerOptions });
    }
  }
  return parts;
}

function resultOutput(text: string, images: ImageContent[], isError: boolean): LanguageModelV3ToolResultOutput {
  if (images.length === 0) return { type: isError ? 'error-text' : 'text', value: text };
  const parts = images.map(({ data, mimeType }) => ({ type: 'image-data' as const, data, mediaType: mimeType }));
  return { type: 'content', value: [{ type: 'text', text }, ...parts] };
}

function markCache(prompt: LanguageModelV3Message[], mark: Adapter['cacheMark']): void {
  // A mark finds an older one only within 20 blocks, so the end of the previous request is marked again.
  const previousEnd = prompt[prompt.findLastIndex((message) => message.role === 'assistant') - 1];
  const system = prompt[0]?.role === 'system' ? prompt[0] : undefined;
  for (const message of [system, previousEnd, prompt.at(-1)]) if (message) message.providerOptions = mark;
}

/** The request in the AI SDK's terms. Pairing, ids and order stay as they are given. */
export function toPrompt(request: ModelRequest, target: Target, adapter: Adapter): LanguageModelV3Message[] {
  const canSee = target.entry?.input?.includes('image') ?? true;
  const visible = (content: string | Content[]): Content[] => {
    if (typeof content === 'string') return [{ type: 'text', text: content }];
    return canSee ? content : content.map((block) => (block.type === 'image' ? NO_IMAGE : block));
  };
  const prompt: LanguageModelV3Message[] = request.system.trim() ? [{ role: 'system', content: request.system }] : [];

  // Where results cannot hold images, those follow the last result of the round as a user message.
  const heldImages: ImageContent[] = [];
  const releaseImages = (): void => {
    if (heldImages.length === 0) return;
    if (target.compat.requiresAssistantAfterToolResult ?? MISTRAL_MODEL.test(target.name)) {
      prompt.push({ role: 'assistant', content: [{ type: 'text', text: 'I will look at the images.' }] });
    }
    const caption: TextContent = { type: 'text', text: 'These images belong to the tool results above.' };
    prompt.push({ role: 'user', content: userParts([caption, ...heldImages.splice(0)]) });
  };

  for (const stored of request.messages) {
    const message = isSent(stored) ? toModelMessage(stored) : undefined;
    if (!message) continue;
    if (message.role !== 'toolResult') {
      releaseImages();
      if (message.role === 'assistant') prompt.push({ role: 'assistant', content: assistantParts(message, adapter) });
      else if (message.content.length > 0) prompt.push({ role: 'user', content: userParts(visible(message.content)) });
      continue;
    }
    const content = visible(message.content);
    const images = content.filter((block) => block.type === 'image');
    const texts = content.filter((block) => block.type === 'text').map((block) => block.text);
    const text = texts.join('\n') || (images.length > 0 ? '[See the image.]' : '');
    if (!adapter.imagesInResults) heldImages.push(...images.splice(0));
    const { toolCallId, toolName, isError } = message;
    const result = { type: 'tool-result' as const, toolCallId, toolName, output: resultOutput(text, images, isError) };
    // Gemini wants all the results of a round in one turn.
    const last = prompt.at(-1);
    if (last?.role === 'tool') last.content.push(result);
    else prompt.push({ role: 'tool', content: [result] });
  }
  releaseImages();
  if (adapter.cacheMark) markCache(prompt, adapter.cacheMark);
  return prompt;
}
