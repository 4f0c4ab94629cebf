import { traitsOf } from '@threadkeep/formats';
import type { Message, ModelMessage, ModelRequest, RequestContext } from '@threadkeep/sdk';
import { history, renderMessage, sinceLastRewrite, sourceOf, textOf } from '@threadkeep/transcript';
import { withoutThinking } from './content.js';
import { limitImages } from './images.js';
import { inOrder, toTurns } from './order.js';
import { pairCalls } from './pairing.js';

/** Stops asking the model to think. Asking it not to would weaken the models that think by default. */
function withoutEffort({ thinkingLevel }: ModelRequest): string | undefined {
  return thinkingLevel === 'off' ? 'off' : undefined;
}

/** Removes thinking whose signature belongs to an earlier form of the prompt. The API allows removing the oldest blocks. */
function dropStaleThinking(request: ModelRequest, { session, exchange }: RequestContext): ModelRequest {
  // Background work that does not extend the conversation has its own prompt, under which no stored block is valid.
  const valid = exchange || request.cache ? sinceLastRewrite(session.branch).length : 0;
  const stale = new Set(history(session.branch.slice(0, session.branch.length - valid)));
  const messages = request.messages.map((message) =>
    message.role === 'assistant' && stale.has(sourceOf(message)) ? withoutThinking(message) : message,
  );

  // With thinking on, a round of tool calls must open with its thinking, so the rest of such a round goes without.
  const round = messages.slice(messages.findLastIndex(({ role }) => role === 'user') + 1);
  const isStripped = round.some((message) => !request.messages.includes(message));
  return { ...request, messages, thinkingLevel: isStripped ? withoutEffort(request) : request.thinkingLevel };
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
  return { ...request, messages, thinkingLevel: withoutEffort(request) };
}

/** A copy of the request that its provider accepts. The same history always gets the same repairs. */
export function repair(given: ModelRequest, context: RequestContext): ModelRequest {
  const rules = traitsOf(given.model);
  const request = rules.bindsThinking ? dropStaleThinking(given, context) : given;
  const { model, cache } = request;
  const repaired = (turns: ModelMessage[]): Message[] =>
    inOrder(limitImages(pairCalls(turns, rules), rules), model, rules);
  const system = request.system.toWellFormed();
  if (!cache?.uncachedMessages) return { ...request, system, messages: repaired(toTurns(request.messages)) };

  // What is appended to the conversation is not joined to its last message, and what fills a gap before it is uncached too.
  const shared = toTurns(request.messages.slice(0, -cache.uncachedMessages));
  const messages = repaired([...shared, ...toTurns(request.messages.slice(-cache.uncachedMessages))]);
  const uncachedMessages = Math.max(0, messages.length - repaired(shared).length);
  return { ...request, system, messages, cache: { ...cache, uncachedMessages } };
}
