import { parseCommand } from '@threadkeep/conventions';
import {
  type IdentifiedMessage,
  isRetryable,
  isThreadkeepError,
  type Origin,
  ThreadkeepError,
  z,
} from '@threadkeep/sdk';
import { Lanes, retry, STORAGE_BACKOFF } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import { type Account, chatOf } from './account.js';
import { refusalOf } from './admission.js';
import { openAttachments } from './attachments.js';
import { Bursts, HeldParts, type Part, speakerOf } from './bursts.js';
import type { ChannelEvent } from './platform.js';
import { describeQuote, overheardMessage, standInText } from './quotes.js';
import type { Sender } from './sender.js';

const anId = z.string().min(1);
const someText = z.string().optional();

/** Strict, since with a misspelt `group` a group's message would be answered in private. */
const eventSchema = z.strictObject({
  id: anId,
  text: z.string(),
  senderId: anId,
  senderName: someText,
  group: z
    .strictObject({ id: anId, type: z.enum(['group', 'channel', 'room']).optional(), subject: someText })
    .optional(),
  threadId: anId.optional(),
  messageId: anId.optional(),
  isMention: z.boolean().optional(),
  isBot: z.boolean().optional(),
  sentAt: z.number().optional(),
  isBacklog: z.boolean().optional(),
  mayContinue: z.boolean().optional(),
  quotes: z.array(z.object({ kind: z.enum(['reply', 'forward']), from: someText, text: z.string() })).optional(),
  attachments: z
    .array(z.object({ kind: z.string(), name: someText, mimeType: someText, size: z.number().optional() }))
    .optional(),
  raw: z.unknown().optional(),
});

const MAX_REPORTED_REFUSALS = 100;
/** Events that are not durable yet wait in memory. */
const MAX_PENDING = 10_000;
/** Longer than a platform goes on repeating an event that it saw no acknowledgement for. */
const REPEAT_MS = 10 * 60_000;
/** Invisible, and no white space: a text that starts with it is not a command. */
const WORD_JOINER = '\u2060';

const inboxIdOf = ({ event, from }: Part): string =>
  [from.channel, from.accountId, event.id].filter((part) => part !== undefined).join(':');

/** Takes one account's events to the inbox: those that are heard, in their order. */
export class Intake {
  readonly bursts: Bursts;
  readonly held: HeldParts;
  readonly #chats = new Lanes();
  readonly #reported = new Set<string>();
  readonly #taken = new LRUCache<string, { sessionKey: string | void }>({ max: MAX_PENDING, ttl: REPEAT_MS });
  #pending = 0;

  constructor(
    private readonly account: Account,
    private readonly sender: Sender,
  ) {
    this.bursts = new Bursts(account);
    this.held = new HeldParts(account);
  }

  async receive(given: ChannelEvent, stop: AbortSignal): Promise<string | void> {
    // A platform's JSON often has `null` for what a message lacks.
    const event = Object.fromEntries(Object.entries(given ?? {}).filter(([, value]) => value !== null)) as ChannelEvent;
    const { api, channel, label, id: accountId } = this.account;
    const issue = eventSchema.safeParse(event).error?.issues[0];
    const problem = issue && `${['event', ...issue.path].join('.')}: ${issue.message}`;
    // It would fail again each time, and hold up every chat.
    if (problem) return api.log.error(`${label}: an event was skipped. ${problem}.`);
    if (event.isBot || !(event.text.trim() || event.quotes?.length || event.attachments?.length)) return;
    if (stop.aborted) throw new ThreadkeepError('CLOSED', 'The gateway is stopping.', { retryable: true });
    if (this.#pending >= MAX_PENDING)
      throw new ThreadkeepError('QUEUE_FULL', `${MAX_PENDING} messages are waiting to be saved.`, { retryable: true });

    const { id, senderId, senderName, group, threadId, messageId = id, isMention, raw } = event;
    const from = { channel, accountId, senderId, senderName, group, threadId, messageId, isMention, raw };
    this.#pending++;
    return this.#chats.run(chatOf(from), () => this.#takeOnce({ event, from }, stop)).finally(() => this.#pending--);
  }

  /** A repeat is not judged again: what came in between could make an overheard message an addressed one. */
  async #takeOnce({ event, from }: Part, stop: AbortSignal): Promise<string | void> {
    const key = speakerOf(from) + event.id;
    const taken = this.#taken.get(key);
    if (taken) return taken.sessionKey;
    const sessionKey = await this.#take(event, from, stop);
    this.#taken.set(key, { sessionKey });
    return sessionKey;
  }

  async #take(event: ChannelEvent, from: Origin, stop: AbortSignal): Promise<string | void> {
    const { account, bursts } = this;
    const { api, settings, path } = account;
    const rules = await this.#persist(() => account.rulesFor(from), stop);
    const refusal = refusalOf(settings, from, rules, path);
    if (refusal) return this.#report(refusal);
    if (await this.#persist(() => this.#wasErased({ event, from }), stop)) return undefined;

    const command = parseCommand(event.text);
    if (command && bursts.continuesPaste(event, from))
      return this.#acceptPart({ event: { ...event, text: WORD_JOINER + event.text }, from }, stop);
    // A plugin may answer it without the model, and the burst would then have no answer.
    if (command) bursts.close(from);
    if (command && api.registered('commands').has(command.name)) {
      // Only words after it can go on to the model, so a bare one, such as /stop, waits for no download.
      return this.#acceptWhole({ event: command.args ? event : { ...event, quotes: [], attachments: [] }, from }, stop);
    }

    const needsMention = rules?.requireMention ?? settings.requireMention;
    // In a group, a command that is not ours is for another bot.
    const isAddressed = !from.group || from.isMention || bursts.follows(event, from) || !(needsMention || command);
    if (!isAddressed) return command ? undefined : this.#overhear({ event, from }, stop);
    if (command) return this.#acceptWhole({ event, from }, stop);
    for (const held of await this.#persist(() => this.held.before({ event, from }), stop))
      await this.#acceptPart(
        { ...held, event: { ...held.event, sentAt: undefined, isBacklog: event.isBacklog } },
        stop,
      );
    this.held.release(from);
    return this.#acceptPart({ event, from }, stop);
  }

  async #overhear(part: Part, stop: AbortSignal): Promise<string | void> {
    if (this.bursts.isPart(part.event)) await this.#persist(() => this.held.add(part), stop);
    if (this.account.settings.historyLimit === 0) return undefined;
    return this.#accept(overheardMessage(inboxIdOf(part), part.event, part.from), part, stop);
  }

  #acceptPart(part: Part, stop: AbortSignal): Promise<string | void> {
    return this.bursts.add(part.event, part.from, (burst) => this.#acceptWhole(part, stop, burst));
  }

  async #acceptWhole(part: Part, stop: AbortSignal, burst?: string): Promise<string | void> {
    const { event, from } = part;
    const { images, notes } = await openAttachments(this.account, event.attachments ?? [], stop);
    const quoted = [...(event.quotes ?? []).map(describeQuote), ...notes].join('\n\n');
    const text = event.text.trim() ? event.text : standInText(event);
    const extras = { ...(quoted && { quoted }), ...(images.length > 0 && { images }) };
    return this.#accept({ id: inboxIdOf(part), text, from, burst, ...extras }, part, stop);
  }

  async #wasErased({ event: { isBacklog, sentAt }, from }: Part): Promise<boolean> {
    const { positions } = this.account.stores;
    return isBacklog && sentAt && positions ? positions.wasErased(from, sentAt) : false;
  }

  async #accept(message: IdentifiedMessage, part: Part, stop: AbortSignal): Promise<string | void> {
    const { api } = this.account;
    const waitsForRoom = (error: unknown): boolean =>
      part.event.isBacklog === true && isThreadkeepError(error, 'QUEUE_FULL');
    // An erasure may be what has made room.
    const accept = async (): Promise<string | void> =>
      (await this.#wasErased(part)) ? undefined : (await api.use('inbox').accept(message)).sessionKey;
    try {
      return await retry(() => this.#persist(accept, stop), {
        ...STORAGE_BACKOFF,
        shouldRetry: waitsForRoom,
        signal: stop,
      });
    } catch (error) {
      if (waitsForRoom(error)) throw error;
      // A repeat can differ from the first, as when its download has failed this time.
      if (isThreadkeepError(error, 'ID_REUSED')) return;
      const { from: to, system } = message;
      if (!isThreadkeepError(error, 'QUEUE_FULL') && !isThreadkeepError(error, 'BAD_MESSAGE')) throw error;
      if (!to || system) return;
      // One flooded session must not hold up every other chat, so its sender is told instead.
      const notice = `That message was not saved. ${error.message}`;
      api.background('Refusing a message', () =>
        this.sender.deliver({ kind: 'error', text: notice, sessionKey: '', to }),
      );
    }
  }

  #persist<Result>(work: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
    const shouldRetry = (error: unknown, failures: number): boolean => {
      const mayPass = isThreadkeepError(error) ? isRetryable(error) && error.code !== 'QUEUE_FULL' : true;
      if (mayPass && failures === 1)
        this.account.api.log.warn(`A message is waiting to be saved. ${this.account.describe(error)}`);
      return mayPass;
    };
    return retry(work, { ...STORAGE_BACKOFF, shouldRetry, signal });
  }

  #report(refusal: string): void {
    if (this.#reported.has(refusal) || this.#reported.size >= MAX_REPORTED_REFUSALS) return;
    this.#reported.add(refusal);
    this.account.api.log.warn(`Ignored a ${this.account.label} message: ${refusal}.`);
  }
}
