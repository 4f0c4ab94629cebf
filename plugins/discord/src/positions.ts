import { z } from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';
import { compareIds, isAfter, isSnowflake, lastIdBefore, latestId, timeOf } from './snowflake.js';

/** The document is rewritten whole, so it must stay small. */
const LIMITS = { chats: 500, positions: 2000 };

const id = z.string().refine(isSnowflake);

const chatSchema = z.object({ channelId: id, userId: id.optional(), sessionKey: z.string() });
const positionSchema = z.object({ after: id, chat: chatSchema.optional() });
const sessionSchema = z.object({ id: z.string(), url: z.string(), sequence: z.int(), holder: z.string() });

export const progressSchema = z.object({
  /** No message up to this id is fetched, in any chat. It starts at the bot's first start. */
  floor: id,
  /** The last message that was dealt with in each chat, by the hash of the chat's id. */
  positions: z.record(z.string(), positionSchema),
  /** Every event of this gateway session up to `sequence` was dealt with. */
  session: sessionSchema.optional(),
});

/** A chat that has a session. Discord lists no direct chats or archived threads, so the bot must remember them. */
export type Chat = z.output<typeof chatSchema>;
export type Position = z.output<typeof positionSchema>;
export type StoredSession = z.output<typeof sessionSchema>;
/** How far one bot has read. */
export type Progress = z.output<typeof progressSchema>;

export const positionKey = (channelId: string): string => hashOf(channelId);

export function laterPosition(earlier: Position | undefined, { after, chat }: Position): Position {
  return { after: latestId(after, earlier?.after), chat: chat ?? earlier?.chat };
}

/** Nothing moves back, since another gateway may have written in between. */
export function merged(earlier: Progress | undefined, later: Progress): Progress {
  const positions = { ...earlier?.positions };
  for (const [key, position] of Object.entries(later.positions))
    positions[key] = laterPosition(positions[key], position);
  return { floor: latestId(later.floor, earlier?.floor), positions, session: later.session ?? earlier?.session };
}

/** A position is dropped only once the floor covers it. Otherwise its messages would be fetched and answered again. */
export function bounded(progress: Progress): Progress {
  const newestFirst = Object.entries(progress.positions).sort(([, a], [, b]) => compareIds(b.after, a.after));
  const floor = latestId(progress.floor, newestFirst[LIMITS.positions]?.[1].after);
  const positions: Progress['positions'] = {};
  let chats = 0;
  for (const [key, { after, chat }] of newestFirst) {
    if (chat && chats++ < LIMITS.chats) positions[key] = { after, chat };
    else if (isAfter(after, floor)) positions[key] = { after };
  }
  return { ...progress, floor, positions };
}

/** Of a session's chats it leaves a hash and a time, until the floor passes them, so that they are not fetched again. */
export function without(sessionKey: string, progress: Progress): Progress {
  const positions = { ...progress.positions };
  for (const [key, { after, chat }] of Object.entries(positions))
    if (chat?.sessionKey === sessionKey) positions[key] = { after: lastIdBefore(timeOf(after) + 1) };
  return bounded({ ...progress, positions });
}
