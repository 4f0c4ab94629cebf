// OpenAI's models label what they say while working as commentary, which is no part of the answer.
import { parseObject } from '@threadkeep/formats';
import type { Block } from './apis/adapter.js';

/** The phase of a message item. As in pi's transcripts, it is kept in the block's signature. */
export function phaseOf(block: Block): string | undefined {
  if (block.type !== 'text' && block.type !== 'thinking') return undefined;
  const signature = block.type === 'text' ? block.textSignature : block.thinkingSignature;
  const phase = signature?.startsWith('{') ? parseObject(signature)?.phase : undefined;
  return typeof phase === 'string' ? phase : undefined;
}

export function isCommentary(block: Block): boolean {
  return phaseOf(block) === 'commentary';
}

/** Commentary is stored as thinking, so that nothing which reads a message's text delivers it. */
export function commentaryAsThinking(block: Block): Block {
  if (block.type !== 'text' || !isCommentary(block)) return block;
  return { type: 'thinking', thinking: block.text, thinkingSignature: block.textSignature };
}
