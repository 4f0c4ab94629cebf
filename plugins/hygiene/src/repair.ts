import type { Message, ModelRequest, RequestContext } from '@threadkeep/sdk';
import { history, renderMessage, sinceLastRewrite, textOf } from '@threadkeep/transcript';
import { withoutThinking } from './content.js';
import { limitImages } from './images.js';
import { inOrder, toTurns } from './order.js';
import { pairCalls } from './pairing.js';
import { rulesFor } from './rules.js';

/** Removes thinking whose signature belongs to an earlier form of the prompt. The API allows removing the oldest blocks. */
function dropStaleThinking(request: ModelRequest, { session, exchange }: RequestContext): ModelRequest {
  // Background work has its own system prompt and tools, under which no stored block is valid.
  const valid = exchange ? sinceLastRewrite(session.branch).length : 0;
  const stale = new Set(history(session.branch.slice(0, session.branch.length - valid)));
  const messages = request.messages.map((message) =>
    message.role === 'assistant' && stale.has(message) ? withoutThinking(message) : message,
  );

  // With thinking on, a round of tool calls must open with its thinking, so the rest of such a round goes without.
  const round = messages.slice(messages.findLastIndex(({ role }) => role === 'user') + 1);
  const isStripped = round.some((message) => !request.messages.includes(message));
  return { ...request, messages, thinkingLevel: isStripped ? 'off' : request.thinkingLevel };
}

/** Earlier turns as plain text: no calls, images or thinking are left for a provider to object to. */
export function flatten(request: ModelRequest): ModelRequest {
  const current = request.messages.findLastIndex(({ role }) => role === 'user');
  const messages = request.messages.map((message, index): Message => {
    if (message.role === 'assistant' && index > current) return withoutThinking(message);
    if (index >= current || (message.role !== 'user' && message.role !== 'assistant' && message.role !== 'toolResult'))
      return message;
    if (message.role === 'assistant') return { ...message, content: [{ type: 'text', text: textOf(message) }] };
    return {
      role: 'user',
      content: message.role === 'user' ? textOf(message) : renderMessage(message),
      timestamp: message.timestamp,
    };
  });
  return { ...request, messages, thinkingLevel: 'off' };
}

/** A copy of the request that its provider accepts. The same history always gets the same repairs. */
export function repair(given: ModelRequest, context: RequestContext): ModelRequest {
  const rules = rulesFor(given.model);
  const request = rules.bindsThinking ? dropStaleThinking(given, context) : given;
  const paired = pairCalls(toTurns(request.messages), rules);
  const messages = inOrder(limitImages(paired, rules), request.model, rules);
  return { ...request, system: request.system.toWellFormed(), messages };
}
