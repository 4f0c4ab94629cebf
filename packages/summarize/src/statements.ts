import { toQuote } from '@threadkeep/conventions';
import type { Message } from '@threadkeep/sdk';
import { excerpt, isUserRequest } from '@threadkeep/transcript';
import { hideCredentials } from './credentials.js';
import { splitSections } from './sections.js';

/** The heading under which a summary quotes the user's rules. */
export const RULES_HEADING = '## Rules from the user';

/** Wording that sets a rule, in several languages. */
const RULE =
  /\b(?:never|always|must|do not|don'?t|should(?:n'?t| not)|make sure|only use|no more than|at (?:most|least)|avoid|remember|prefer|allergic|nie(?:mals)?|immer|jamais|toujours|nunca|siempre)\b|đừng|không được|luôn|phải|nhớ|하지 ?마|말고|반드시|절대|항상|不要|不能|必须|务必|总是|记住|ないで|必ず/i;
/** Rules are looked for in what a person typed, not in what they pasted. */
const TYPED_CHARS = 3000;

/** One line of plain text, so that a quotation can neither start a section nor leak a key. */
export const quoteLine = (text: string, chars: number): string =>
  excerpt(
    hideCredentials(excerpt(text, chars * 20))
      .replace(/\s+/g, ' ')
      .trim(),
    chars,
  );

function sentences(text: string): string[] {
  const prose = text.slice(0, TYPED_CHARS).replace(/```[\s\S]*?(?:```|$)/g, '\n');
  return prose
    .split(/(?<=[.!?])\s+|(?<=[。！？])|\n+/)
    .map((sentence) => sentence.replace(/^[\s*#>-]+|\*\*/g, '').trim())
    .filter((sentence) => sentence.length > 5 && !sentence.startsWith('|'));
}

/** The sentences that match a pattern, as quotations. Questions and lead-ins are left out. */
export function statementsIn(messages: readonly Message[], pattern: RegExp): string[] {
  return messages.map(toQuote).flatMap(({ mark, text }) =>
    sentences(text)
      .filter((sentence) => pattern.test(sentence) && !/[:?]$/.test(sentence))
      .map((sentence) => mark + quoteLine(sentence, 240)),
  );
}

/** The rules that an earlier summary quotes, then those in the user's own messages. A tool's output can never be one. */
export function statedRules(messages: readonly Message[], previousSummary: string = ''): string[] {
  const quoted = splitSections(previousSummary.replace(/<\/?appendix>/g, ''))
    .filter((section) => section.startsWith(`${RULES_HEADING}\n`))
    .flatMap((section) => section.split('\n').flatMap((line) => /^- (.+)/.exec(line)?.[1] ?? []));
  return [...quoted, ...statementsIn(messages.filter(isUserRequest), RULE)];
}
