// Turns the engine's request back into the caller's messages.
import type { Message, MessageFormat, ModelRequest } from '@threadkeep/sdk';
import { assistantMessage, sourceOf, toModelMessage, toolCalls } from '@threadkeep/transcript';
import { type History, systemText } from './items.js';
import { written } from './stored.js';

/** The caller's form of a stored message, and its place among the caller's items if it is one of them. */
export interface Original<Native> {
  native: Native[];
  position?: number;
}

/** Gives a stored message's original. Undefined for one that Threadkeep wrote or changed. */
export type Originals<Native> = (message: Message) => Original<Native> | undefined;

/** Puts each result after its call. A loop that was cut short leaves calls without one, and two loops at once interleave. */
export function paired(messages: readonly Message[]): Message[] {
  const results = new Map<string, Message>();
  const reversed: Message[] = [];
  for (const message of messages.toReversed()) {
    if (message.role === 'toolResult') {
      results.set(message.toolCallId, message);
      continue;
    }
    for (const { id, name } of toolCalls(message).toReversed()) {
      const content = [{ type: 'text' as const, text: 'The result of this call was not kept. The tool may have run.' }];
      reversed.push(
        results.get(id) ?? {
          role: 'toolResult',
          toolCallId: id,
          toolName: name,
          content,
          isError: false,
          timestamp: 0,
        },
      );
      results.delete(id);
    }
    reversed.push(message);
  }
  return reversed.reverse();
}

/** Whether the request is the caller's history, whole and unchanged. */
export function isUntouched<Native>(
  request: ModelRequest,
  history: History<Native>,
  originalOf: Originals<Native>,
): boolean {
  const { messages, system } = request;
  const isWhole = messages.length === history.items.length && system === systemText(history);
  return isWhole && messages.every((message, index) => originalOf(message)?.position === index);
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
