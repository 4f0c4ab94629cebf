// What a turn was asked, and what a model is told when a request is given up or tried again.
import { isDeepStrictEqual } from 'node:util';
import {
  CUSTOM_MESSAGES,
  type Entry,
  type EntryDraft,
  type Message,
  type Tool,
  type ToolCall,
  type ToolResultMessage,
  type Turn,
  type UserMessage,
} from '@threadkeep/sdk';
import { blocksOf, excerpt, textOf, toModelMessage, toolCalls } from '@threadkeep/transcript';

const QUOTED_CHARS = 500;
const UNKNOWN_RESULT = 'It was interrupted, and may or may not have taken effect.';

/**
 * The entries that hold what a turn was asked: its message, the earlier parts of the same burst, and their quotes.
 * Each part has a turn of its own, and in a group other people's messages may come between them.
 */
export async function wholeRequest(entries: Iterable<Entry> | AsyncIterable<Entry>, turnId: string): Promise<Entry[]> {
  const partsBySender = new Map<string, Entry[]>();
  let quote: Entry | undefined;
  for await (const entry of entries) {
    if (entry.type === 'custom_message' && entry.customType === CUSTOM_MESSAGES.quoted) quote = entry;
    if (entry.type !== 'message' || entry.message.role !== 'user') continue;
    const { sender, provenance, continued } = entry.message;
    const speaker = JSON.stringify([sender?.id, provenance?.kind]);
    const parts = partsBySender.get(speaker) ?? [];
    if (quote && quote.turnId === entry.turnId) parts.push(quote);
    parts.push(entry);
    if (entry.turnId === turnId) return parts;
    if (continued) partsBySender.set(speaker, parts);
    else partsBySender.delete(speaker);
  }
  return [];
}

/** Ends every note and notice about a request that was given up. */
export const ONLY_IF_ASKED = 'Act on it only if a later message asks for that.';
const NOTE = /\n\[This request [^\n]{1,40}\. Act on it only if a later message asks for that\.\]$/;

/** What a model is shown at the end of a request that will not be answered. */
export const givenUpNote = (how: string): string => `[This request ${how}. ${ONLY_IF_ASKED}]`;

/** A message's text to quote from, and what each quotation must start with. A sentence or an excerpt would lose a note at the end. */
export function toQuote(message: Message): { mark: string; text: string } {
  const whole = textOf(message);
  const text = message.role === 'user' ? whole.replace(NOTE, '') : whole;
  return { mark: text === whole ? '' : '[Given up] ', text };
}

/** A message's whole text, with that mark in front. */
export function markedText(message: Message): string {
  const { mark, text } = toQuote(message);
  return mark + text;
}

/** A tool call of an earlier attempt. One that was interrupted has no result. */
export interface FinishedCall {
  call: ToolCall;
  result?: ToolResultMessage;
}

/** Whether an earlier attempt has shown the request again. */
export const wasRepeated = (entries: readonly Entry[]): boolean =>
  entries.some((entry) => entry.type === 'custom_message' && entry.customType === CUSTOM_MESSAGES.repeat);

/** The tool calls in these messages, each with its result. */
export function finishedCalls(messages: readonly Message[]): FinishedCall[] {
  const results = messages.filter((message) => message.role === 'toolResult');
  return messages
    .flatMap(toolCalls)
    .map((call) => ({ call, result: results.find(({ toolCallId }) => toolCallId === call.id) }));
}

function describe({ call, result }: FinishedCall): string {
  const outcome = result ? excerpt(textOf(result), QUOTED_CHARS) : UNKNOWN_RESULT;
  return `- ${call.name} ${excerpt(JSON.stringify(call.arguments), QUOTED_CHARS)}: ${JSON.stringify(outcome)}`;
}

/** Shows the model a stored request again, once other messages or a reset have come between it and its answer. Chats hide it. */
export function repeatedRequest(request: readonly Message[], calls: readonly FinishedCall[]): EntryDraft {
  const blocks = request.flatMap((part) => blocksOf(toModelMessage(part) as UserMessage));
  const lines = ['System notice: you have already made these calls for the request below.', ...calls.map(describe)];
  const notice = calls.length > 0 ? [{ type: 'text' as const, text: lines.join('\n') }] : [];
  return {
    type: 'custom_message',
    customType: CUSTOM_MESSAGES.repeat,
    content: [...notice, ...blocks],
    display: false,
  };
}

/** A model that sees a request again may make a call again. It gets the first result, and the tool does not run. */
export function withoutRepeats(tool: Tool, calls: readonly FinishedCall[]): Tool {
  const own = calls.filter(({ call }) => call.name === tool.name);
  if (own.length === 0) return tool;
  return {
    ...tool,
    run(args, context) {
      const earlier = own.find(({ call }) => isDeepStrictEqual(call.arguments, args));
      return earlier ? (earlier.result ?? UNKNOWN_RESULT) : tool.run(args, context);
    },
  };
}

/** The entry that puts a text in the context, or none if an earlier attempt at the turn has stored it. */
export function contextEntryOnce(
  { id, session }: Turn,
  { customType, content, display }: { customType: string; content: string; display: boolean },
): EntryDraft[] {
  const isStored = session.branch.some(
    (entry) =>
      entry.turnId === id &&
      entry.type === 'custom_message' &&
      entry.customType === customType &&
      entry.content === content,
  );
  return isStored ? [] : [{ type: 'custom_message', customType, content, display }];
}
