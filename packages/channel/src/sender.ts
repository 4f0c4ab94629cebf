import { randomInt } from 'node:crypto';
import { type Delivery, isRetryable, isThreadkeepError, type Origin } from '@threadkeep/sdk';
import { Lanes, pause } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import { type Account, chatOf } from './account.js';
import type { OutgoingMessage, Platform } from './platform.js';
import type { ChannelSettings } from './settings.js';
import { splitMarkdown } from './split.js';

const DRAFT_GAP_MS = { direct: 1000, group: 4000 };
/** A quick answer needs no draft. */
const FIRST_DRAFT_MS = 1000;
/** A longer rate limit is left for the reply's own retries to wait out. */
const LONGEST_HOLD_MS = 30_000;
const REMEMBERED = { max: 10_000, ttl: 60 * 60_000 };

/** The answer that is being written for one message. */
interface Draft {
  id: number;
  dueAt: number;
  /** The message that is being edited. */
  shown?: { id: string; text: string };
}

type Addressed = Delivery & { to: Origin };

const draftKey = (sessionKey: string, { messageId }: Origin): string => JSON.stringify([sessionKey, messageId]);

const showsDrafts = ({ streaming }: ChannelSettings): boolean =>
  ![false, 'off'].includes(typeof streaming === 'object' ? (streaming.mode ?? true) : streaming);

/** Sends one account's deliveries, one call at a time in each chat. */
export class Sender {
  readonly #chats = new Lanes();
  readonly #drafts = new LRUCache<string, Draft>(REMEMBERED);
  /** When each chat may have its next draft, whichever thread that is for. */
  readonly #quietUntil = new LRUCache<string, number>(REMEMBERED);

  constructor(private readonly account: Account) {}

  /** Sends one piece. A failure says whether to try again, and when. */
  async deliver(delivery: Addressed): Promise<void> {
    const { kind, text, id, sessionKey, to, piece = 0, quotesMessage } = delivery;
    if (kind === 'draft') return this.#draft(delivery);
    const key = kind === 'reply' && piece === 0 ? draftKey(sessionKey, to) : '';
    const message = {
      text,
      id,
      isMarkdown: kind === 'reply',
      replyTo: quotesMessage && piece === 0 ? to.messageId : undefined,
    };
    await this.#chats.run(chatOf(to), async () => {
      const shown = this.#drafts.get(key)?.shown;
      if (shown && (await this.#replace(to, shown, message))) return;
      await this.#write(message, (platform, each) => platform.send(to, each));
      if (shown) await this.#delete(to, shown.id);
    });
    this.#drafts.delete(key);
  }

  /** Takes back a draft that no reply has replaced, because its turn failed or fell silent. */
  async withdraw(sessionKey: string, to: Origin): Promise<void> {
    const key = draftKey(sessionKey, to);
    const shown = this.#drafts.get(key)?.shown;
    this.#drafts.delete(key);
    if (shown) await this.#delete(to, shown.id);
  }

  /** False if the draft cannot be edited, as when it has been deleted. The answer then goes as a new message. */
  async #replace(to: Origin, shown: NonNullable<Draft['shown']>, message: OutgoingMessage): Promise<boolean> {
    if (message.text.trim() === shown.text.trim()) return true;
    try {
      await this.#write(message, (platform, each) => platform.edit?.(to, shown.id, each));
      return true;
    } catch (error) {
      if (isRetryable(error)) throw error;
      return false;
    }
  }

  async #delete(to: Origin, messageId: string): Promise<void> {
    await this.account.call((platform) => platform.delete?.(to, messageId)).catch(() => {});
  }

  /** Writes a message, as plain text if the platform refuses its formatting. */
  async #write<Result>(
    message: OutgoingMessage,
    write: (platform: Platform, message: OutgoingMessage) => Result,
  ): Promise<Awaited<Result>> {
    try {
      return await this.account.call((platform) => write(platform, message));
    } catch (error) {
      if (!message.isMarkdown || !isThreadkeepError(error, 'BAD_MARKUP')) throw error;
      return this.account.call((platform) => write(platform, { ...message, isMarkdown: false }));
    }
  }

  /** Drafts are a courtesy: one that would have to wait, or that fails, is skipped. */
  async #draft({ sessionKey, to, text: whole }: Addressed): Promise<void> {
    const { settings, limits } = this.account;
    const [key, chat, now] = [draftKey(sessionKey, to), chatOf(to), performance.now()];
    const draft = this.#drafts.get(key);
    if (!draft) {
      this.#drafts.set(key, { id: randomInt(1, 2 ** 31), dueAt: now + FIRST_DRAFT_MS });
      const wasHeld = to.group && !to.isMention;
      if (wasHeld && !this.#chats.has(chat)) this.account.call((platform) => platform.typing?.(to)).catch(() => {});
      return;
    }
    if (!showsDrafts(settings) || this.#chats.has(chat) || now < Math.max(draft.dueAt, this.#quietUntil.get(chat) ?? 0))
      return;
    const [text] = splitMarkdown(whole.slice(0, limits.textLength + 1), limits);
    if (!text || text === draft.shown?.text) return;
    this.#quietUntil.set(chat, now + (limits.draftGapMs ?? DRAFT_GAP_MS)[to.group ? 'group' : 'direct']);
    try {
      await this.#write({ text, isMarkdown: true }, (platform, message) => this.#show(platform, to, draft, message));
    } catch (error) {
      const waitMs = isThreadkeepError(error) ? error.retryAfterMs : undefined;
      if (waitMs) void this.#chats.run(chat, () => pause(Math.min(waitMs, LONGEST_HOLD_MS)));
    }
  }

  async #show(platform: Platform, to: Origin, draft: Draft, message: OutgoingMessage): Promise<void> {
    if ((await platform.draft?.(to, message, draft.id)) || !platform.edit || !platform.delete) return;
    if (draft.shown) await platform.edit(to, draft.shown.id, message);
    const id = draft.shown?.id ?? (await platform.send(to, message));
    if (id) draft.shown = { id, text: message.text };
    // Without its id the message cannot be edited, and each further draft would be another.
    else draft.dueAt = Infinity;
  }
}
