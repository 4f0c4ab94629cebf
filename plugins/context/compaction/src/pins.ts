// A provider's pins and state, which each compaction carries to the next.
import { type Message, ThreadkeepError } from '@threadkeep/sdk';
import { pinnedSection } from '@threadkeep/summarize';
import { type Carried, renderMessage } from '@threadkeep/transcript';
import { isPlainObject } from '@threadkeep/util';

const MAX_STATE_BYTES = 256 * 1024;
const PINS_SHARE = 0.5;

/** A provider is never given another's state, nor the stored object. */
export function stateFor({ state }: Carried, provider: string): unknown {
  return state?.provider === provider ? structuredClone(state.value) : undefined;
}

function isPlainJson(value: unknown): boolean {
  if (typeof value === 'number') return Number.isFinite(value);
  if (typeof value !== 'object') return ['string', 'boolean', 'undefined'].includes(typeof value);
  return value === null || Array.isArray(value) || isPlainObject(value);
}

/** Refuses a state that would come back changed, as a `Map` or a `Date` would. */
export function storableState(provider: string, state: unknown): Carried['state'] {
  if (state === null) return undefined;
  const json = JSON.stringify(state, function (this: Record<string, unknown>, key, value: unknown) {
    if (isPlainJson(this[key])) return value;
    throw new ThreadkeepError('BAD_DECISION', `its state is not plain JSON${key && ` at "${key}"`}.`);
  });
  const bytes = Buffer.byteLength(json);
  if (bytes > MAX_STATE_BYTES)
    throw new ThreadkeepError('BAD_DECISION', `its state has ${bytes} bytes, and the limit is ${MAX_STATE_BYTES}.`);
  return { provider, value: JSON.parse(json) };
}

/** A pin is quoted as text, so nothing else of the message is stored again. */
function withoutBulk(message: Message): Message {
  if (!('content' in message) || !Array.isArray(message.content)) return message;
  const content = message.content.filter(({ type }) => type === 'text' || type === 'toolCall');
  return { ...message, content, details: undefined } as Message;
}

/** Each message once, where it was last pinned: a rule that is given again overrides those in between. */
export function withPins(pinned: readonly Message[], added: readonly Message[]): Message[] {
  const all = [...pinned, ...added.map(withoutBulk)];
  const texts = all.map(renderMessage);
  return all.filter((_, index) => texts.lastIndexOf(texts[index] ?? '') === index);
}

export const pinsBudget = (summaryTokens: number): number => Math.floor(summaryTokens * PINS_SHARE);

/** After a move to a smaller window the pins may not fit. The oldest are then let go, to be summarised. */
export function fitPins(
  all: readonly Message[],
  summaryTokens: number,
  countTokens: (text: string) => number,
): { pinned: Message[]; released: Message[] } {
  const pinned = [...all];
  const released: Message[] = [];
  while (countTokens(pinnedSection(pinned)) > pinsBudget(summaryTokens)) released.push(...pinned.splice(0, 1));
  return { pinned, released };
}
