import type { LanguageModelV3StreamPart, SharedV3ProviderMetadata } from '@ai-sdk/provider';
import { parseObject } from '@threadkeep/formats';
import type { TextContent, ThinkingContent, ToolCall } from '@threadkeep/sdk';
import type { Adapter, Block } from './apis/adapter.js';
import { commentaryAsThinking } from './commentary.js';
import { type Ending, endingOf } from './ending.js';

/** All that a stream held. */
export interface Streamed {
  content: Block[];
  ending: Ending;
  /** Absent when the stream just stopped, or was stopped. */
  finish?: Extract<LanguageModelV3StreamPart, { type: 'finish' }>;
}

/** What a tool call counts for besides its arguments, so that endless empty calls reach the limit too. */
const CALL_CHARS = 64;

/** Gathers a stream into pi's blocks. */
export class StreamReader {
  /** The size of the text, thinking and tool calls so far. */
  chars = 0;
  readonly #content: Block[] = [];
  readonly #texts = new Map<string, TextContent>();
  readonly #thoughts = new Map<string, ThinkingContent>();
  readonly #broken = new Set<Block>();
  #finish: Streamed['finish'];
  #lacksFinishReason = false;

  constructor(
    private readonly adapter: Adapter,
    private readonly onText: (content: readonly Block[]) => void,
    private readonly onReasoning?: (delta: string) => void,
  ) {}

  /** Throws an error that the stream reports. */
  read(part: LanguageModelV3StreamPart): void {
    if ('delta' in part) this.chars += part.delta.length;
    switch (part.type) {
      case 'text-start':
        this.#texts.set(part.id, this.#add({ type: 'text', text: '' }));
        this.#sign(this.#texts.get(part.id), part.providerMetadata);
        break;
      case 'text-delta':
      case 'text-end': {
        const block = this.#texts.get(part.id);
        this.#sign(block, part.providerMetadata);
        if (!block || part.type === 'text-end' || !part.delta) break;
        block.text += part.delta;
        this.onText(this.#content);
        break;
      }
      case 'reasoning-start':
        this.#thoughts.set(part.id, this.#add({ type: 'thinking', thinking: '' }));
        this.#sign(this.#thoughts.get(part.id), part.providerMetadata);
        break;
      case 'reasoning-delta':
      case 'reasoning-end': {
        const block = this.#thoughts.get(part.id);
        if (block && part.type === 'reasoning-delta') block.thinking += part.delta;
        if (part.type === 'reasoning-delta' && part.delta) this.onReasoning?.(part.delta);
        this.#sign(block, part.providerMetadata);
        break;
      }
      case 'tool-input-start':
        this.chars += CALL_CHARS;
        break;
      case 'tool-call': {
        const parsed = parseObject(part.input.trim() || '{}');
        // Arguments must be an object. Keeping the text lets the model see its own mistake.
        const args = parsed ?? { invalidJson: part.input };
        const call = this.#add<ToolCall>({
          type: 'toolCall',
          id: part.toolCallId,
          name: part.toolName,
          arguments: args,
        });
        if (!parsed) this.#broken.add(call);
        this.#sign(call, part.providerMetadata);
        break;
      }
      case 'finish':
        this.#finish = part;
        break;
      case 'error':
        // The SDK's own complaint, which its usage still follows. `end` decides whether the answer is whole.
        this.#lacksFinishReason = part.error instanceof Error && part.error.message.includes('without a finish reason');
        if (!this.#lacksFinishReason) throw part.error;
    }
  }

  /** @param sawDone The stream ended with `[DONE]`, which some servers send in place of a finish reason. */
  end(sawDone: boolean): Streamed {
    const finish = this.#finish;
    let ending = this.#lacksFinishReason ? 'unfinished' : endingOf(finish?.finishReason);
    if (ending === 'unfinished' && sawDone) ending = this.#broken.size > 0 ? 'interrupted' : 'whole';
    this.adapter.finish?.(this.#content, finish?.providerMetadata?.server ?? {});
    // A call that was cut short was never made.
    return { content: this.#blocks((call) => ending === 'whole' || !this.#broken.has(call)), ending, finish };
  }

  /** What came before the stream was stopped. A model that ran away is not trusted with any of its calls. */
  cutOff(): Streamed {
    return { content: this.#blocks(() => false), ending: 'stopped' };
  }

  #blocks(keepsCall: (call: ToolCall) => boolean): Block[] {
    return this.#content
      .filter((block) => (block.type === 'toolCall' ? keepsCall(block) : block.type !== 'text' || block.text !== ''))
      .map(commentaryAsThinking);
  }

  #add<Added extends Block>(block: Added): Added {
    this.#content.push(block);
    return block;
  }

  #sign(block: Block | undefined, metadata: SharedV3ProviderMetadata | undefined): void {
    if (block)
      for (const [provider, fields] of Object.entries(metadata ?? {})) this.adapter.sign(block, fields, provider);
  }
}
