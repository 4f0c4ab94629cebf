// Follows a message through the taps that change it, so that what they left alone can go out as it came.
import { isDeepStrictEqual } from 'node:util';
import type { Message } from '@threadkeep/sdk';

const sources = new WeakMap<Message, Message>();

/** The stored message that a tap has made this one from, or else the message itself. */
export const sourceOf = (message: Message): Message => sources.get(message) ?? message;

/** Records that a tap has made `changed` from `given`. */
export function noteChanged(changed: Message, given: Message): void {
  sources.set(changed, sourceOf(given));
}

/** How one format's parts and a message's blocks correspond. */
export interface PartFormat<Part, Block> {
  /** Undefined for a part that has no block. It stays. */
  read(this: void, part: Part): Block | undefined;
  /** @param replaced The part that had the block before it was changed, whose options may stay. */
  write(this: void, block: Block, replaced?: Part): Part[];
}

/** The parts for `blocks`. Each block that is still as one of `parts` reads is that very part, with its file or signature. */
export function mergeParts<Part, Block extends { type: string }>(
  parts: readonly Part[],
  blocks: readonly Block[],
  { read, write }: PartFormat<Part, Block>,
): Part[] {
  const readings = parts.map((part) => read(part));
  const taken = new Set<number>();
  const take = (matches: (reading: Block) => boolean): number => {
    const index = readings.findIndex((reading, at) => reading !== undefined && !taken.has(at) && matches(reading));
    taken.add(index);
    return index;
  };
  const unchanged = blocks.map((block) => take((reading) => isDeepStrictEqual(reading, block)));
  const merged = blocks.flatMap((block, index) => {
    const kept = parts[unchanged[index] ?? -1];
    return kept === undefined ? write(block, parts[take(({ type }) => type === block.type)]) : [kept];
  });
  return [...parts.filter((_, index) => readings[index] === undefined), ...merged];
}
