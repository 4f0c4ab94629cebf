import { isDeepStrictEqual } from 'node:util';
import type { Message, ModelRequest, Tap } from '@threadkeep/sdk';
import { noteChanged } from '@threadkeep/transcript';

/** Unlike `structuredClone` it shares strings, so an image costs nothing to copy. */
function copyOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copyOf);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, copyOf(field)]));
}

const copyMessage = (message: Message): Message =>
  ('content' in message ? { ...message, content: copyOf(message.content) } : { ...message }) as Message;

function valuesIn(value: unknown): unknown[] {
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(valuesIn) : [value];
}

/** Whether each field of the changed message still has all that it had. */
function onlyAdds(given: Message, changed: Message): boolean {
  return Object.entries(given).every(([name, field]) => {
    // A tap that builds a message anew leaves out such fields, and no model reads them.
    if (!(name in changed) && typeof field === 'number') return true;
    const now = valuesIn(Reflect.get(changed, name));
    const holds = (value: unknown, old: unknown): boolean =>
      typeof value === 'string' && typeof old === 'string' ? value.includes(old) : value === old;
    return valuesIn(field).every((old) => now.some((value) => holds(value, old)));
  });
}

/**
 * Gives a `prepareContext` tap copies of the messages, so that a change made in place never reaches the history.
 * A message that comes back unchanged is the stored object again, which keeps its count, its usage and the form
 * in which a caller gave it.
 */
export function onCopies(tap: Tap<'prepareContext'>): Tap<'prepareContext'> {
  return async (request, context) => {
    const before = request.messages;
    const originals = new Map(before.map((message) => [copyMessage(message), message]));
    const given = { ...request, messages: [...originals.keys()] };
    const result = (await tap(given, context)) as Partial<ModelRequest> | undefined;
    const prepared = Array.isArray(result?.messages) ? (result as ModelRequest) : given;
    const returned = new Set(prepared.messages.map((message) => originals.get(message)));

    const messages = prepared.messages.map((message, index, all) => {
      // The tap may have made its own copy, and added or removed messages before or after it.
      const nearby = [before[index], before[index + before.length - all.length]].filter((each) => !returned.has(each));
      const candidates = originals.has(message) ? [originals.get(message)] : nearby;
      const unchanged = candidates.find((candidate) => isDeepStrictEqual(candidate, message));
      if (unchanged) return unchanged;
      const alike = candidates.filter((candidate) => candidate?.role === message.role);
      const source = alike.find((candidate) => candidate?.timestamp === message.timestamp) ?? alike[0];
      if (!source) return message;
      // What a tap adds to a message, such as retrieved text, must not be summarised or recalled as its writer's words.
      if (context.isScreening && onlyAdds(source, message)) return source;
      noteChanged(message, source);
      return message;
    });
    return { ...prepared, messages };
  };
}
