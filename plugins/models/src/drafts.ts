import { draftWithoutReasoning, habitIn, type ReasoningHabit, splitReasoning } from '@threadkeep/transcript';
import type { Block } from './apis/adapter.js';
import { isCommentary } from './commentary.js';

/** Each draft reads the whole text, so beyond this size one is made only when the text has grown by a hundredth. */
const LONG_TEXT_CHARS = 16_384;

/** Shows an answer as it grows, without its reasoning or commentary. */
export class Drafts {
  #shown = '';
  #nextSize = 0;

  constructor(
    private readonly onText: ((text: string) => void) | undefined,
    private readonly habit: ReasoningHabit | undefined,
  ) {}

  update(content: readonly Block[]): void {
    if (!this.onText) return;
    const texts = content.flatMap((block) => (block.type === 'text' && !isCommentary(block) ? [block.text] : []));
    const size = texts.reduce((sum, text) => sum + text.length, 0);
    if (size < this.#nextSize) return;
    if (size > LONG_TEXT_CHARS) this.#nextSize = size * 1.01;
    const [first = ''] = texts;
    const habit = habitIn(content, this.habit);
    if (habit === 'unopened') {
      // The text waits for a closing tag that is beyond doubt.
      const { thinking, wasUnopened } = splitReasoning(first);
      if (!thinking && !wasUnopened) return;
    }
    // Blocks are joined as `textOf` joins them, so that the last draft is the final text.
    this.show(
      texts
        .map((text) => draftWithoutReasoning(text, habit))
        .filter(Boolean)
        .join('\n'),
    );
  }

  show(text: string): void {
    if (text === this.#shown) return;
    this.#shown = text;
    this.onText?.(text);
  }
}
