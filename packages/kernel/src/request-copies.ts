import { isDeepStrictEqual } from 'node:util';
import type { Message, ModelRequest, Tap } from '@threadkeep/sdk';

/** Unlike `structuredClone` it shares strings, so an image costs nothing to copy. */
function copyOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copyOf);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, copyOf(field)]));
}

const copyMessage = (message: Message): Message =>
  ('content' in message ? { ...message, content: copyOf(message.content) } : { ...message }) as Message;

/**
 * Gives a `prepareContext` tap copies of the messages, so that a change made in place never reaches the history.
 * A message that comes back unchanged is the stored object again, which keeps its count, its usage and the form
 * in which a caller gave it.
 */
export function onCopies(tap: Tap<'prepareContext'>): Tap<'prepareContext'> {
  return async (request, context) => {
    const stored = request.messages;
    const originals = new Map(stored.map((message) => [copyMessage(message), message]));
    const given = { ...request, messages: [...originals.keys()] };
    const result = (await tap(given, context)) as Partial<ModelRequest> | undefined;
    const prepared = Array.isArray(result?.messages) ? (result as ModelRequest) : given;
    const messages = prepared.messages.map((message, index, all) => {
      // The tap may have made its own copies, and added or removed messages before or after this one.
      const candidates = [originals.get(message), stored[index], stored[index + stored.length - all.length]];
      return candidates.find((candidate) => isDeepStrictEqual(candidate, message)) ?? message;
    });
    return { ...prepared, messages };
  };
}
