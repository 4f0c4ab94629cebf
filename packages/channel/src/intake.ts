import { type IdentifiedMessage, isRetryable, isThreadkeepError, type Origin, ThreadkeepError } from '@threadkeep/sdk';
import { Lanes, retry, STORAGE_BACKOFF } from '@threadkeep/util';
import { type Account, chatOf } from './account.js';
import { refusalOf } from './admission.js';
import { openAttachments } from './attachments.js';
import type { Bursts } from './bursts.js';
import { eventProblem } from './event-shape.js';
import { overheardMessage } from './overheard.js';
import type { ChannelEvent } from './platform.js';
import { describeQuote, standInText } from './quotes.js';
import type { Sender } from './sender.js';

const MAX_REPORTED_REFUSALS = 100;
/** Events that are not durable yet wait in memory. */
const MAX_PENDING = 10_000;
const COMMAND = /^\s*\/([a-z][\w-]*)(?::|\s|$)/i;

/** Takes one account's events to the inbox: those that are heard, in their order. */
export class Intake {
  readonly #chats = new Lanes();
  readonly #reported = new Set<string>();
  #pending = 0;

  constructor(
    private readonly account: Account,
    private readonly bursts: Bursts,
    private readonly sender: Sender,
  ) {}

  async receive(event: ChannelEvent, stop: AbortSignal): Promise<string | void> {
    const { api, channel, label, id: accountId } = this.account;
    const problem = eventProblem(event);
    // It would fail again each time, and hold up every chat.
    if (problem) return api.log.error(`${label}: an event was skipped. ${problem}.`);
    if (event.isBot || !(event.text.trim() || event.quotes?.length || event.attachments?.length)) return;
    if (stop.aborted) throw new ThreadkeepError('CLOSED', 'The gateway is stopping.', { retryable: true });
    if (this.#pending >= MAX_PENDING)
      throw new ThreadkeepError('QUEUE_FULL', `${MAX_PENDING} messages are waiting to be saved.`, { retryable: true });

    const { id, senderId, senderName, group, threadId, messageId = id, isMention, raw } = event;
    const from = { channel, accountId, senderId, senderName, group, threadId, messageId, isMention, raw };
    this.#pending++;
    return this.#chats.run(chatOf(from), () => this.#take(event, from, stop)).finally(() => this.#pending--);
  }

  async #take(event: ChannelEvent, from: Origin, stop: AbortSignal): Promise<string | void> {
    const { api, settings, channel, path } = this.account;
    const rules = await this.#persist(() => this.account.rulesFor(from), stop);
    const refusal = refusalOf(settings, from, rules, path);
    if (refusal) return this.#report(refusal);

    const id = [channel, from.accountId, event.id].filter((part) => part !== undefined).join(':');
    const name = COMMAND.exec(event.text)?.[1]?.toLowerCase();
    if (name && api.registered('commands').has(name)) {
      this.bursts.close(from);
      return this.#accept({ id, text: event.text, from }, stop);
    }

    const needsMention = rules?.requireMention ?? settings.requireMention;
    // In a group, a command that is not ours is for another bot.
    const isAddressed = !from.group || from.isMention || this.bursts.isOpen(from) || !(needsMention || name);
    if (isAddressed)
      return this.bursts.add(event, from, (burst) => this.#acceptWhole({ id, from, burst }, event, stop));
    if (settings.historyLimit > 0 && !name) return this.#accept(overheardMessage(id, event, from), stop);
  }

  async #acceptWhole(
    message: Omit<IdentifiedMessage, 'text'>,
    event: ChannelEvent,
    stop: AbortSignal,
  ): Promise<string | void> {
    const { images, notes } = await openAttachments(this.account, event.attachments ?? [], stop);
    const quoted = [...(event.quotes ?? []).map(describeQuote), ...notes].join('\n\n');
    const text = event.text.trim() ? event.text : standInText(event);
    return this.#accept({ ...message, text, ...(quoted && { quoted }), ...(images.length > 0 && { images }) }, stop);
  }

  async #accept(message: IdentifiedMessage, stop: AbortSignal): Promise<string | void> {
    const { api } = this.account;
    try {
      return (await this.#persist(() => api.use('inbox').accept(message), stop)).sessionKey;
    } catch (error) {
      // A repeat can differ from the first, as when its download has failed this time.
      if (isThreadkeepError(error, 'ID_REUSED')) return;
      const { from: to, system } = message;
      if (!isThreadkeepError(error, 'QUEUE_FULL') && !isThreadkeepError(error, 'BAD_MESSAGE')) throw error;
      if (!to || system) return;
      // One flooded session must not hold up every other chat, so its sender is told instead.
      const notice = {
        kind: 'error',
        text: `That message was not saved. ${error.message}`,
        sessionKey: '',
        to,
      } as const;
      api.background('Refusing a message', () => this.sender.deliver(notice));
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
