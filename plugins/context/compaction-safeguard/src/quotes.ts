import { markedText } from '@threadkeep/conventions';
import type { Message, SummarizeParams, SummaryPlan } from '@threadkeep/sdk';
import {
  fitSummary,
  hideCredentials,
  quotedRequest,
  RULES_HEADING,
  statedRules,
  supportedBy,
} from '@threadkeep/summarize';
import { escapeTags, excerpt, isUserRequest, SHORTENED, textOf } from '@threadkeep/transcript';

const MESSAGE_CHARS = 600;
const REQUEST_SHARE = 0.2;
const LEAST_REQUEST_TOKENS = 50;
const TURNS_SHARE = 0.12;
const RULES_SHARE = 0.1;
const LEAST_RULES_TOKENS = 50;

const clean = (text: string, chars: number): string =>
  escapeTags(excerpt(hideCredentials(excerpt(text, chars * 4)).trim(), chars, SHORTENED));

/** What the quotes take their shares of: the budget, or a shorter history, which a summary must not outgrow. */
function quotable({ messages, previousSummary = '', tokenBudget, countTokens }: SummarizeParams): number {
  let tokens = countTokens(previousSummary);
  for (const message of messages) {
    if (tokens >= tokenBudget) break;
    tokens += countTokens(textOf(message));
  }
  return Math.min(tokens, tokenBudget);
}

/**
 * The request that the kept messages are answering, or with none kept the last one. It is carried from
 * summary to summary while one long turn goes on.
 */
export function quoteRequest({ params, kept }: SummaryPlan): string {
  const { messages, previousSummary = '', tokenBudget, countTokens } = params;
  const request = messages.findLast(isUserRequest);
  const text = request ? clean(markedText(request), tokenBudget * 4) : quotedRequest(previousSummary);
  if (!text) return '';
  // When the kept messages start with a newer request, this one is history, and gets less room.
  const isCurrent = !kept[0] || !isUserRequest(kept[0]);
  const heading = isCurrent
    ? 'The user’s latest request before this point'
    : 'The user’s request before the next message';
  const minTokens = Math.min(LEAST_REQUEST_TOKENS, tokenBudget * 0.35);
  const shareTokens = quotable(params) * REQUEST_SHARE * (isCurrent ? 1 : 0.25);
  const quoted = fitSummary(text, Math.max(minTokens, shareTokens), countTokens, SHORTENED);
  return `## ${heading}\n<user>\n${quoted}\n</user>`;
}

function lineOf(message: Message): string[] {
  const text =
    message.role === 'assistant' || isUserRequest(message)
      ? clean(markedText(message), MESSAGE_CHARS).replace(/\s+/g, ' ')
      : '';
  return text ? [`- ${message.role === 'user' ? 'User' : 'Assistant'}: ${text}`] : [];
}

/** The request and the agent's last words in each of the last `turns` turns, newest first as far as the room goes. */
export function quoteTurns({ params }: SummaryPlan, turns: number): string {
  const { messages, countTokens } = params;
  const lines: string[] = [];
  let tokensLeft = quotable(params) * TURNS_SHARE;
  let turnsLeft = turns;
  for (const message of messages.toReversed()) {
    if (turnsLeft === 0) break;
    if (message.role === 'assistant' && lines[0]?.startsWith('- Assistant')) continue;
    const line = lineOf(message);
    tokensLeft -= countTokens(line.join(''));
    if (tokensLeft < 0) break;
    lines.unshift(...line);
    if (isUserRequest(message)) turnsLeft--;
  }
  return lines.length > 0 ? ['## Recent turns', ...lines].join('\n') : '';
}

/** The quoted turns, less the lines that the summary has already. */
export function withoutRepeats(turns: string, summary: string): string {
  const [heading = '', ...lines] = turns.split('\n');
  const fresh = lines.filter((line) => !summary.includes(`- ${line.slice(line.indexOf(': ') + 2)}`));
  return fresh.length > 0 ? [heading, ...fresh].join('\n') : '';
}

/** The user's rules that a summary has lost, the newest as far as the room goes. Left out once, a rule would be gone for good. */
export function quoteRules({ params }: SummaryPlan, summary: string): string {
  const { messages, previousSummary, tokenBudget, countTokens } = params;
  const rules = [...new Set(statedRules(messages, previousSummary).map(escapeTags))];
  const kept = new Set(supportedBy(summary, rules));
  let tokensLeft = Math.max(Math.min(LEAST_RULES_TOKENS, tokenBudget * 0.15), quotable(params) * RULES_SHARE);
  const lines: string[] = [];
  for (const rule of rules.toReversed()) {
    if (kept.has(rule)) continue;
    tokensLeft -= countTokens(rule) + 2;
    if (tokensLeft < 0) break;
    lines.unshift(`- ${rule}`);
  }
  return lines.length > 0 ? [RULES_HEADING, ...lines].join('\n') : '';
}
