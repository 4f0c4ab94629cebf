import type { LanguageModelV3StreamPart, SharedV3ProviderMetadata } from '@ai-sdk/provider';
import type { TextContent, ThinkingContent, ToolCall } from '@threadkeep/sdk';
import type { Adapter, Block } from './apis/adapter.js';
import { parseObject } from './json.js';

/** All that a stream held. */
export interface Streamed {
  content: Block[];
  /** Absent when the stream just stopped. */
  finish?: Extract<LanguageModelV3StreamPart, { type: 'finish' }>;
}

/** Gathers a stream into pi's blocks, and throws the first error in it. */
export async function readStream(
  stream: AsyncIterable<LanguageModelV3StreamPart>,
  adapter: Adapter,
  { onPart, onText }: { onPart: () => void; onText?: (text: string) => void },
): Promise<Streamed> {
  const content: Block[] = [];
  const texts = new Map<string, TextContent>();
  const thoughts = new Map<string, ThinkingContent>();
  const broken = new Set<Block>();
  let finish: Streamed['finish'];
  let answer = '';

  const add = <Added extends Block>(block: Added): Added => {
    content.push(block);
    return block;
  };
  const sign = (block: Block | undefined, metadata: SharedV3ProviderMetadata | undefined): void => {
    if (block && metadata) for (const fields of Object.values(metadata)) adapter.sign(block, fields);
  };

  for await (const part of stream) {
    onPart();
    switch (part.type) {
      case 'text-start':
        texts.set(part.id, add({ type: 'text', text: '' }));
        break;
      case 'text-delta': {
        const block = texts.get(part.id);
        sign(block, part.providerMetadata);
        if (!block || !part.delta) break;
        // Blocks are joined as `textOf` joins them, so that the last draft is the final text.
        answer += answer && !block.text ? `\n${part.delta}` : part.delta;
        block.text += part.delta;
        onText?.(answer);
        break;
      }
      case 'reasoning-start':
        thoughts.set(part.id, add({ type: 'thinking', thinking: '' }));
        sign(thoughts.get(part.id), part.providerMetadata);
        break;
      case 'reasoning-delta':
      case 'reasoning-end': {
        const block = thoughts.get(part.id);
        if (block && part.type === 'reasoning-delta') block.thinking += part.delta;
        sign(block, part.providerMetadata);
        break;
      }
      case 'tool-call': {
        const parsed = parseObject(part.input.trim() || '{}');
        // Arguments must be an object. Keeping the text lets the model see its own mistake.
        const args = parsed ?? { invalidJson: part.input };
        const call = add<ToolCall>({ type: 'toolCall', id: part.toolCallId, name: part.toolName, arguments: args });
        if (!parsed) broken.add(call);
        sign(call, part.providerMetadata);
        break;
      }
      case 'finish':
        finish = part;
        for (const block of thoughts.values()) sign(block, part.providerMetadata);
        break;
      case 'error':
        throw part.error;
    }
  }

  // A call that the output cap cut short was never made.
  const wasCut = finish?.finishReason.unified === 'length';
  const isWhole = (block: Block): boolean =>
    block.type === 'text' ? block.text !== '' : !(wasCut && broken.has(block));
  return { content: content.filter(isWhole), finish };
}
