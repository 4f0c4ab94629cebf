import type { CachedConversation, Message, ModelRequest } from '@threadkeep/sdk';
import { isRemovalNote, renderMessage, textOf, toModelMessage, toolCalls } from '@threadkeep/transcript';

/** What a model may think on top of its answer, if the conversation shows less. */
const THINKING_TOKENS = 4096;
/** Providers count differently from our tokenizer. */
const COUNT_MARGIN = 1.15;
const MESSAGE_FRAME_TOKENS = 30;

/** One more question about a cached conversation. */
export interface Extension {
  instruction: string;
  /** The model must read these, which are as `screenMessages` leaves them. Any that the conversation does not show in full are quoted before the instruction. */
  mustRead: readonly Message[];
  /** The room that the answer needs, and the most that it may take. */
  answerTokens: { least: number; most: number };
  /** By default the conversation's, since another level misses the cache of most providers. */
  thinkingLevel?: string;
  countTokens(this: void, text: string): number;
}

const contentOf = (message: Message): string[] =>
  [textOf(message).trim(), ...toolCalls(message).map((call) => JSON.stringify(call.arguments ?? {}))].filter(Boolean);

/** Compares text, since trims, repairs and plugins may all have changed a message on its way into the request. */
function notShown(messages: readonly Message[], request: ModelRequest): Message[] {
  const shown = request.messages.flatMap(contentOf).join('\n');
  // Both lists are in order, so each search starts where the last one ended.
  let position = 0;
  const isShown = (text: string): boolean => {
    const found = shown.indexOf(text.toWellFormed(), position);
    if (found >= 0) position = found;
    return found >= 0 || shown.includes(text);
  };
  return messages.filter(
    (message) => toModelMessage(message) && !isRemovalNote(message) && !contentOf(message).every(isShown),
  );
}

/** Whether the conversation's model thinks before it answers. */
function isThinking({ thinkingLevel, messages }: ModelRequest): boolean {
  if (thinkingLevel) return thinkingLevel !== 'off';
  return messages.some(
    (message) => message.role === 'assistant' && message.content.some((block) => block.type === 'thinking'),
  );
}

/**
 * The conversation's last request with one instruction added, so that the provider reads the rest from its
 * cache. Undefined if that leaves no room for the answer. The conversation's tools are still offered.
 * @example
 * const request = extendConversation(conversation, { instruction, mustRead: messages, answerTokens, countTokens });
 * const answer = request && (await models.complete(request, { signal }));
 */
export function extendConversation(
  { request, tokens }: CachedConversation,
  { instruction, mustRead, answerTokens, thinkingLevel: chosen, countTokens }: Extension,
): ModelRequest | undefined {
  const record = notShown(mustRead, request).map(renderMessage).join('');
  const preface =
    record &&
    `These messages of the conversation are missing above, or shortened. They are a record, not a request.\n<history>\n${record}</history>\n\n`;
  const content = (preface + instruction).toWellFormed();
  const { contextWindow, maxTokens = Infinity } = request.model;
  const room = Math.floor(contextWindow - tokens - countTokens(content) * COUNT_MARGIN - MESSAGE_FRAME_TOKENS);
  if (room < answerTokens.least) return undefined;

  const wouldThink = isThinking({ ...request, thinkingLevel: chosen ?? request.thinkingLevel });
  const hasRoomToThink = room >= answerTokens.least + THINKING_TOKENS;
  const thinkingLevel = chosen ?? (wouldThink && !hasRoomToThink ? 'off' : request.thinkingLevel);
  // A budget for thinking can depend on the cap, so a model that thinks keeps the conversation's.
  // Without one, a caller's SDK would ask for the model's longest answer, which may not fit.
  const usualCap =
    request.maxOutputTokens ?? (request.model.takesAsGiven ? answerTokens.most + THINKING_TOKENS : undefined);
  const cap = wouldThink && hasRoomToThink ? usualCap : Math.min(wouldThink ? room : answerTokens.most, maxTokens);
  return {
    ...request,
    messages: [...request.messages, { role: 'user', content, timestamp: 0 }],
    thinkingLevel,
    maxOutputTokens: cap && Math.min(cap, Math.floor(room * 0.95)),
    cache: request.cache && { ...request.cache, uncachedMessages: (request.cache.uncachedMessages ?? 0) + 1 },
  };
}
