import { isRetryable, messageOf, type Origin, type PluginApi, ThreadkeepError, z } from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import {
  bounded,
  erasureKey,
  erasuresAfter,
  laterPosition,
  type MessageIds,
  merged,
  type ChatPosition,
  positionKey,
  type ReadProgress,
  progressSchema,
  latestId,
  without,
} from './positions.js';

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

const mapBots = (bots: Bots, change: (progress: ReadProgress) => ReadProgress): Bots =>
  Object.fromEntries(Object.entries(bots).map(([botId, progress]) => [botId, change(progress)]));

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

  /** The id after which a chat's messages may have been missed. */
  readUpTo(botId: string, channelId: string): string {
    const { floor, positions } = this.progressOf(botId);
    return latestId(floor, positions[positionKey(channelId)]?.after);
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
    await this.#write((bots) => mapBots(bots, (progress) => without(sessionKey, merged(progress, erasure), this.ids)));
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
          const bots = mapBots(mergedBots(botsIn(document, this.#document), changes), bounded);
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
