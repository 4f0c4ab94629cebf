import { isDeepStrictEqual } from 'node:util';
import type { Message, MessageFormat, ModelMessage } from '@threadkeep/sdk';
import { toModelMessage } from '@threadkeep/transcript';
import type { Item } from './items.js';

/** A message with the caller's own form of it, where pi's format cannot hold all of that. */
type Stored = Message & { native?: { format: string; messages: unknown } };

const BYTES = '$threadkeep.bytes';
const ADDRESS = '$threadkeep.url';

function toJson(value: unknown): unknown {
  const text = JSON.stringify(value, function (this: Record<string, unknown>, key: string, converted: unknown) {
    const given = this[key];
    if (given instanceof Uint8Array) return { [BYTES]: Buffer.from(given).toString('base64') };
    return given instanceof URL ? { [ADDRESS]: given.href } : converted;
  });
  return JSON.parse(text);
}

function fromJson(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(fromJson);
  if (typeof value !== 'object' || value === null) return value;
  const { [BYTES]: bytes, [ADDRESS]: address } = value as Record<string, unknown>;
  if (typeof bytes === 'string') return new Uint8Array(Buffer.from(bytes, 'base64'));
  if (typeof address === 'string' && URL.canParse(address)) return new URL(address);
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, fromJson(each)]));
}

/** The message to store. It shares no object with the caller, who may change its own. */
export function toStored<Native>(
  format: MessageFormat<Native>,
  { message, native }: Item<Native>,
  timestamp: number,
): ModelMessage {
  const messages = toJson(native);
  const isPlain = isDeepStrictEqual(messages, toJson(format.write(message)));
  return {
    ...(toJson(message) as ModelMessage),
    timestamp,
    ...(!isPlain && { native: { format: format.id, messages } }),
  };
}

/** A message in the caller's format, by its content alone. */
export function written<Native>(format: MessageFormat<Native>, message: Message): Native[] {
  const shown = toModelMessage(message);
  return shown ? format.write(shown) : [];
}

/** A stored message as the caller gave it. */
export function toNative<Native>(format: MessageFormat<Native>, message: Stored): Native[] {
  return message.native?.format === format.id
    ? (fromJson(message.native.messages) as Native[])
    : written(format, message);
}
