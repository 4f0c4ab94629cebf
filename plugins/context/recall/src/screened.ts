// What the plugins' `prepareContext` taps remove from requests, or a caller from its history, must not come back through recall.
import type { Host, Route, ToolResultMessage } from '@threadkeep/sdk';
import {
  isScreening,
  parentOf,
  type Removals,
  removalsIn,
  type Screening,
  screenMessages,
  toolCalls,
  trimsIn,
} from '@threadkeep/transcript';
import { excerptFrom, type Hit } from './hits.js';
import { type MessageInContext, readMessage, type SourcedMessage, toRecalled, type Wanted } from './messages.js';
import { parseQuery } from './query.js';
import type { SearchResult } from './search.js';

/** A tap may judge a message by those before it, such as a result by its call. */
const LEAD_MESSAGES = 10;

/** What a caller's own loop has done to its history. Recall must not bring back what it took out. */
interface CallerEdits {
  /** The entries on other branches. */
  leftBehind: ReadonlySet<string>;
  /** The present content of each tool result that was changed, by its entry. */
  results: ReadonlyMap<string, ToolResultMessage['content']>;
}

/** @param callId The recall call that asks. Its branch counts, since another loop may have moved the session. */
export async function callerEdits(host: Host, { key, verbatim }: Route, callId: string): Promise<CallerEdits> {
  const results = new Map<string, ToolResultMessage['content']>();
  if (!verbatim) return { leftBehind: new Set(), results };
  const parents = new Map<string, string | null>();
  let lastId: string | null = null;
  let callerId: string | undefined;
  for await (const entry of host.use('storage').scan({ key })) {
    parents.set(entry.id, parentOf(entry));
    lastId = entry.id;
    if (entry.type === 'message' && toolCalls(entry.message).some(({ id }) => id === callId)) callerId = entry.id;
    for (const [id, { content }] of trimsIn(entry)) if (content) results.set(id, content);
  }
  for (let id = callerId ?? lastId; id !== null && parents.has(id); ) {
    const parentId = parents.get(id) ?? null;
    parents.delete(id);
    id = parentId;
  }
  return { leftBehind: new Set(parents.keys()), results };
}

type RecallScreening = Screening & Partial<Pick<CallerEdits, 'results'>>;

/** What recall may show of one chat. */
export interface ChatView {
  /** For a chat other than the caller's. */
  label?: string;
  screening: RecallScreening;
  shows(entryId: string): boolean;
}

const mayChange = (host: Host, { results }: RecallScreening): boolean => Boolean(results?.size) || isScreening(host);

/** All that the taps are on record as having removed, in any of the key's transcripts. */
async function readRemovals(host: Host, key: string): Promise<Removals> {
  const storage = host.use('storage');
  const removals: Removals = new Map();
  for (const { transcriptId } of (await storage.transcripts(key)).toReversed())
    for await (const entry of storage.scan({ key, transcriptId }))
      for (const removal of removalsIn(entry)) removals.set(...removal);
  return removals;
}

/** One search or one run of embedding screens many messages with the same `Screening`. */
const removalsFor = new WeakMap<Screening, Promise<Removals>>();

/** Each message as the taps leave it, and undefined for one that they remove. */
export async function screenRecalled(
  host: Host,
  screening: RecallScreening,
  messages: readonly SourcedMessage[],
): Promise<(SourcedMessage | undefined)[]> {
  const edited = messages.map(({ entryId, source }) => {
    const content = screening.results?.get(entryId);
    return content && source.role === 'toolResult' ? { ...source, content } : source;
  });
  if (isScreening(host) && !screening.removals && !removalsFor.has(screening))
    removalsFor.set(screening, readRemovals(host, screening.session.key));
  const shown = await screenMessages(
    host,
    { ...screening, removals: screening.removals ?? (await removalsFor.get(screening)) },
    edited,
  );
  return messages.map((message, index) => {
    const source = shown[index];
    if (source === message.source) return message;
    return source && toRecalled({ id: message.entryId, timestamp: new Date(message.timestamp).toISOString() }, source);
  });
}

/** `readMessage`, for a model. */
export async function readScreened(
  host: Host,
  screening: RecallScreening,
  wanted: Wanted,
): Promise<MessageInContext | undefined> {
  const { session } = screening;
  const { around } = wanted;
  if (!mayChange(host, screening)) return readMessage(host, session, wanted);
  const reading = await readMessage(host, session, { ...wanted, around: around + LEAD_MESSAGES });
  if (!reading) return undefined;
  const at = reading.before.length;
  const shown = await screenRecalled(host, screening, [
    ...reading.before,
    reading.message,
    ...reading.after.slice(0, around),
  ]);
  const part = (start: number, end?: number): SourcedMessage[] =>
    shown.slice(start, end).filter((each) => each !== undefined);
  const message = shown[at];
  return message && { before: part(Math.max(0, at - around), at), message, after: part(at + 1) };
}

/** A search's hits, for a model. */
export async function screenHits(
  host: Host,
  screening: RecallScreening,
  text: string,
  { hits, bookmarks }: Pick<SearchResult, 'hits' | 'bookmarks'>,
): Promise<Hit[]> {
  if (!mayChange(host, screening)) return hits;
  const query = await parseQuery(text);
  const screened: Hit[] = [];
  for (const [place, hit] of hits.entries()) {
    const reading = await readScreened(host, screening, { id: hit.entryId, around: 0, bookmark: bookmarks[place] });
    if (!reading) continue;
    const { message } = reading;
    const isIntact = message.text.startsWith(hit.text, hit.offset) && message.sender === hit.sender;
    const shown = isIntact ? { ...hit, length: message.text.length } : excerptFrom(hit, message, query);
    if (shown) screened.push(shown);
  }
  return screened;
}
