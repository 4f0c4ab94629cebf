import type { Message } from '@threadkeep/sdk';
import { isInterrupted, providerTools, toolCalls } from './messages.js';

/**
 * The indexes, from 0 to `messages.length`, where the messages can be split with no tool call parted
 * from its results. Calls still waiting for results at the end stay together with what follows. That holds
 * for the tools that a provider runs too, whose result may come several responses after their call.
 */
export function safeBoundaries(messages: readonly Message[]): number[] {
  // For each message, the last index that must stay on the same side.
  const reach = messages.map((_, index) => index);
  const callers = new Map<string, number>();
  const waiting = new Set<string>();
  /** The provider's calls without a result, each with its message. */
  const running = new Map<string, number>();
  let lastCaller = 0;
  messages.forEach((message, index) => {
    if (message.role === 'toolResult') {
      reach[callers.get(message.toolCallId) ?? index] = index;
      waiting.delete(message.toolCallId);
      running.delete(message.toolCallId);
    } else if (message.role === 'user' || message.role === 'assistant') {
      // The conversation moved on, so missing results are not coming.
      waiting.clear();
      if (message.role === 'user') running.clear();
      lastCaller = index;
      for (const { id, arguments: args, result } of providerTools(message)) {
        if (args) callers.set(id, index);
        if (result === undefined) running.set(id, index);
        else {
          reach[callers.get(id) ?? index] = index;
          running.delete(id);
        }
      }
      for (const call of toolCalls(message)) {
        callers.set(call.id, index);
        if (message.role === 'assistant' && !isInterrupted(message)) waiting.add(call.id);
      }
    }
  });
  if (waiting.size > 0) reach[lastCaller] = messages.length;
  for (const index of running.values()) reach[index] = messages.length;

  const boundaries = [0];
  let open = 0;
  reach.forEach((last, index) => {
    open = Math.max(open, last);
    if (open === index) boundaries.push(index + 1);
  });
  return boundaries;
}

/** How much of the end of a conversation a compaction keeps. */
export interface TailSize {
  /** Keep this many tokens, and more only to keep a tool call with its results. */
  keepTokens: number;
  /** When that would keep more than this, the call and its results are summarised together instead. */
  maxTokens: number;
}

/** The index of the first message to keep. 0 means that there is nothing to summarise. */
export function findCut(
  messages: readonly Message[],
  { keepTokens, maxTokens }: TailSize,
  countMessage: (message: Message) => number,
): number {
  const tokensFrom = [0];
  for (const message of messages.toReversed()) tokensFrom.push((tokensFrom.at(-1) ?? 0) + countMessage(message));
  tokensFrom.reverse();

  const wanted = tokensFrom.findIndex((tokens) => tokens <= keepTokens);
  const boundaries = safeBoundaries(messages);
  const before = boundaries.findLast((index) => index <= wanted) ?? 0;
  if ((tokensFrom[before] ?? 0) <= maxTokens) return before;
  return boundaries.find((index) => index > wanted) ?? before;
}
