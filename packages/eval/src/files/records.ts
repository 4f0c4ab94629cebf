// What the readers of other programs' JSON share.
import type { FileFormat, GivenFile, Message, MessageFormat, RecordedMessage } from '@threadkeep/sdk';
import { isObject, type JsonObject, parseJson } from '@threadkeep/util';
import type { Unread } from './unread.js';

/** A value of a file, and where it is, such as `line 5`. */
export interface Placed<Value = JsonObject> {
  value: Value;
  place: string;
}

export interface JsonFile extends GivenFile {
  /** Its lines, the items of its list, or its one value. The value of a line that is not JSON is undefined. */
  records: Placed<unknown>[];
  unread: Unread;
}

/** A built-in file format, which is given the file parsed, so that a large one is parsed once. */
export interface JsonFormat extends Omit<FileFormat, 'read'> {
  read(file: JsonFile): RecordedMessage[][] | undefined;
}

export function parseRecords(text: string): Placed<unknown>[] {
  const whole = parseJson(text);
  if (Array.isArray(whole)) return whole.map((value: unknown, index) => ({ value, place: `item ${index + 1}` }));
  if (whole !== undefined) return [{ value: whole, place: 'line 1' }];
  return text
    .split(/\r\n?|\n/)
    .flatMap((line, index) => (line.trim() ? { value: parseJson(line.trim()), place: `line ${index + 1}` } : []));
}

/** The records that are objects. The others are noted as damaged. */
export function intactRecords({ records, unread }: JsonFile): Placed[] {
  for (const { value, place } of records) if (!isObject(value)) unread.note('a damaged record', place);
  return records.filter((record): record is Placed => isObject(record.value));
}

/** As milliseconds this is in 1973, and as seconds in the year 5138, so a smaller number is seconds. */
const LEAST_MS = 1e11;

/** Milliseconds, from a date's text or from seconds or milliseconds. */
export function timeOf(given: unknown): number | undefined {
  if (typeof given === 'string') return Date.parse(given) || undefined;
  if (typeof given !== 'number') return undefined;
  return new Date(given < LEAST_MS ? given * 1000 : given).getTime() || undefined;
}

/** What a file says of a message, and the message's own format has no place for. */
export interface Origin {
  timestamp?: number;
  model?: string;
  provider?: string;
}

/** A message of an API's format. Formats pass on the fields that they do not know, so `origin` comes back with each reading. */
export type WithOrigin<Native = JsonObject> = Native & { origin?: Origin };

/** Reads messages by their format, without instructions. A message that names no time or model has the one before's. */
export function readWithOrigins<Native extends object>(
  format: MessageFormat<Native>,
  natives: readonly WithOrigin<Native>[],
): (Message & RecordedMessage)[] {
  let [timestamp, model, provider] = [0, '', ''];
  return format.read(natives).flatMap(({ native, message }) => {
    const origins = native.map((each: WithOrigin<Native>) => each.origin ?? {});
    timestamp = origins.find((origin) => origin.timestamp)?.timestamp ?? timestamp;
    model = origins.find((origin) => origin.model)?.model ?? model;
    provider = origins.find((origin) => origin.provider)?.provider ?? provider;
    if (!message) return [];
    return message.role === 'assistant' ? { ...message, timestamp, model, provider } : { ...message, timestamp };
  });
}
