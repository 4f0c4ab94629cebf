import type { WireMessage, WireRequest } from './types.js';

type Count = (text: string) => number;

const IMAGE_TOKENS = 1000;

function countMessage({ time, text, toolCalls, images }: WireMessage, count: Count): number {
  const calls = toolCalls.map((call) => call.name + JSON.stringify(call.arguments));
  return count((time ? `[${time}]\n` : '') + text + calls.join('')) + images * IMAGE_TOKENS;
}

export function countWirePrompt(prompt: Pick<WireRequest, 'body' | 'system' | 'messages'>, count: Count): number {
  const overhead = count(prompt.system + (JSON.stringify(prompt.body.tools) ?? ''));
  return prompt.messages.reduce((sum, message) => sum + countMessage(message, count), overhead);
}

/** Drops the oldest messages until the rest fit. A last message that is too long alone keeps half the window. */
export function truncateLikeOllama(
  request: WireRequest,
  window: number,
  count: Count,
): { dropped: number; tokens: number } {
  let tokens = request.promptTokens;
  let dropped = 0;
  for (const message of request.messages.slice(0, -1)) {
    if (tokens <= window) break;
    tokens -= countMessage(message, count);
    dropped++;
  }
  return { dropped, tokens: tokens <= window ? tokens : Math.floor(window / 2) };
}
