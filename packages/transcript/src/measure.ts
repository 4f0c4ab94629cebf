import type { Branch, ContextSize, Message, ModelRequest, Tokenizer, Usage } from '@threadkeep/sdk';
import { history } from './context.js';
import { isInterrupted, promptTokens } from './messages.js';
import { sinceLastRewrite } from './trims.js';

/** The parts of a request that take up the window. */
export type Prompt = Pick<ModelRequest, 'system' | 'tools' | 'messages'>;

/** The tokens in `messages`. */
export function countMessages(messages: readonly Message[], tokenizer: Tokenizer): number {
  return messages.reduce((sum, message) => sum + tokenizer.countMessage(message), 0);
}

/** The tokens that every request spends on the system prompt and the tools. */
export function countOverhead({ system, tools }: Omit<Prompt, 'messages'>, tokenizer: Tokenizer): number {
  const specs = tools.map(({ name, description, parameters }) => JSON.stringify({ name, description, parameters }));
  // As one text, which the tokenizer remembers however many tools there are.
  return tokenizer.countText(system) + tokenizer.countText(specs.join(''));
}

/** A prompt's size by the tokenizer alone. */
export function countPrompt(prompt: Prompt, tokenizer: Tokenizer): number {
  return countOverhead(prompt, tokenizer) + countMessages(prompt.messages, tokenizer);
}

function lastUsage(branch: Branch): Usage | undefined {
  const responses = history(sinceLastRewrite(branch)).filter((message) => message.role === 'assistant');
  return responses.findLast((response) => !isInterrupted(response) && promptTokens(response.usage) > 0)?.usage;
}

/** The last usage that still holds plus a count of what followed; without one, a count of everything. */
export function measureContext(branch: Branch, prompt: Prompt, tokenizer: Tokenizer): ContextSize {
  const usage = lastUsage(branch);
  // Taps may have copied the response, but a copy shares its usage object.
  const anchor = prompt.messages.findLastIndex((message) => message.role === 'assistant' && message.usage === usage);
  if (!usage || anchor < 0) return { tokens: countPrompt(prompt, tokenizer), estimated: true };
  const since = countMessages(prompt.messages.slice(anchor + 1), tokenizer);
  return { tokens: promptTokens(usage) + (usage.output ?? 0) + since, estimated: false };
}
