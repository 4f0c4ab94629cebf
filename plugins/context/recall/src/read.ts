import type { Host, PlacedEntry, Snapshot } from '@threadkeep/sdk';
import { pacer } from '@threadkeep/util';
import { type SourcedMessage, toIndexedMessage, toWholeMessage } from './messages.js';

/** A place in a transcript, at or before a message. It only saves time, and may be out of date. */
export interface Bookmark {
  transcriptId: string;
  position: number;
}

/** The entry to read, and how many messages on each side of it. */
export interface Wanted {
  id: string;
  around: number;
  bookmark?: Bookmark;
}

/** A message, between its neighbours. */
export interface Reading {
  before: SourcedMessage[];
  message: SourcedMessage;
  after: SourcedMessage[];
}

async function findIn(entries: AsyncIterable<PlacedEntry>, id: string, around: number): Promise<Reading | undefined> {
  const pace = pacer();
  const before: SourcedMessage[] = [];
  const after: SourcedMessage[] = [];
  let message: SourcedMessage | undefined;
  for await (const { entry } of entries) {
    const neighbour = around > 0 ? toIndexedMessage(entry) : undefined;
    if (!message && entry.id === id) message = toWholeMessage(entry);
    else if (neighbour) (message ? after : before).push(neighbour);
    if (before.length > around) before.shift();
    if (message && after.length === around) break;
    await pace();
  }
  return message && { before, message, after };
}

/** Reads any message of a key's history, with no help from the index. It looks first where that costs least. */
export async function readMessage(
  host: Host,
  { key, branch }: Snapshot,
  { id, around, bookmark }: Wanted,
): Promise<Reading | undefined> {
  const storage = host.use('storage');
  if (around === 0) {
    const entry = branch.find((each) => each.id === id);
    const message = entry && toWholeMessage(entry);
    if (message) return { before: [], message, after: [] };
  }
  const transcriptIds = (await storage.transcripts(key)).map(({ transcriptId }) => transcriptId);
  const starts = transcriptIds.map((transcriptId) => ({ transcriptId, position: 0 }));
  if (bookmark && transcriptIds.includes(bookmark.transcriptId)) starts.unshift(bookmark);
  for (const { transcriptId, position } of starts) {
    const reading = await findIn(storage.scanFrom({ key, transcriptId }, position), id, around);
    if (reading && (position === 0 || reading.before.length === around)) return reading;
  }
  return undefined;
}
