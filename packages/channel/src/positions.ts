// How far a bot has read, for a channel that catches up from its platform's history.
import { isRetryable, messageOf, type Origin, type PluginApi, ThreadkeepError, z } from '@threadkeep/sdk';
import { compareIds, hashOf, Lanes, mapValues } from '@threadkeep/util';

/** The document is rewritten whole, so it must stay small. */
const LIMITS = { chats: 500, positions: 2000 };
/** An older question is stale. It is also well within the time for which PostgreSQL remembers a message's id. */
const LOOK_BACK_MS = 3 * 24 * 60 * 60_000;

/** A whole number that grows with time, such as a message's id. It is a string, since a double would round it. */
const id = z.string().regex(/^\d{1,20}$/);

const chatSchema = z.object({ channelId: z.string(), userId: z.string().optional(), sessionKey: z.string() });

const progressSchema = z.object({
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

const latestId = (first: string, second = '0'): string => (compareIds(second, first) > 0 ? second : first);

export const positionKey = (channelId: string): string => hashOf(channelId);

const ERASURE = 'erased:';

const erasureKey = (sessionKey: string): string => ERASURE + hashOf(sessionKey);

/** The keys of the erasures that came after a message. */
const erasuresAfter = (messageId: string, { positions }: ReadProgress): string[] =>
  Object.entries(positions).flatMap(([key, { after }]) =>
    key.startsWith(ERASURE) && compareIds(after, messageId) >= 0 ? key : [],
  );

function laterPosition(earlier: ChatPosition | undefined, { after, chat }: ChatPosition): ChatPosition {
  return { after: latestId(after, earlier?.after), chat: chat ?? earlier?.chat };
}

/** Nothing moves back, since another gateway may have written in between. */
function merged(earlier: ReadProgress | undefined, later: ReadProgress): ReadProgress {
  const positions = { ...earlier?.positions };
  for (const [key, position] of Object.entries(later.positions))
    positions[key] = laterPosition(positions[key], position);
  return { floor: latestId(later.floor, earlier?.floor), positions, session: later.session ?? earlier?.session };
}

/** A position is dropped only once the floor covers it. Otherwise its messages would be fetched and answered again. */
function bounded(progress: ReadProgress): ReadProgress {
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
function without(sessionKey: string, progress: ReadProgress, ids: MessageIds): ReadProgress {
  const positions = { ...progress.positions };
  for (const [key, { after, chat }] of Object.entries(positions))
    if (chat?.sessionKey === sessionKey) positions[key] = { after: ids.lastAt(ids.timeOf(after)) };
  return bounded({ ...progress, positions });
}

/** The least time between two writes. The floor and the sequence only save reading, so they wait longer. */
const WRITE_GAP_MS = { soon: 1000, later: 30_000 };

/** By the bot's user id, which outlasts a new token or a renamed account. */
const documentSchema = z.record(z.string(), progressSchema).default({});
type Bots = Record<string, ReadProgress>;

function botsIn(document: unknown, name: string): Bots {
  const { data } = documentSchema.safeParse(document);
  if (data) return data;
  throw new ThreadkeepError('DOCUMENT_DAMAGED', `The record ${name} is damaged. Repair it or move it away.`);
}

function mergedBots(earlier: Bots, later: Bots): Bots {
  const all = { ...earlier };
  for (const [botId, progress] of Object.entries(later)) all[botId] = merged(all[botId], progress);
  return all;
}

/** Keeps every bot's progress in one document. It writes only changes, so it never brings back what was erased. */
export class PositionStore {
  readonly #writes = new Lanes();
  /** The document as last written, with the changes since. */
  #current: Bots = {};
  #unwritten: Bots = {};
  #writtenAt = -Infinity;
  #next?: { at: number; timer: NodeJS.Timeout };

  readonly #document: string;

  /** Make it in the plugin's `setup`, whatever the config: positions stay when a channel is turned off, and must still be erased. */
  constructor(
    private readonly api: PluginApi,
    private readonly channel: string,
    private readonly ids: MessageIds,
  ) {
    this.#document = `${channel}/positions`;
    api.on('eraseSession', ({ route }) => this.#erase(route.key, ids.lastAt(Date.now() - 1)));
    api.on('exportSession', async ({ route, add }) => {
      const chats = await this.#chatsOf(route.key);
      if (chats.length > 0) add(channel, chats);
    });
    api.on('event', async (event) => {
      // This gateway may have had a position of that session still to write.
      if (event.type === 'relayed' && event.what === 'erased') await this.#erase(event.sessionKey);
    });
  }

  /** Reads a bot's progress. On its first start, that begins at `firstFloor`. */
  async open(botId: string, firstFloor: string): Promise<ReadProgress> {
    await this.#write((bots) => ({ [botId]: { floor: firstFloor, positions: {} }, ...bots }));
    return structuredClone(this.progressOf(botId));
  }

  progressOf(botId: string): ReadProgress {
    return (this.#current[botId] ??= { floor: '0', positions: {} });
  }

  /** The id after which a chat's messages may have been missed, and are still worth an answer at the time `now`. */
  readUpTo(botId: string, channelId: string, now = Date.now()): string {
    const { floor, positions } = this.progressOf(botId);
    const stale = this.ids.lastAt(now - LOOK_BACK_MS - 1);
    return latestId(latestId(floor, stale), positions[positionKey(channelId)]?.after);
  }

  /** The chats that have a session, the most recently active first. */
  knownChats(botId: string): KnownChat[] {
    return Object.values(this.progressOf(botId).positions)
      .sort((first, second) => compareIds(second.after, first.after))
      .flatMap(({ chat }) => chat ?? []);
  }

  /** Whether the session that a message would go to, or the one that it would fork from, was erased after `sentAt`. */
  async wasErased(from: Origin, sentAt: number): Promise<boolean> {
    const erasures = Object.values(this.#current).flatMap((bot) => erasuresAfter(this.ids.lastAt(sentAt), bot));
    if (erasures.length === 0) return false;
    // The inbox deals with a message that has no route.
    const route = await this.api.route({ text: '', from }).catch((error: unknown) => {
      if (isRetryable(error)) throw error;
    });
    return [route?.key, route?.parentKey].some((key) => key !== undefined && erasures.includes(erasureKey(key)));
  }

  /** Notes that a message was dealt with. With `chat`, it was stored. */
  advance(botId: string, channelId: string, position: ChatPosition): void {
    const key = positionKey(channelId);
    this.#change(botId, WRITE_GAP_MS.soon, ({ positions }) => {
      positions[key] = laterPosition(positions[key], position);
    });
  }

  /** Notes that all was dealt with up to an event of the session, and up to `floor`. */
  checkpoint(botId: string, session: ReadProgress['session'], floor: string | undefined): void {
    const isNew = session && session.id !== this.progressOf(botId).session?.id;
    this.#change(botId, WRITE_GAP_MS[isNew ? 'soon' : 'later'], (progress) => {
      progress.session = session ?? progress.session;
      progress.floor = latestId(progress.floor, floor);
    });
  }

  /** After a failure the changes wait for the next write. Until then the inbox recognises a message that comes again. */
  async flush(): Promise<void> {
    clearTimeout(this.#next?.timer);
    this.#next = undefined;
    await this.#write().catch((error: unknown) =>
      this.api.log.warn(`The record ${this.#document} was not saved. ${messageOf(error)}`),
    );
  }

  /** What is kept of a session's chats. It waits for a write under way, whose changes it would otherwise miss. */
  #chatsOf(sessionKey: string): Promise<object[]> {
    return this.#writes.run(this.#document, async () => {
      const stored = botsIn(await this.api.find('records')?.readDocument(this.#document), this.#document);
      return Object.entries(mergedBots(stored, this.#unwritten)).flatMap(([botId, { positions }]) =>
        Object.values(positions).flatMap(({ after, chat }) =>
          chat?.sessionKey === sessionKey
            ? { botId, channelId: chat.channelId, userId: chat.userId, lastMessageId: after }
            : [],
        ),
      );
    });
  }

  /** @param upTo The last id before the erasure. It is noted by session, since not all of its chats need be known yet. */
  async #erase(sessionKey: string, upTo?: string): Promise<void> {
    const hasBots = Object.keys((await this.api.find('records')?.readDocument(this.#document)) ?? {}).length > 0;
    const isOfChannel = hasBots && sessionKey.includes(`:${this.channel}:`);
    if (!isOfChannel && (await this.#chatsOf(sessionKey)).length === 0) return;
    const erasure: ReadProgress = { floor: '0', positions: upTo ? { [erasureKey(sessionKey)]: { after: upTo } } : {} };
    await this.#write((bots) =>
      mapValues(bots, (progress) => without(sessionKey, merged(progress, erasure), this.ids)),
    );
  }

  #change(botId: string, gapMs: number, change: (progress: ReadProgress) => void): void {
    change(this.progressOf(botId));
    change((this.#unwritten[botId] ??= { floor: '0', positions: {} }));
    const at = this.#writtenAt + gapMs;
    if (this.#next && this.#next.at <= at) return;
    clearTimeout(this.#next?.timer);
    this.#next = { at, timer: setTimeout(() => void this.flush(), Math.max(0, at - performance.now())).unref() };
  }

  #write(change?: (bots: Bots) => Bots): Promise<void> {
    this.#writtenAt = performance.now();
    return this.#writes.run(this.#document, async () => {
      const changes = this.#unwritten;
      if (!change && Object.keys(changes).length === 0) return;
      this.#unwritten = {};
      try {
        const written = await this.api.use('records').updateDocument(this.#document, (document) => {
          const bots = mapValues(mergedBots(botsIn(document, this.#document), changes), bounded);
          return change?.(bots) ?? bots;
        });
        this.#current = mergedBots(structuredClone(written), this.#unwritten);
      } catch (error) {
        this.#unwritten = mergedBots(changes, this.#unwritten);
        throw error;
      }
    });
  }
}
