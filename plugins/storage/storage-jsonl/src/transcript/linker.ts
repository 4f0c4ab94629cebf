import { CUSTOM_ENTRIES, type Entry } from '@threadkeep/sdk';
import { IdPlaces } from '@threadkeep/storage-kit';
import { isObject, type JsonObject } from '@threadkeep/util';
import { idOf } from './records.js';

const EPOCH = new Date(0).toISOString();

/** Turns records of any version, in file order, into version 3 entries whose parents all come before them. */
export class Linker {
  /** Version 1 points at entries by their place among the lines that parse. */
  readonly idsByIndex: (string | undefined)[] = [];
  readonly #places = new IdPlaces();
  #count = 0;
  #last: Entry | undefined;
  /** The end of the active branch. An entry that OpenClaw appends to the side does not move it. */
  #leaf: string | null = null;
  /** What OpenClaw names as the parent of the next entry, also when that belongs after the leaf. */
  #cursor: unknown = null;
  /** The place of the last reset that no entry may branch off before. */
  #fence = -1;
  /** Set after a lost line: the id of that line's parent. */
  #beforeGap: string | null | undefined;

  /** @param areResetsFinal As they are to OpenClaw. Our own rewinds may go back into the tail that a reset kept. */
  constructor(private readonly areResetsFinal: boolean) {}

  skip(text = ''): void {
    const named = /"parentId":\s*"([\w-]+)"/.exec(text)?.[1];
    if (named && this.#places.get(named) !== undefined) this.#beforeGap = named;
    else if (this.#beforeGap === undefined) this.#beforeGap = this.#leaf;
  }

  /** The record's entry, after a stand-in for its parent if that was on a lost line. */
  link(record: JsonObject, position: number, report: (problem: string) => void): Entry[] {
    const id = idOf(record, position);
    const timestamp = typeof record.timestamp === 'string' ? record.timestamp : EPOCH;
    const { type, appendMode, appendParentId = id, ...body } = this.#upgrade(record, id);
    const isLeafMove = type === 'leaf';
    const isAside = appendMode === 'side' && !isLeafMove;
    const entries: Entry[] = [];

    let parentId = record.parentId === null || typeof record.parentId === 'string' ? record.parentId : this.#leaf;
    const parentPlace = parentId === null ? -1 : this.#places.get(parentId);
    if (parentId !== null && parentPlace === undefined) {
      report(`bridged the gap left by the missing parent ${JSON.stringify(parentId)}`);
      if (this.#beforeGap === undefined || parentId === id) parentId = this.#leaf;
      else {
        // It keeps the lost id, which a compaction may name as its first kept entry.
        const link = { id: parentId, parentId: this.#beforeGap, timestamp };
        entries.push({ type: 'custom', ...link, customType: CUSTOM_ENTRIES.unreadable });
      }
    } else if ((parentPlace ?? -1) < this.#fence || (!isAside && !isLeafMove && parentId === this.#cursor)) {
      parentId = this.#leaf;
    }

    const link = { id, parentId, timestamp, ...(isLeafMove && { targetId: parentId }) };
    entries.push(Object.assign({ type, id, parentId, timestamp, ...body }, link) as Entry);
    for (const entry of entries) this.#places.set(entry.id, this.#count++);
    if (type === 'reset' && this.areResetsFinal) this.#fence = this.#count - 1;
    if (!isAside) this.#leaf = id;
    this.#cursor = appendParentId;
    this.#last = entries.at(-1);
    this.#beforeGap = undefined;
    return entries;
  }

  /** Readers take the last entry for the leaf, so one that went to the side is followed by a move back. */
  end(): Entry[] {
    const [last, leaf] = [this.#last, this.#leaf];
    if (!last || last.id === leaf) return [];
    return [{ type: 'leaf', id: `${last.id}-leaf`, parentId: leaf, timestamp: last.timestamp, targetId: leaf }];
  }

  #upgrade(record: JsonObject, id: string): JsonObject {
    const { firstKeptEntryIndex, ...rest } = record;
    if (record.type === 'compaction' && typeof firstKeptEntryIndex === 'number') {
      return { firstKeptEntryId: this.idsByIndex[firstKeptEntryIndex] ?? id, ...rest };
    }
    const { message } = record;
    const isOldCustom = isObject(message) && message.role === 'hookMessage';
    return isOldCustom ? { ...record, message: { ...message, role: 'custom' } } : record;
  }
}
