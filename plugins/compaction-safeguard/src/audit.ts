import type { Message } from '@threadkeep/sdk';
import { excerpt, findIdentifiers, hideCredentials, isUserRequest, textOf } from '@threadkeep/transcript';
import { HEADINGS } from './instructions.js';

const RECENT_MESSAGES = 10;
const MAX_IDENTIFIERS = 12;
const MIN_IDENTIFIER_CHARS = 6;

const segmenter = new Intl.Segmenter(undefined, { granularity: 'word' });

/** The words of any script, less the short Latin ones that all texts share. */
function wordsOf(text: string): Set<string> {
  const words = [...segmenter.segment(excerpt(text, 20_000).toLowerCase())].filter(({ isWordLike }) => isWordLike);
  return new Set(words.map(({ segment }) => segment).filter((word) => !/^[a-z]{1,3}$/.test(word)));
}

/** What makes a text no summary at all. */
export function auditStructure(summary: string): string[] {
  const lines = summary.split('\n').map((line) => line.trim());
  const headings = lines
    .filter((line) => /^(#|\*\*)/.test(line))
    .map((line) => line.toLowerCase().replace(/[^a-z]/g, ''));
  const missing = Object.keys(HEADINGS).filter(
    (heading) => !headings.some((found) => found.startsWith(heading.toLowerCase().replace(/[^a-z]/g, ''))),
  );
  if (missing.length > 0) return [`it lacks the headings ${missing.map((heading) => `"## ${heading}"`).join(', ')}`];
  const hints: string[] = Object.values(HEADINGS).map((contents) => `(${contents})`);
  const content = lines.filter(
    (line) => !line.startsWith('#') && !hints.includes(line) && !/^[\W_]*(none|n\/a|nothing)[\W_]*$/i.test(line),
  );
  return /[\p{L}\p{N}]/u.test(content.join('')) ? [] : ['it has nothing under its headings'];
}

/** What a summary of `messages` should hold and does not. */
export function auditContent(summary: string, messages: readonly Message[], checkIdentifiers: boolean): string[] {
  const problems: string[] = [];
  const spoken = messages
    .slice(-RECENT_MESSAGES)
    .filter((message) => message.role === 'user' || message.role === 'assistant');
  const recent = new Set(spoken.toReversed().flatMap((message) => findIdentifiers(excerpt(textOf(message), 4000))));
  const wanted = [...recent]
    .filter((identifier) => identifier.length >= MIN_IDENTIFIER_CHARS)
    .slice(0, MAX_IDENTIFIERS);
  const missing = checkIdentifiers ? wanted.filter((identifier) => !summary.includes(identifier)) : [];
  if (missing.length > 0) problems.push(`it lacks the identifiers ${missing.join(' ')}`);

  const request = messages.findLast(isUserRequest);
  const asked = wordsOf(hideCredentials(excerpt(request ? textOf(request) : '', 4000)));
  // By substring, since a word may have gained an ending.
  const lowered = summary.toLowerCase();
  const shared = [...asked].filter((word) => lowered.includes(word));
  if (shared.length < Math.min(2, Math.floor(asked.size / 2)))
    problems.push("it does not mention the user's latest request");
  return problems;
}
