// How far a bot has read, for a channel that catches up from its platform's history.
import { z } from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';

/** The document is rewritten whole, so it must stay small. */
const LIMITS = { chats: 500, positions: 2000 };

/** A whole number that grows with time, such as a message's id. It is a string, since a double would round it. */
const id = z.string().regex(/^\d{1,20}$/);

const chatSchema = z.object({ channelId: z.string(), userId: z.string().optional(), sessionKey: z.string() });

export const progressSchema = z.object({
  floor: id,
  positions: z.record(z.string(), z.object({ after: id, chat: chatSchema.optional() })),
  session: z.object({ id: z.string(), url: z.string(), sequence: z.int(), holder: z.string() }).optional(),
});

/** How a platform's ids, which are whole numbers, go with time. Times are in epoch milliseconds. */
export interface MessageIds {
  timeOf(this: void, id: string): number;
  /** The highest id of a millisecond. */
  lastAt(this: void, ms: number): string;
}

/** A chat that has a session. Platforms do not list every direct chat and thread, so the bot must remember them. */
export interface KnownChat {
  channelId: string;
  /** Set for a direct chat. */
  userId?: string;
  sessionKey: string;
}

/** The last message that was dealt with in one chat. */
export interface ChatPosition {
  after: string;
  chat?: KnownChat;
}

/** How far one bot has read. Ids are whole numbers that grow with time. */
export interface ReadProgress {
  /** No message up to this id is fetched, in any chat. It starts at the bot's first start. */
  floor: string;
  /** By the hash of the chat's id. The time of a session's erasure is here too, by the hash of its key. */
  positions: Record<string, ChatPosition>;
  /** A connection that the platform can resume. Every event of it up to `sequence` was dealt with. */
  session?: { id: string; url: string; sequence: number; holder: string };
}

const compareIds = (first: string, second: string): number => Number(BigInt(first) - BigInt(second));

export const latestId = (first: string, second = '0'): string => (compareIds(second, first) > 0 ? second : first);

export const positionKey = (channelId: string): string => hashOf(channelId);

const ERASURE = 'erased:';

export const erasureKey = (sessionKey: string): string => ERASURE + hashOf(sessionKey);

/** The keys of the erasures that came after a message. */
export const erasuresAfter = (messageId: string, { positions }: ReadProgress): string[] =>
  Object.entries(positions).flatMap(([key, { after }]) =>
    key.startsWith(ERASURE) && compareIds(after, messageId) >= 0 ? key : [],
  );

export function laterPosition(earlier: ChatPosition | undefined, { after, chat }: ChatPosition): ChatPosition {
  return { after: latestId(after, earlier?.after), chat: chat ?? earlier?.chat };
}

/** Nothing moves back, since another gateway may have written in between. */
export function merged(earlier: ReadProgress | undefined, later: ReadProgress): ReadProgress {
  const positions = { ...earlier?.positions };
  for (const [key, position] of Object.entries(later.positions))
    positions[key] = laterPosition(positions[key], position);
  return { floor: latestId(later.floor, earlier?.floor), positions, session: later.session ?? earlier?.session };
}

/** A position is dropped only once the floor covers it. Otherwise its messages would be fetched and answered again. */
export function bounded(progress: ReadProgress): ReadProgress {
  const newestFirst = Object.entries(progress.positions).sort(([, a], [, b]) => compareIds(b.after, a.after));
  const floor = latestId(progress.floor, newestFirst[LIMITS.positions]?.[1].after);
  const positions: ReadProgress['positions'] = {};
  let chats = 0;
  for (const [key, { after, chat }] of newestFirst) {
    if (chat && chats++ < LIMITS.chats) positions[key] = { after, chat };
    else if (compareIds(after, floor) > 0) positions[key] = { after };
  }
  return { ...progress, floor, positions };
}

/** Of a session's chats it leaves a hash and a time, until the floor passes them, so that they are not fetched again. */
export function without(sessionKey: string, progress: ReadProgress, ids: MessageIds): ReadProgress {
  const positions = { ...progress.positions };
  for (const [key, { after, chat }] of Object.entries(positions))
    if (chat?.sessionKey === sessionKey) positions[key] = { after: ids.lastAt(ids.timeOf(after)) };
  return bounded({ ...progress, positions });
}
