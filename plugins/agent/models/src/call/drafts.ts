// Keeps reasoning that a model writes into its text out of the drafts.
import { draftWithoutReasoning, habitIn, type ReasoningHabit, splitReasoning } from '@threadkeep/transcript';
import { sumOf } from '@threadkeep/util';
import { type Block, isCommentary } from '../apis/adapter.js';
import type { Target } from '../config/target.js';
import type { Quirks } from '../learned/store.js';
import type { Plan } from './plan.js';

/** How a model is expected to write its reasoning, by its last answer and its family. */
export function habitOf({ traits }: Target, { thinksUnopened }: Quirks): ReasoningHabit | undefined {
  if (traits.reasoningText === 'separate') return 'separate';
  const isSuspect = traits.reasoningText === 'unopened';
  if (thinksUnopened ?? isSuspect) return 'unopened';
  return thinksUnopened === false && !isSuspect ? 'plain' : undefined;
}

/** For a model behind a chat template that has never answered: whether it is asked to think. */
export function firstAnswerOf(
  { provider }: Target,
  { thinksUnopened }: Quirks,
  { level, wantsNoThinking }: Plan,
): { shouldThink: boolean } | undefined {
  if (thinksUnopened !== undefined || provider.api !== 'openai-completions') return undefined;
  return { shouldThink: !wantsNoThinking && level !== undefined };
}

/** Each draft reads the whole text, so beyond this size one is made only when the text has grown by a hundredth. */
const LONG_TEXT_CHARS = 16_384;

/** How reasoning usually begins: the model speaks to itself, or of the user. */
const SELF_TALK =
  /^\W*((okay|ok|alright|hmm+|first|so)\b[,.]|let('s| me)\b|(we|i) (need|have|must|should)\b|(the )?user\b|thinking process|嗯|好的，|首先|用户)/i;
const OPENING_TAG = /<(\w+:)?(think|thinking|thought|reasoning)>|\[think\]/i;

/** Shows an answer as it grows, without its reasoning or commentary. */
export class Drafts {
  #shown = '';
  #nextSize = 0;

  constructor(
    private readonly onText: ((text: string) => void) | undefined,
    private readonly habit: ReasoningHabit | undefined,
    /** Set if the model has never answered, and so may reason without an opening tag. */
    private readonly firstAnswer?: { shouldThink: boolean },
  ) {}

  update(content: readonly Block[]): void {
    if (!this.onText) return;
    const texts = content.flatMap((block) => (block.type === 'text' && !isCommentary(block) ? [block.text] : []));
    const size = sumOf(texts, (text) => text.length);
    if (size < this.#nextSize) return;
    if (size > LONG_TEXT_CHARS) this.#nextSize = size * 1.01;
    const [first = ''] = texts;
    const habit = habitIn(content, this.habit);
    if (this.#mayBeReasoning(first, habit)) return;
    // Blocks are joined as `textOf` joins them, so that the last draft is the final text.
    const drafts = texts.map((text) => draftWithoutReasoning(text, habit));
    this.show(drafts.filter(Boolean).join('\n'));
  }

  show(text: string): void {
    if (text === this.#shown) return;
    this.#shown = text;
    this.onText?.(text);
  }

  /** Such text waits for a closing tag that is beyond doubt, or for the end of the answer. */
  #mayBeReasoning(whole: string, habit: ReasoningHabit | undefined): boolean {
    const { firstAnswer } = this;
    if (habit === 'separate' || (habit !== 'unopened' && !firstAnswer)) return false;
    const { thinking, text, wasUnopened } = splitReasoning(whole);
    if (wasUnopened) return false;
    // A block that holds another is not closed by the first closing tag.
    if (thinking) return OPENING_TAG.test(thinking);
    return habit === 'unopened' || firstAnswer?.shouldThink === true || SELF_TALK.test(text.slice(0, 100));
  }
}
