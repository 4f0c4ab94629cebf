import type { AssistantMessage, Usage } from '@threadkeep/sdk';
import { habitIn, type ReasoningHabit, separateReasoning, splitReasoning } from '@threadkeep/transcript';
import type { Block } from './apis/adapter.js';
import { Failure } from './failure.js';
import type { Streamed } from './stream.js';

export type Answer = Pick<AssistantMessage, 'content' | 'usage' | 'stopReason'>;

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
