// Turns the engine's request back into the caller's messages.
import { isDeepStrictEqual } from 'node:util';
import { withNewestCacheMarks } from '@threadkeep/formats';
import type { CallPlan, Message, MessageFormat, ModelRequest } from '@threadkeep/sdk';
import {
  assistantMessage,
  type ContextItem,
  keepsParts,
  sourceOf,
  toModelMessage,
  toolCalls,
} from '@threadkeep/transcript';
import { type History, type Item, systemText } from './items.js';
import { toNative, written } from './stored.js';

/** The caller's form of a stored message, and its place among the caller's items if it is one of them. */
export interface Original<Native> {
  native: Native[];
  position?: number;
}

/** Gives a stored message's original. Undefined for one that Threadkeep wrote or changed. */
export type Originals<Native> = (message: Message) => Original<Native> | undefined;

/**
 * Finds the caller's form of the messages of a context.
 * @param entryIds Of each of the caller's items, when it passes its whole history.
 */
export function originalsIn<Native>(
  context: readonly ContextItem[],
  format: MessageFormat<Native>,
  items: readonly Item<Native>[],
  entryIds: readonly (string | null)[],
): Originals<Native> {
  // Most requests are the caller's own list and need no message looked up, so the table is made on first use.
  let positions: Map<Message, number | undefined> | undefined;
  return (message) => {
    positions ??= positionsIn(context, entryIds);
    if (!positions.has(message)) return undefined;
    const position = positions.get(message);
    return { native: items[position ?? -1]?.native ?? toNative(format, message), position };
  };
}

/** The context's messages that have a caller's form, each with its place among the caller's items if it is one. */
function positionsIn(
  context: readonly ContextItem[],
  entryIds: readonly (string | null)[],
): Map<Message, number | undefined> {
  const positions = new Map<Message, number | undefined>();
  // The context's messages are the last of the caller's, in the same order.
  let end = entryIds.length;
  for (const { entry, message, unshaped = message, trim, isWithheld } of context.toReversed()) {
    if (entry.type !== 'message') continue;
    const position = entryIds[end - 1] === entry.id ? --end : undefined;
    // A shortened message is written anew. A prefaced one keeps its files, and a masked call what its provider needs back.
    if (!isWithheld && (unshaped === message || keepsParts(message, trim))) positions.set(unshaped, position);
  }
  return positions;
}

/**
 * Whether the request is the caller's history, whole and unchanged.
 * @param given The messages that stand for the caller's items.
 */
export function isUntouched<Native>(
  request: ModelRequest,
  history: History<Native>,
  given: readonly unknown[],
): boolean {
  const { messages, system } = request;
  const isWhole = messages.length === history.items.length && system === systemText(history);
  return isWhole && messages.every((message, index) => message === given[index]);
}

/** The caller's form of a message that a tap has changed, with only those changes. */
function rewritten<Native>(
  format: MessageFormat<Native>,
  message: Message,
  originalOf: Originals<Native>,
): Original<Native> | undefined {
  const source = sourceOf(message);
  const original = source.role === message.role ? originalOf(source) : undefined;
  const changed = original && toModelMessage(message);
  return changed && format.rewrite && { native: format.rewrite(original.native, changed), position: original.position };
}

/** System messages keep their places among the messages that stay. Those of the compacted part come first. */
export function toPrompt<Native>(
  format: MessageFormat<Native>,
  request: ModelRequest,
  history: History<Native>,
  originalOf: Originals<Native>,
): Native[] {
  const isSystemChanged = request.system !== systemText(history);
  const prompt =
    isSystemChanged && request.system
      ? [format.writeSystem(request.system, history.instructions.at(-1)?.native.at(-1))]
      : [];
  const waiting = isSystemChanged ? [] : [...history.instructions];
  const instructUpTo = (position: number): void => {
    while (waiting[0] && waiting[0].position <= position) prompt.push(...(waiting.shift()?.native ?? []));
  };

  const originals = request.messages.map((message) => originalOf(message) ?? rewritten(format, message, originalOf));
  const first = originals.find((original) => original?.position !== undefined);
  instructUpTo(first?.position ?? Infinity);
  const added = request.cache?.uncachedMessages ?? 0;
  request.messages.forEach((message, index) => {
    if (index === request.messages.length - added) instructUpTo(Infinity);
    const original = originals[index];
    instructUpTo(original?.position ?? -1);
    prompt.push(...(original?.native ?? written(format, message)));
    // Some chat templates take no two user messages in a row.
    if (message.role === 'compactionSummary' && request.messages[index + 1]?.role === 'user') {
      const content = [{ type: 'text' as const, text: 'Understood.' }];
      prompt.push(...format.write(assistantMessage(request.model, { content, stopReason: 'stop', timestamp: 0 })));
    }
  });
  instructUpTo(Infinity);
  if (added === 0) prompt.push(...history.rest);
  return format.join?.(prompt) ?? prompt;
}

/** The request with the arguments that the caller has in its calls now, where no plugin has changed the stored ones. */
export function withGivenArguments<Native>(
  request: ModelRequest,
  { items }: History<Native>,
  originalOf: Originals<Native>,
): ModelRequest {
  const messages = request.messages.map((message) => {
    const [source, calls] = [sourceOf(message), toolCalls(message)];
    const given = calls.length > 0 ? items[originalOf(source)?.position ?? -1]?.message : undefined;
    if (!given || message.role !== 'assistant') return message;
    const content = message.content.map((block) => {
      if (block.type !== 'toolCall') return block;
      const [stored, now] = [source, given].map((each) => toolCalls(each)[calls.indexOf(block)]?.arguments);
      const isEdited = now && isDeepStrictEqual(stored, block.arguments) && !isDeepStrictEqual(stored, now);
      return isEdited ? { ...block, arguments: now } : block;
    });
    return content.every((block, index) => block === message.content[index]) ? message : { ...message, content };
  });
  return { ...request, messages };
}

/** A history that comes from storage has the cache marks of all its calls, and a provider takes only a few. */
export function withNewestMarks<Native>(
  { history: mode, isProvisional, cacheMarks = 0 }: CallPlan<Native>,
  { instructions }: History<Native>,
  messages: readonly Native[],
): readonly Native[] {
  if (mode !== 'new' && !isProvisional) return messages;
  const system = new Set(instructions.flatMap(({ native }) => native));
  return withNewestCacheMarks(messages, cacheMarks, (message) => system.has(message));
}
