// Follows a message through the taps that change it.
import { isDeepStrictEqual } from 'node:util';
import type { Message } from '@threadkeep/sdk';
import { textOf } from './messages.js';

/** A changed message is looked for this far from where it is expected. */
const LOOK_AHEAD = 50;

const sources = new WeakMap<Message, Message>();

/** The stored message that a tap has made this one from, or else the message itself. */
export const sourceOf = (message: Message): Message => sources.get(message) ?? message;

/** Records that a tap has made `changed` from `given`. */
export function noteChanged(changed: Message, given: Message): void {
  sources.set(changed, sourceOf(given));
}

const callIdOf = (message: Message): string | undefined =>
  message.role === 'toolResult' ? message.toolCallId : undefined;
const wordsIn = (message: Message): string[] => textOf(message).slice(0, 2000).split(/\s+/);

/** How likely it is that one message was made from the other; 0 if it was not. */
function likeness(one: Message, other: Message): number {
  const same = Number(one.role === other.role) + Number(one.timestamp === other.timestamp);
  if (same === 0 || callIdOf(one) !== callIdOf(other)) return 0;
  const [words, others] = [new Set(wordsIn(one)), new Set(wordsIn(other))];
  const shared = [...words].filter((word) => others.has(word)).length;
  return same / 10 + shared / (words.size + others.size - shared);
}

/** Pairs each of `fewer` with one of `more`, in order. */
function pairInOrder(fewer: readonly Message[], more: readonly Message[]): [Message, Message][] {
  const pairs: [Message, Message][] = [];
  let next = 0;
  for (const [index, message] of fewer.entries()) {
    const spare = Math.min(LOOK_AHEAD, more.length - next - (fewer.length - index));
    const scores = more.slice(next, next + spare + 1).map((other) => likeness(message, other));
    const best = Math.max(...scores);
    if (!(best > 0)) continue;
    next += scores.indexOf(best) + 1;
    pairs.push([message, more[next - 1] as Message]);
  }
  return pairs;
}

/** For each message that a tap returned, the one that it was given for it. What the tap added has none. */
export function matchMessages(given: readonly Message[], returned: readonly Message[]): Map<Message, Message> {
  const keyOf = (message: Message): string => `${message.role} ${message.timestamp} ${textOf(message).length}`;
  const alike = new Map<string, Message[]>();
  for (const message of given) {
    const key = keyOf(message);
    if (!alike.get(key)?.push(message)) alike.set(key, [message]);
  }
  const matches = new Map<Message, Message>();
  for (const message of returned) {
    const candidates = alike.get(keyOf(message)) ?? [];
    const at = candidates.findIndex((candidate) => isDeepStrictEqual(candidate, message));
    if (at >= 0) matches.set(message, candidates.splice(at, 1)[0] as Message);
  }
  const matched = new Set(matches.values());
  const [missing, unknown] = [
    given.filter((each) => !matched.has(each)),
    returned.filter((each) => !matches.has(each)),
  ];
  if (unknown.length <= missing.length)
    for (const [changed, source] of pairInOrder(unknown, missing)) matches.set(changed, source);
  else for (const [source, changed] of pairInOrder(missing, unknown)) matches.set(changed, source);
  return matches;
}

function valuesIn(value: unknown): unknown[] {
  if (Array.isArray(value)) return value.flatMap(valuesIn);
  if (typeof value !== 'object' || value === null) return [value];
  // A text block says the same as its text, which a tap may put in its place.
  const { type, text } = value as Record<string, unknown>;
  return type === 'text' && typeof text === 'string' ? [text] : valuesIn(Object.entries(value));
}

/** Whether each field of the changed message still has all that it had. */
export function onlyAdds(given: Message, changed: Message): boolean {
  const holds = (value: unknown, old: unknown): boolean =>
    typeof value === 'string' && typeof old === 'string' ? value.includes(old) : value === old;
  return Object.entries(given).every(([name, field]) => {
    // A tap that builds a message anew leaves out such fields, and no model reads them.
    if (!(name in changed) && typeof field === 'number') return true;
    const now = valuesIn(Reflect.get(changed, name));
    return valuesIn(field).every((old) => now.some((value) => holds(value, old)));
  });
}
