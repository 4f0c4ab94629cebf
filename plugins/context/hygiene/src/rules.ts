import type { ModelInfo } from '@threadkeep/sdk';

/** What one provider demands of a request. */
export interface Rules {
  callId: RegExp;
  /** User and assistant must take turns, with an assistant's message after tool results. */
  alternates: boolean;
  /** A message with tool calls may hold no text. */
  callsStandAlone: boolean;
  /** Thinking is valid only under the exact prompt that it answered. */
  bindsThinking: boolean;
  maxImageBytes: number;
}

/** Valid everywhere that has no stricter rule. */
const PLAIN_ID = /^[\w-]{1,40}$/;

export function rulesFor({ provider, id, api }: ModelInfo): Rules {
  const name = `${provider}/${id}`;
  const isAnthropic = api === 'anthropic-messages';
  const isMistral = /[sx]tral/i.test(name);
  const isBedrock = /bedrock/i.test(name + api);
  // Some open models are trained on ids of their own shape, such as `functions.read:0`.
  const nativeId = api === 'openai-completions' && !isBedrock && !/claude/i.test(name) ? /^[!-~]{1,40}$/ : PLAIN_ID;
  return {
    callsStandAlone: isMistral,
    callId: isMistral ? /^[a-zA-Z\d]{9}$/ : nativeId,
    // What is behind a compatible server is unknown, and many chat templates demand it.
    alternates: isBedrock || api === 'google-generative-ai' || (api === 'openai-completions' && provider !== 'openai'),
    bindsThinking: isAnthropic || /claude/i.test(id),
    maxImageBytes: isBedrock ? 3_750_000 : 3_900_000,
  };
}
