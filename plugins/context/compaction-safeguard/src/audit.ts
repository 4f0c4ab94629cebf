import type { Message, SummarizeParams } from '@threadkeep/sdk';
import { findIdentifiers, hideCredentials, isInvented, supportedBy, wordsOf } from '@threadkeep/summarize';
import { excerpt, isUserRequest, textOf } from '@threadkeep/transcript';
import { HEADINGS } from './settings.js';

const RECENT_MESSAGES = 10;
const MAX_IDENTIFIERS = 12;
const MIN_IDENTIFIER_CHARS = 6;
const MIN_SHARED_WORDS = 6;

const letters = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
/** The headings, their hints and the words for an empty section. A summary of only these says nothing. */
const BOILERPLATE = new RegExp(
  [...Object.entries(HEADINGS).flat().map(letters), 'none', 'nothing', 'na']
    .sort((a, b) => b.length - a.length)
    .join('|'),
  'g',
);

/** The structural problems that make a summary unusable: missing headings, or nothing under them. */
export function auditStructure(summary: string): string[] {
  const lines = summary.split('\n').map((line) => line.trim());
  const places = Object.keys(HEADINGS).map((heading) =>
    lines.findIndex((line) => /^(#|\*\*)/.test(line) && letters(line).replace(/^\d+/, '').startsWith(letters(heading))),
  );
  const missing = Object.keys(HEADINGS).filter((_, index) => places[index] === -1);
  if (missing.length > 0) return [`it lacks the headings ${missing.map((heading) => `"## ${heading}"`).join(', ')}`];
  const content = lines
    .slice(Math.min(...places))
    .map((line) => letters(line).replace(BOILERPLATE, '').replace(/^\d$/, ''));
  return content.some(Boolean) ? [] : ['it has nothing under its headings'];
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

/** Whether a text is long enough to say something, and says it mostly in the conversation's words. */
export function isAbout(text: string, { messages, previousSummary = '' }: SummarizeParams): boolean {
  const said = [previousSummary, ...messages.map((message) => excerpt(textOf(message), 4000))].join('\n').toLowerCase();
  const words = [...wordsOf(text)];
  const shared = words.filter((word) => said.includes(word));
  return shared.length >= Math.max(MIN_SHARED_WORDS, words.length / 2);
}

function sentencesOf(text: string): string[] {
  const prose = text.replace(/^(?:#.*|[\s*-]*(?:\d+[.)] )?)/gm, '');
  return prose.split(/(?<=[.!?])\s+|(?<=[。！？])|\n+/).filter((sentence) => wordsOf(sentence).size > 1);
}

/** The sentences of a text that the user's messages or the tools' results bear out. */
export function supportedSentences(text: string, { messages }: SummarizeParams): string[] {
  const source = messages.filter(({ role }) => role !== 'assistant').map((message) => excerpt(textOf(message), 4000));
  return supportedBy(source.join('\n'), sentencesOf(text));
}

/** The problem with a summary that the conversation does not bear out. */
export async function auditSupport(summary: string, params: SummarizeParams): Promise<string[]> {
  return (await isInvented(summary, params))
    ? ["it says what the conversation does not, or is not in the conversation's language and words"]
    : [];
}
