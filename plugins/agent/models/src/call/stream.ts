// From a stream's parts to an answer, or to the reason why it is none.
import type {
  LanguageModelV3FinishReason,
  LanguageModelV3StreamPart,
  SharedV3ProviderMetadata,
} from '@ai-sdk/provider';
import { type Ending, endingNamed } from '@threadkeep/formats';
import type { AssistantMessage, TextContent, ThinkingContent, ToolCall, Usage } from '@threadkeep/sdk';
import { habitIn, type ReasoningHabit, separateReasoning, splitReasoning } from '@threadkeep/transcript';
import { parseObject } from '@threadkeep/util';
import { type Adapter, type Block, commentaryAsThinking } from '../apis/adapter.js';
import { Failure } from './failure.js';

function endingOf(reason: LanguageModelV3FinishReason | undefined): Ending {
  const { unified = 'other', raw = '' } = reason ?? {};
  if (unified === 'content-filter') return 'refused';
  if (unified === 'error') return 'failed';
  const known = endingNamed(raw);
  if (known) return known;
  if (unified === 'length') return 'capped';
  if (unified !== 'other') return 'whole';
  // A reason that nobody knows, such as Gemini's OTHER, is no promise that the answer is whole.
  return raw ? 'interrupted' : 'unfinished';
}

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
    this.adapter.checkPart?.(part);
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

type Answer = Pick<AssistantMessage, 'content' | 'usage' | 'stopReason'>;

const textsIn = (content: readonly Block[]): string[] =>
  content.flatMap((block) => (block.type === 'text' ? [block.text] : []));

/** Whether the model's text began with reasoning that had no opening tag. Undefined if the answer does not tell. */
export function thoughtUnopened({ content, ending }: Streamed, habit: ReasoningHabit | undefined): boolean | undefined {
  const [text] = textsIn(content);
  if (text && splitReasoning(text, habitIn(content, habit)).wasUnopened) return true;
  return text && ending === 'whole' ? false : undefined;
}

/**
 * Throws a `Failure` for any ending that would pass off a part of an answer as the whole.
 * @param startsInThought The model is known to reason without an opening tag.
 */
export function toAnswer(
  { content: raw, ending, finish }: Streamed,
  usage: Usage,
  habit: ReasoningHabit | undefined,
  startsInThought: boolean,
): Answer {
  const reason = finish?.finishReason.raw;
  const said = `stop reason ${reason}`;
  if (ending === 'unfinished') throw new Failure('unreachable', 'the stream ended unfinished');
  if (ending === 'overflow') throw new Failure('overflow', said);
  if (ending === 'failed') throw new Failure('overloaded', said);

  // Reasoning that was cut off need not have been closed, so a tag that it only mentions must not end it.
  const content = separateReasoning(raw, habit === 'unopened' && ending !== 'whole' ? undefined : habit);
  if (ending === 'refused') {
    // With a normal ending, the text is the model's own wording of its refusal.
    throw new Failure('refused', !reason || reason === 'stop' ? textsIn(content).join(' ') || 'a refusal' : said);
  }
  if (ending === 'whole') {
    return { content, usage, stopReason: content.some((block) => block.type === 'toolCall') ? 'toolUse' : 'stop' };
  }

  if (raw.length === 0 && ending === 'interrupted') throw new Failure('overloaded', `${said}, with no output`);
  if (raw.length === 0 && ending === 'capped' && usage.output === 0) {
    throw new Failure('overflow', `${said}, with no output`);
  }
  const [first] = content;
  if (startsInThought && content.length === 1 && first === raw[0] && first?.type === 'text') {
    return { content: [{ type: 'thinking', thinking: first.text }], usage, stopReason: 'length' };
  }
  return { content, usage, stopReason: 'length' };
}
