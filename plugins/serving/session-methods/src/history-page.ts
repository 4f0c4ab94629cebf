// `chat.history` as protocol 4 has it: messages with ids, in pages.
import { runIdOf, visibleEntries, type VisibleEntry, withEntryId } from '@threadkeep/conventions';
import { agentIdOf, type Host, type Message, type SessionRow, z } from '@threadkeep/sdk';
import { history } from '@threadkeep/transcript';
import { invalidRequest } from '@threadkeep/util';
import { type Conversation, findConversation, readConversation, shortened } from './conversation.js';
import { defaultsOf, summarizeFor } from './summary.js';

/** This many messages are read for any page, so that a conversation of usual length is counted. */
const LEAST_READ = 500;
/** Well below what a client takes in one frame. */
const PAGE_BYTES = 8_000_000;
const PENDING_SHOWN = 20;

export const pagingSchema = z
  .object({
    offset: z.int().nonnegative(),
    messageId: z.string(),
    sessionId: z.string(),
    cursor: z.string(),
    maxBytes: z.int().min(1024),
  })
  .partial();

type Paging = z.output<typeof pagingSchema> & { limit: number; maxChars: number };
type Request = Paging & Conversation;

/** The end of a conversation. */
interface Tail {
  entries: VisibleEntry[];
  /** It goes back to the first message. */
  isWhole: boolean;
}

/** Reads further and further back, until there is enough or no more. */
async function readUntil(host: Host, request: Request, isEnough: (entries: VisibleEntry[]) => boolean): Promise<Tail> {
  for (let count = LEAST_READ; ; count *= 4) {
    const branch = await readConversation(host.use('storage'), request.key, count, request.transcriptId);
    const tail = { entries: visibleEntries(branch), isWhole: history(branch).length < count };
    if (tail.isWhole || isEnough(tail.entries)) return tail;
  }
}

/** The messages from `start` to before `end`, less the oldest that are over the budget. One is always given, so that paging moves on. */
function fitting(
  { entries, isWhole }: Tail,
  start: number,
  end: number,
  { maxChars, maxBytes = PAGE_BYTES }: Request,
): object[] {
  const messages: object[] = [];
  let bytes = 2;
  for (const [index, { id, message }] of [...entries.slice(start, end).entries()].reverse()) {
    const shown = withEntryId(shortened(message, maxChars), id, isWhole ? start + index + 1 : undefined);
    bytes += Buffer.byteLength(JSON.stringify(shown)) + 1;
    if (bytes > Math.min(maxBytes, PAGE_BYTES) && messages.length > 0) break;
    messages.push(shown);
  }
  return messages.reverse();
}

/** The clients' messages that are accepted, and not yet in the history. */
async function pendingInputs(host: Host, key: string, { entries }: Tail, maxChars: number): Promise<object> {
  const stored = new Set(entries.map(({ message }) => message.role === 'user' && message.idempotencyKey));
  const waiting = ((await host.find('inbox')?.waiting(key)) ?? []).filter(
    ({ id, system }) => !system && !stored.has(id),
  );
  const items = waiting.slice(0, PENDING_SHOWN).map(({ id, text, acceptedAt = 0 }) => {
    const message: Message = { role: 'user', content: [{ type: 'text', text }], timestamp: acceptedAt };
    return { id, runId: runIdOf(id), message: shortened(message, maxChars), acceptedAt, state: 'queued' };
  });
  return { items, total: waiting.length };
}

/** Names the conversation and its last message. */
const cursorAt = (row: SessionRow | undefined, entry: VisibleEntry | undefined): string =>
  `${row?.sessionId ?? ''}/${entry?.id ?? ''}`;

async function currentState(host: Host, { key, row, maxChars }: Request, tail: Tail): Promise<object> {
  const last = tail.entries.at(-1);
  const summary = row ? await summarizeFor(host, { key, row }, 4) : { key };
  return {
    pendingInputs: await pendingInputs(host, key, tail, maxChars),
    deltaCursor: cursorAt(row, last),
    sessionInfo: { ...summary, activeLeafEntryId: last?.id ?? null },
  };
}

/** All that followed the cursor, or `reset` if the client must read the history anew. */
async function catchUp(host: Host, request: Request): Promise<object> {
  const { key, row } = request;
  const tail = await readUntil(host, request, () => true);
  const { entries } = tail;
  const start = entries.findIndex((entry) => cursorAt(row, entry) === request.cursor) + 1;
  const isKnown = start > 0 || (tail.isWhole && request.cursor === cursorAt(row, undefined));
  if (!isKnown || entries.length - start > request.limit) return { kind: 'reset' };
  const shown = fitting(tail, start, entries.length, request);
  if (shown.length < entries.length - start) return { kind: 'reset' };
  const messages = shown.map((message, index) => ({
    sessionKey: key,
    agentId: agentIdOf(key),
    message,
    messageId: entries[start + index]?.id,
  }));
  return { kind: 'delta', messages, ...(await currentState(host, request, tail)) };
}

/** The page that has the message in its middle. */
async function pageAround(host: Host, request: Request): Promise<object[]> {
  const before = Math.floor((request.limit - 1) / 2);
  const indexIn = (entries: VisibleEntry[]): number => entries.findIndex(({ id }) => id === request.messageId);
  const tail = await readUntil(host, request, (entries) => indexIn(entries) >= before);
  const index = indexIn(tail.entries);
  if (index < 0)
    throw invalidRequest(`messageId names no message of this conversation of ${request.key}. Give its sessionId too.`);
  const start = Math.max(0, index - before);
  const end = Math.min(start + request.limit, tail.entries.length);
  const page = fitting(tail, start, end, request);
  // Where the budget would drop the message itself, the page ends with it.
  return page.length >= end - index ? page : fitting(tail, start, index + 1, request);
}

export async function historyPage(host: Host, key: string, paging: Paging): Promise<object> {
  const { cursor, messageId, offset = 0, limit } = paging;
  if ([cursor, messageId, paging.offset].filter((each) => each !== undefined).length > 1)
    throw invalidRequest('Give only one of cursor, messageId and offset.');
  const request = { ...paging, ...(await findConversation(host.use('storage'), key, paging.sessionId)) };
  const { row, transcriptId } = request;
  if (cursor !== undefined) return transcriptId ? { kind: 'reset' } : catchUp(host, request);

  const session = {
    sessionKey: key,
    sessionId: request.sessionId ?? row?.sessionId,
    thinkingLevel: row?.thinkingLevel,
    verboseLevel: row?.verboseLevel,
    defaults: await defaultsOf(host, agentIdOf(key)),
  };
  if (messageId !== undefined) return { ...session, messages: await pageAround(host, request) };

  const tail = await readUntil(host, request, (entries) => entries.length > offset + limit);
  const end = Math.max(0, tail.entries.length - offset);
  const messages = fitting(tail, Math.max(0, end - limit), end, request);
  const hasMore = end > messages.length;
  return {
    ...session,
    messages,
    offset: request.offset,
    hasMore,
    nextOffset: hasMore ? offset + messages.length : undefined,
    totalMessages: tail.isWhole ? tail.entries.length : undefined,
    ...(!transcriptId && (await currentState(host, request, tail))),
  };
}
