import type { Message, ModelRequest, Tokenizer } from '@threadkeep/sdk';

/** The parts of a request that take up the window. */
export interface Prompt
  extends Pick<ModelRequest, 'system' | 'tools' | 'messages'>,
    Partial<Pick<ModelRequest, 'model'>> {
  /** The tokens of the system prompt and tools, if they are known already. */
  overhead?: number;
}

/** The tokens in `messages`. */
export function countMessages(messages: readonly Message[], tokenizer: Tokenizer): number {
  return messages.reduce((sum, message) => sum + tokenizer.countMessage(message), 0);
}

/** The tokens that every request spends on the system prompt and the tools. */
export function countOverhead({ system, tools, overhead }: Omit<Prompt, 'messages'>, tokenizer: Tokenizer): number {
  if (overhead !== undefined) return overhead;
  const specs = tools.map(({ name, description, parameters }) => JSON.stringify({ name, description, parameters }));
  // As one text, which the tokenizer remembers however many tools there are.
  return tokenizer.countText(system) + tokenizer.countText(specs.join(''));
}

/** A prompt's size by the tokenizer alone. */
export function countPrompt(prompt: Prompt, tokenizer: Tokenizer): number {
  return countOverhead(prompt, tokenizer) + countMessages(prompt.messages, tokenizer);
}
