import { isDeepStrictEqual } from 'node:util';
import type { AssistantMessage } from '@threadkeep/sdk';
import { noUsage } from '@threadkeep/transcript';
import { fieldsOf, type JsonObject, parseJson } from '@threadkeep/util';
import { JsonScan, MAX_DEPTH } from './wire/json-scan.js';

interface Block {
  type: string;
  text?: string;
}

/** How one format's parts and a message's blocks correspond. */
export interface PartFormat<Part, Read> {
  /** Undefined for a part that has no block. It stays. */
  read(this: void, part: Part): Read | undefined;
  /** @param replaced The part that had the block before it was changed, whose options may stay. */
  write(this: void, block: Read, replaced?: Part): Part[];
  /** A file's part without the name that the caller gave it. */
  withoutName?(this: void, part: Part): Part;
}

const kindOf = ({ type, text }: Block): string => (text?.startsWith('[File: ') ? 'file' : type);
const isSame = (one: Block, other: Block): boolean =>
  one.type === 'text' && other.type === 'text' ? one.text === other.text : isDeepStrictEqual(one, other);
const holdsData = (block: Block | undefined): boolean => Reflect.get(block ?? {}, 'file')?.bytes !== undefined;

/** The parts for `blocks`. Each block that is still as one of `parts` reads is that very part, with its file or signature. */
export function mergeParts<Part, Read extends Block>(
  parts: readonly Part[],
  blocks: readonly Read[],
  { read, write, withoutName }: PartFormat<Part, Read>,
): Part[] {
  const readings = parts.map((part) => read(part));
  const taken = new Set<number>();
  const take = (matches: (reading: Read) => boolean): number => {
    const index = readings.findIndex((reading, at) => reading !== undefined && !taken.has(at) && matches(reading));
    taken.add(index);
    return index;
  };
  const unchanged = blocks.map((block) => parts[take((reading) => isSame(reading, block))]);
  const merged = blocks.flatMap((block, index) => {
    const kept = unchanged[index];
    if (kept !== undefined) return [kept];
    const at = take((reading) => kindOf(reading) === kindOf(block));
    const replaced = parts[at];
    // The tap has changed the file's name. A link may hold what it removed, but data that it never saw stays.
    return replaced && withoutName && holdsData(readings[at]) ? [withoutName(replaced)] : write(block, replaced);
  });
  return [...parts.filter((_, index) => readings[index] === undefined), ...merged];
}

/** Shared, since each call reads the whole history. */
const NO_USAGE = noUsage();

/** A response in a caller's history, which tells neither its model nor its usage. */
export function readResponse(api: string, content: AssistantMessage['content']): AssistantMessage {
  const stopReason = content.some(({ type }) => type === 'toolCall') ? 'toolUse' : 'stop';
  return { role: 'assistant', content, api, provider: '', model: '', usage: NO_USAGE, stopReason, timestamp: 0 };
}

/** A call's arguments, from JSON text or a value. Text that is no JSON is kept as `input`. */
export function argumentsOf(given: unknown): JsonObject {
  if (typeof given !== 'string') return fieldsOf(given);
  const isExcessive = given.length > MAX_DEPTH && new JsonScan().add(Buffer.from(given)).excess;
  const parsed = isExcessive ? undefined : parseJson(given || '{}');
  return parsed === undefined ? { input: given } : fieldsOf(parsed);
}
