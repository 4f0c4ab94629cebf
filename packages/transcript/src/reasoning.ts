import type { AssistantMessage } from '@threadkeep/sdk';

// Signs that a tag is being talked about. Each takes the text before the tag and the text after it.

const FENCE = /^ *(```|~~~)/gm;
const BACKTICKS = /`+/g;

const isOdd = (text: string, mark: RegExp): boolean => (text.match(mark)?.length ?? 0) % 2 === 1;
const lastLine = (text: string): string => text.slice(text.lastIndexOf('\n') + 1);

/** Code counts only if it is closed after the tag, since reasoning leaves backticks and fences open. */
export function isInCodeOrQuotes(before: string, after: string): boolean {
  const [restOfLine = ''] = after.split('\n', 1);
  if (/["'“‘«(*]/.test(before.slice(-1)) && /^["'”’»)*]/.test(after)) return true;
  if (isOdd(lastLine(before), BACKTICKS) && isOdd(restOfLine, BACKTICKS)) return true;
  return isOdd(before, FENCE) && isOdd(after, FENCE);
}

/** A sentence runs up to the tag, and no new one starts after it. */
export function isInSentence(before: string, after: string): boolean {
  return /[^\s.!?。] $/.test(before.slice(-2)) && /^($|[.,;:!?)，。]| $| [\p{Ll}\p{Lo}(<])/u.test(after);
}

/** The tag is set off as an example. Reasoning can end in these ways too, so this is weak evidence. */
export function isIntroduced(before: string, after: string): boolean {
  const lead = before.trimEnd().slice(-1);
  if (/[:：]/.test(lead) || /^( {4,}|\t+)$/.test(lastLine(before))) return true;
  return /[\p{L},]/u.test(lead) && /^\s+\p{Ll}/u.test(after);
}

/** A model's text, with the reasoning that it began with taken out. */
export interface SplitText {
  thinking: string;
  text: string;
  /** The reasoning had no opening tag, as happens when a chat template writes that tag into the prompt. */
  wasUnopened?: boolean;
}

/**
 * What is known of a model, which decides whether a lone closing tag ends its reasoning or is part of its answer.
 * - `unopened`: it reasons without an opening tag.
 * - `plain`: its last answer had no such reasoning.
 * - `separate`: its server sends reasoning apart from the text.
 */
export type ReasoningHabit = 'unopened' | 'plain' | 'separate';

/** The opening and closing tags that chat templates put around reasoning. */
const TAGS: readonly (readonly [open: string, close: string])[] = [
  ...['think', 'thinking', 'thought', 'reasoning', 'seed:think', 'mm:think'].map(
    (name) => [`<${name}>`, `</${name}>`] as const,
  ),
  ['[think]', '[/think]'],
  ['◁think▷', '◁/think▷'],
  ['<|begin_of_thought|>', '<|end_of_thought|>'],
  ['<|start_thinking|>', '<|end_thinking|>'],
  ['<|channel>thought', '<channel|>'],
];

/** What some chat templates put around the answer. */
const WRAPPERS: readonly (readonly [open: string, close: string])[] = [
  ['<|start_response|>', '<|end_response|>'],
  ['<|begin_of_solution|>', '<|end_of_solution|>'],
  ['[begin final response]', '[end final response]'],
  ['<answer>', '</answer>'],
];
/** Ends the reasoning and opens the answer, both. */
const FINAL_RESPONSE = '[begin final response]';

const HARMONY_STARTS = ['<|channel|>', '<|start|>'];
const HARMONY_FINAL = '<|end|><|start|>assistant<|channel|>final<|message|>';
/** Harmony from a server that removes the special tokens. */
const BARE_HARMONY = /^analysis(\S[^]*?)assistantfinal([^]*)$/;

const OPENINGS = [...TAGS.map(([open]) => open), ...HARMONY_STARTS];
const CLOSINGS = [...TAGS.map(([, close]) => close), HARMONY_FINAL, FINAL_RESPONSE];

const anyOf = (tags: readonly string[], flags: string): RegExp =>
  new RegExp(tags.map((tag) => tag.replace(/[|[\]]/g, '\\$&')).join('|'), flags);
const ANY_TAG = anyOf([...CLOSINGS, ...OPENINGS], 'gi');
/** Judging a tag reads the whole text, so a text of nothing but tags needs a bound. */
const MOST_TAGS = 100;
const startsWith = (text: string, tag: string): boolean => text.slice(0, tag.length).toLowerCase() === tag;

/** The final channel is the answer. The others, and a header that was cut short, are not. */
function splitHarmony(text: string): SplitText {
  const thoughts: string[] = [];
  const answers: string[] = [];
  for (const message of text.split(/<\|(?:end|return|call)\|>|(?=<\|(?:start|channel)\|>)/)) {
    const [header = '', body] = message.split('<|message|>');
    if (body === undefined) continue;
    (header.includes('<|channel|>final') ? answers : thoughts).push(body);
  }
  return { thinking: thoughts.join('\n').trim(), text: answers.join('\n') };
}

/** Takes off the blocks that the text begins with. One that is never closed runs to the end. */
function splitOpened(whole: string): SplitText {
  const thoughts: string[] = [];
  let text = whole;
  for (;;) {
    const start = text.trimStart();
    const tags = TAGS.find(([open]) => startsWith(start, open));
    if (!tags) return { thinking: thoughts.join('\n').trim(), text };
    const [open, close] = tags;
    const inside = start.slice(open.length);
    const closings = [...inside.matchAll(anyOf([close], 'gi'))].map(({ index }) => index);
    // Reasoning about these tags quotes them.
    const end = closings.find((index) => !/^``$|^""$|^''$/.test(`${inside[index - 1]}${inside[index + close.length]}`));
    thoughts.push(inside.slice(0, end).trim());
    text = end === undefined ? '' : inside.slice(end + close.length).trimStart();
  }
}

/** The closing tag that ends reasoning which had no opening tag. When in doubt, the text before it is kept private. */
function findUnopenedEnd(text: string, habit: ReasoningHabit | undefined): RegExpExecArray | undefined {
  let isOpen = false;
  let doubtful: RegExpExecArray | undefined;
  for (const match of [...text.matchAll(ANY_TAG)].slice(0, MOST_TAGS)) {
    const before = text.slice(0, match.index);
    const after = text.slice(match.index + match[0].length);
    if (isInCodeOrQuotes(before, after)) continue;
    if (!CLOSINGS.includes(match[0].toLowerCase())) {
      isOpen ||= !isInSentence(before, after);
      continue;
    }
    const isMention = isOpen || isInSentence(before, after) || (habit === 'plain' && isIntroduced(before, after));
    if (!isMention) return match;
    isOpen = false;
    doubtful = match;
  }
  return habit === 'unopened' ? doubtful : undefined;
}

/** Takes off what comes before a closing tag that has no opening tag. */
function splitUnopened(text: string, habit: ReasoningHabit | undefined): SplitText {
  const end = habit === 'separate' ? undefined : findUnopenedEnd(text, habit);
  if (!end) return { thinking: '', text };
  const start = end[0].toLowerCase() === FINAL_RESPONSE ? end.index : end.index + end[0].length;
  const answer = text
    .slice(start)
    .trimStart()
    .replace(/<\|return\|>$/, '');
  return { thinking: text.slice(0, end.index).trim(), text: answer, wasUnopened: true };
}

function splitAnyForm(text: string, habit: ReasoningHabit | undefined): SplitText {
  const start = text.trimStart();
  if (HARMONY_STARTS.some((tag) => start.startsWith(tag))) return splitHarmony(start);
  if (TAGS.some(([open]) => startsWith(start, open))) {
    const opened = splitOpened(start);
    // A model may think on after an empty block, or after closing one that it nested.
    const mayGoOn = !opened.thinking || TAGS.some(([open]) => opened.thinking.includes(open));
    if (!mayGoOn) return opened;
    const rest = splitUnopened(opened.text, habit === 'unopened' ? undefined : habit);
    return { ...rest, thinking: `${opened.thinking}\n${rest.thinking}`.trim() };
  }
  const [, thinking, answer = ''] = BARE_HARMONY.exec(start) ?? [];
  return thinking ? { thinking: thinking.trim(), text: answer } : splitUnopened(text, habit);
}

/** The wrappers that an answer may have. A user can ask for ordinary markup, so that counts only after reasoning. */
function wrappersFor(answer: string, whole: string): typeof WRAPPERS {
  return answer === whole ? WRAPPERS.filter(([open]) => open.startsWith('<|')) : WRAPPERS;
}

/** Also takes off the start of a closing tag that has not fully arrived. */
function unwrap(answer: string, wrappers: typeof WRAPPERS): string {
  const start = answer.trimStart();
  const wrapper = wrappers.find(([open]) => startsWith(start, open));
  if (!wrapper) return answer;
  const [open, close] = wrapper;
  const inside = start.slice(open.length).trim();
  const end = inside.lastIndexOf(close.charAt(0));
  if (end >= 0 && close.startsWith(inside.slice(end).toLowerCase())) return inside.slice(0, end).trimEnd();
  // With more text after it, the tag is markup inside the answer.
  return anyOf([close], 'i').test(inside) ? answer : inside;
}

/**
 * Separates the reasoning that some models write at the start of their text, such as `<think>…</think>`.
 * Tags further on, or in code, stay text.
 */
export function splitReasoning(text: string, habit?: ReasoningHabit): SplitText {
  const split = splitAnyForm(text, habit);
  return { ...split, text: unwrap(split.text, wrappersFor(split.text, text)) };
}

/** What may be shown of a text that is still streaming: no reasoning, and nothing that may turn out to be a tag. */
export function draftWithoutReasoning(partial: string, habit?: ReasoningHabit): string {
  const { text } = splitReasoning(partial, habit === 'unopened' ? undefined : habit);
  const start = text.trimStart();
  const openings = [...OPENINGS, ...wrappersFor(text, partial).map(([open]) => open)];
  if (openings.some((tag) => tag.startsWith(start.slice(0, tag.length + 1).toLowerCase()))) return '';
  if ('analysis'.startsWith(start) || /^analysis[A-Z]/.test(start)) return '';
  return text;
}

/** The habit that holds for one response: reasoning that came in a field of its own settles it. */
export function habitIn(
  content: Readonly<AssistantMessage['content']>,
  usual?: ReasoningHabit,
): ReasoningHabit | undefined {
  return content.some((block) => block.type === 'thinking' && block.thinking.trim()) ? 'separate' : usual;
}

/** A response's content, with inline reasoning moved into thinking blocks. */
export function separateReasoning(
  content: AssistantMessage['content'],
  usual?: ReasoningHabit,
): AssistantMessage['content'] {
  const habit = habitIn(content, usual);
  return content.flatMap((block): AssistantMessage['content'] => {
    if (block.type !== 'text') return [block];
    const { thinking, text } = splitReasoning(block.text, habit);
    if (text === block.text) return [block];
    return [...(thinking ? [{ type: 'thinking' as const, thinking }] : []), ...(text ? [{ ...block, text }] : [])];
  });
}
