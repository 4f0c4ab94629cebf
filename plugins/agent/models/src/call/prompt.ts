import type {
  LanguageModelV3Message,
  LanguageModelV3ToolResultOutput,
  SharedV3ProviderOptions,
} from '@ai-sdk/provider';
import type { AssistantMessage, ImageContent, Message, TextContent } from '@threadkeep/sdk';
import { blocksOf, imagesOf, isInjected, isInterrupted, textOf, toModelMessage } from '@threadkeep/transcript';
import { mergeJson } from '@threadkeep/util';
import { type Adapter, isCommentary } from '../apis/adapter.js';
import type { Target } from '../config/target.js';
import type { Plan } from './plan.js';

type Content = TextContent | ImageContent;
type PartsOf<Role> = Extract<LanguageModelV3Message, { role: Role }>['content'];

/** Whether a message goes to the model. Interrupted or empty responses and injected messages do not. */
export function isSent(message: Message): boolean {
  if (message.role !== 'assistant') return true;
  if (isInterrupted(message) || isInjected(message)) return false;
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
    // Only a caller's own loop offers the provider's tools, and only its own messages can carry them.
    if (block.type === 'providerTool') continue;
    const providerOptions = adapter.replay(block, message);
    if (block.type === 'text' && block.text) parts.push({ type: 'text', text: block.text, providerOptions });
    if (block.type === 'thinking' && providerOptions) {
      parts.push({ type: isCommentary(block) ? 'text' : 'reasoning', text: block.thinking, providerOptions });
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

function mark(message: LanguageModelV3Message | undefined, options: SharedV3ProviderOptions | undefined): void {
  // These are the places where every SDK looks for it.
  const holder = message?.role === 'user' || message?.role === 'tool' ? message.content.at(-1) : message;
  if (!holder || !options) return;
  holder.providerOptions = mergeJson(holder.providerOptions ?? {}, options) as SharedV3ProviderOptions;
}

/** `shared` is the part of the prompt that later requests repeat. */
function markCache(shared: LanguageModelV3Message[], plan: Plan, adapter: Adapter): void {
  const messages = shared.filter(({ role }) => role !== 'system');
  if (shared[0]?.role === 'system') mark(shared[0], adapter.cacheMark?.(plan, 'system'));
  // A mark finds an older one only within 20 blocks, so the end of the previous request is marked again.
  const previousEnd = messages[messages.findLastIndex(({ role }) => role === 'assistant') - 1];
  for (const message of [previousEnd, messages.at(-1)]) mark(message, adapter.cacheMark?.(plan, 'message'));
}

/** The request in the AI SDK's terms. Pairing, ids and order stay as they are given. */
export function toPrompt(plan: Plan, target: Target, adapter: Adapter): LanguageModelV3Message[] {
  const { request } = plan;
  const prompt: LanguageModelV3Message[] = request.system.trim() ? [{ role: 'system', content: request.system }] : [];

  // Where results cannot hold images, those follow the last result of the round as a user message.
  const heldImages: ImageContent[] = [];
  const releaseImages = (): void => {
    if (heldImages.length === 0) return;
    if (target.traits.needsAnswerAfterResults) {
      prompt.push({ role: 'assistant', content: [{ type: 'text', text: 'I will look at the images.' }] });
    }
    const caption: TextContent = { type: 'text', text: 'These images belong to the tool results above.' };
    prompt.push({ role: 'user', content: userParts([caption, ...heldImages.splice(0)]) });
  };

  const firstUncached = Math.max(0, request.messages.length - (request.cache?.uncachedMessages ?? 0));
  let sharedLength: number | undefined;
  for (const [index, stored] of request.messages.entries()) {
    if (index === firstUncached) {
      if (stored.role !== 'toolResult') releaseImages();
      sharedLength = prompt.length;
    }
    const message = isSent(stored) ? toModelMessage(stored) : undefined;
    if (!message) continue;
    if (message.role !== 'toolResult') {
      releaseImages();
      if (message.role === 'assistant') {
        const providerOptions = adapter.replayMessage?.(message);
        prompt.push({ role: 'assistant', content: assistantParts(message, adapter), providerOptions });
      } else if (message.content.length > 0) prompt.push({ role: 'user', content: userParts(blocksOf(message)) });
      continue;
    }
    const images = imagesOf(message);
    const text = textOf(message) || (images.length > 0 ? '[See the image.]' : '');
    if (!adapter.imagesInResults) heldImages.push(...images.splice(0));
    const { toolCallId, toolName, isError } = message;
    const result = { type: 'tool-result' as const, toolCallId, toolName, output: resultOutput(text, images, isError) };
    // Gemini wants all the results of a round in one turn.
    const last = prompt.at(-1);
    if (last?.role === 'tool') last.content.push(result);
    else prompt.push({ role: 'tool', content: [result] });
  }
  releaseImages();
  if (plan.cache) markCache(prompt.slice(0, sharedLength), plan, adapter);
  return prompt;
}
