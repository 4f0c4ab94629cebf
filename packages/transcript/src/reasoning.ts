import type { AssistantMessage } from '@threadkeep/sdk';

/** A model's text, with the reasoning that it began with taken out. */
export interface SplitText {
  thinking: string;
  text: string;
  /** The reasoning had no opening tag, as happens when a chat template writes that tag into the prompt. */
  wasUnopened?: boolean;
}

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

const HARMONY_STARTS = ['<|channel|>', '<|start|>'];
const HARMONY_FINAL = '<|end|><|start|>assistant<|channel|>final<|message|>';
/** Harmony from a server that removes the special tokens. */
const BARE_HARMONY = /^analysis(\S[^]*?)assistantfinal([^]*)$/;

const OPENINGS = [...TAGS.map(([open]) => open), ...HARMONY_STARTS];
const CLOSINGS = [...TAGS.map(([, close]) => close), HARMONY_FINAL];

const anyOf = (tags: readonly string[], flags: string): RegExp =>
  new RegExp(tags.map((tag) => tag.replace(/[|[\]]/g, '\\$&')).join('|'), flags);
const ANY_TAG = anyOf([...CLOSINGS, ...OPENINGS], 'gi');
const startsWith = (text: string, tag: string): boolean => text.slice(0, tag.length).toLowerCase() === tag;

/** Whether the tag between two texts is being talked about: it is in code, in quotes or inside a sentence. */
function isMention(before: string, after: string): boolean {
  const isOdd = (text: string, mark: RegExp): boolean => (text.match(mark)?.length ?? 0) % 2 === 1;
  const line = before.slice(before.lastIndexOf('\n') + 1);
  if (isOdd(before, /^ *(```|~~~)/gm) || isOdd(line, /`+/g) || /^( {4}|\t)/.test(line)) return true;
  if (/["'“‘«(*]$/.test(line) && /^["'”’»)*]/.test(after)) return true;
  return /[^\s.!?。] $/.test(line) && !after.startsWith('\n\n');
}

/** The final channel is the answer. The others, and a header that was cut short, are not. */
function splitHarmony(text: string): SplitText {
  const thoughts: string[] = [];
  const answers: string[] = [];
  for (const message of text.split(/<\|(?:end|return|call)\|>|(?=<\|start\|>)/)) {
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

/** Takes off what comes before a closing tag, if no opening tag came first. */
function splitUnopened(text: string): SplitText {
  const [match] = text.matchAll(ANY_TAG);
  if (!match || !CLOSINGS.includes(match[0].toLowerCase())) return { thinking: '', text };
  const before = text.slice(0, match.index);
  const after = text.slice(match.index + match[0].length);
  if (isMention(before, after)) return { thinking: '', text };
  return { thinking: before.trim(), text: after.trimStart().replace(/<\|return\|>$/, ''), wasUnopened: true };
}

/**
 * Separates the reasoning that some models write at the start of their text, such as `<think>…</think>`.
 * Tags further on, or in code, stay text.
 */
export function splitReasoning(text: string): SplitText {
  const start = text.trimStart();
  if (HARMONY_STARTS.some((tag) => start.startsWith(tag))) return splitHarmony(start);
  if (TAGS.some(([open]) => startsWith(start, open))) return splitOpened(start);
  const [, thinking, answer = ''] = BARE_HARMONY.exec(start) ?? [];
  return thinking ? { thinking: thinking.trim(), text: answer } : splitUnopened(text);
}

/** What may be shown of a text that is still streaming: no reasoning, and nothing that may turn out to be a tag. */
export function draftWithoutReasoning(partial: string): string {
  const { text } = splitReasoning(partial);
  const start = text.trimStart();
  if (OPENINGS.some((tag) => tag.startsWith(start.slice(0, tag.length + 1).toLowerCase()))) return '';
  if ('analysis'.startsWith(start) || /^analysis[A-Z]/.test(start)) return '';
  return text;
}

/** A response's content, with inline reasoning moved into thinking blocks. */
export function separateReasoning(content: AssistantMessage['content']): AssistantMessage['content'] {
  return content.flatMap((block): AssistantMessage['content'] => {
    if (block.type !== 'text') return [block];
    const { thinking, text } = splitReasoning(block.text);
    if (text === block.text) return [block];
    return [...(thinking ? [{ type: 'thinking' as const, thinking }] : []), ...(text ? [{ ...block, text }] : [])];
  });
}
