// Mends the outgoing copy of a request. The same history always gets the same repairs, so the prompt cache holds.
import { traitsOf } from '@threadkeep/formats';
import type { Message, ModelMessage, ModelRequest, RequestContext } from '@threadkeep/sdk';
import { asPlainText, history, sinceLastRewrite, sourceOf, toModelMessage } from '@threadkeep/transcript';
import { withoutThinking } from './content.js';
import { limitImages } from './images.js';
import { inOrder, toTurns } from './order.js';
import { involvesTools, isPaired, pairCalls, withoutStrayResults } from './pairing.js';

/** What is demanded of a model's requests although it takes them as given, or although its traits do not say so. */
export interface Strictness {
  /** Its traits' rules for ids, the order of roles, blank text and images. */
  form: boolean;
  /** No thinking from before the prompt was last rewritten. */
  freshThinking: boolean;
}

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
    // Thinking is switched off for the running round, which cannot be done in a caller's own request.
    if (message.role === 'assistant' && index > current && !request.model.takesAsGiven) return withoutThinking(message);
    return index < current ? asPlainText(message) : message;
  });
  return { ...request, messages, thinkingLevel: withoutEffort(request) };
}

/** The request under every rule that the model's traits have for the form of messages. */
function inStrictForm(request: ModelRequest): ModelRequest {
  const { model, cache } = request;
  const traits = traitsOf(model);
  const repaired = (turns: ModelMessage[]): Message[] =>
    inOrder(limitImages(pairCalls(turns, traits.callIdPattern), traits), model, traits);
  const system = request.system.toWellFormed();
  if (!cache?.uncachedMessages) return { ...request, system, messages: repaired(toTurns(request.messages)) };

  // What is appended to the conversation is not joined to its last message, and what fills a gap before it is uncached too.
  const shared = toTurns(request.messages.slice(0, -cache.uncachedMessages));
  const messages = repaired([...shared, ...toTurns(request.messages.slice(-cache.uncachedMessages))]);
  const uncachedMessages = Math.max(0, messages.length - repaired(shared).length);
  return { ...request, system, messages, cache: { ...cache, uncachedMessages } };
}

/** Whether the strict form would change what a request says. */
export function breaksRules(request: ModelRequest): boolean {
  const said = ({ system, messages }: ModelRequest): string => {
    const contents = messages.map((message) => toModelMessage(message)?.content);
    return JSON.stringify([
      system,
      contents.map((each) => (typeof each === 'string' ? [{ type: 'text', text: each }] : each)),
    ]);
  };
  return said(inStrictForm(request)) !== said(request);
}

/** A request that its provider accepts. A message that needs no repair is the same object. */
export function repair(given: ModelRequest, context: RequestContext, strictness: Strictness): ModelRequest {
  const { model } = given;
  const dropsThinking = strictness.freshThinking || (!model.takesAsGiven && traitsOf(model).bindsThinking);
  const request = dropsThinking ? dropStaleThinking(given, context) : given;
  const isStrict = strictness.form || !model.takesAsGiven;
  if (!isStrict && (model.isProxied || !request.messages.some(involvesTools))) return request;
  const messages = withoutStrayResults(request.messages);
  if (isStrict) return inStrictForm({ ...request, messages });
  return { ...request, messages: isPaired(messages) ? messages : pairCalls(messages) };
}
