import type { Host, PlacedEntry } from '@threadkeep/sdk';
import { pacer } from '@threadkeep/util';
import { type RecalledMessage, toIndexedMessage, toWholeMessage } from './messages.js';

/** A place in a transcript, at or before a message. It only saves time, and may be out of date. */
export interface Bookmark {
  transcriptId: string;
  position: number;
}

/** A message, between its neighbours. */
export interface Reading {
  before: RecalledMessage[];
  message: RecalledMessage;
  after: RecalledMessage[];
}

async function findIn(entries: AsyncIterable<PlacedEntry>, id: string, around: number): Promise<Reading | undefined> {
  const pace = pacer();
  const before: RecalledMessage[] = [];
  const after: RecalledMessage[] = [];
  let message: RecalledMessage | undefined;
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
  { key, id, around, bookmark }: { key: string; id: string; around: number; bookmark?: Bookmark },
): Promise<Reading | undefined> {
  const storage = host.use('storage');
  if (around === 0) {
    const entry = (await host.read(key)).branch.find((each) => each.id === id);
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
