import { randomInt } from 'node:crypto';
import { type Delivery, isRetryable, isThreadkeepError, messageOf, type Origin } from '@threadkeep/sdk';
import { Lanes, pause, retry, waitAfter, withDeadline } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import { type Account, chatOf } from './account.js';
import type { PendingItem } from './pending.js';
import type { OutgoingMessage, Platform } from './platform.js';
import type { ChannelSettings } from './settings.js';
import { splitMarkdown } from './split.js';

const DRAFT_GAP_MS = { direct: 1000, group: 4000 };
/** A quick answer needs no draft. */
const FIRST_DRAFT_MS = 1000;
/** A longer rate limit is left for the reply's own retries to wait out. */
const LONGEST_HOLD_MS = 30_000;
/** How long a stop or an erasure waits for drafts to be deleted. */
const CLOSE_MS = 5000;
const DELETE_BACKOFF = { firstMs: 1000, longestMs: 60_000 };
const DELETE_RETRIES = 10;
const REMEMBERED = { max: 10_000, ttl: 60 * 60_000 };

/** The answer that is being written for one message. */
interface Draft {
  id: number;
  dueAt: number;
  /** The message that is being edited. */
  shown?: Shown;
}

/** A draft that is a message. It is in the pending store for as long as it is to be deleted after a crash. */
interface Shown extends PendingItem<{ to: Origin; messageId: string }> {
  text?: string;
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
  readonly #closed = new AbortController();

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
      const isReplaced = shown && (await this.#replace(shown, message));
      if (!isReplaced) await this.#write(message, (platform, each) => platform.send(to, each));
      this.#drafts.delete(key);
      if (shown && !isReplaced) await this.#delete(shown);
    });
  }

  /** Takes back a draft that no reply has replaced, because its turn failed or fell silent. */
  withdraw(sessionKey: string, to: Origin): Promise<void> {
    return this.#withdraw(draftKey(sessionKey, to));
  }

  /** Deletes the drafts that a crash left. Their answers come as new messages. */
  async deleteLeftovers(): Promise<void> {
    const { stores, id } = this.account;
    for (const draft of await stores.pending.list<Shown['value']>('draft', id))
      if (await stores.pending.take(draft)) await this.#delete(draft, { isTaken: true });
  }

  /** Makes one try to remove a session's drafts, and the like, from its chats. What stays is still in the store. */
  async takeBack(sessionKey: string): Promise<void> {
    const { stores, id } = this.account;
    if (!(await stores.pending.has(sessionKey, id))) return;
    const drafts = await stores.pending.list<Shown['value']>('draft', id);
    const removals = Promise.allSettled([
      ...drafts.filter((draft) => draft.sessionKey === sessionKey).map((draft) => this.#deleteOnce(draft)),
      this.account.call((platform) => platform.takeBack?.(sessionKey)),
    ]);
    await withDeadline({ ms: CLOSE_MS, what: 'Deleting drafts' }, () => removals).catch(this.#warn);
  }

  /** Deletes the drafts that are showing. */
  async close(): Promise<void> {
    this.#closed.abort();
    // In its chat's lane, since a reply that is on its way may be about to replace it.
    const deletions = [...this.#drafts.entries()].flatMap(([key, { shown }]) =>
      shown ? this.#chats.run(chatOf(shown.value.to), () => this.#withdraw(key)) : [],
    );
    await withDeadline({ ms: CLOSE_MS, what: 'Deleting drafts' }, () => Promise.all(deletions)).catch(this.#warn);
  }

  async #withdraw(key: string): Promise<void> {
    const shown = this.#drafts.get(key)?.shown;
    this.#drafts.delete(key);
    if (shown) await this.#delete(shown);
  }

  /** False if the draft cannot be edited, as when it has been deleted. The answer then goes as a new message. */
  async #replace(shown: Shown, message: OutgoingMessage): Promise<boolean> {
    const { pending } = this.account.stores;
    const { to, messageId } = shown.value;
    // A gateway that starts deletes the drafts in the store. Only one that is taken out of it may become the answer.
    if (!(await pending.take(shown).catch(this.#warn))) return false;
    if (message.text.trim() === shown.text?.trim()) return true;
    try {
      await this.#write(message, (platform, each) => platform.edit?.(to, messageId, each));
      return true;
    } catch (error) {
      await this.#keep(shown);
      if (isRetryable(error)) throw error;
      return false;
    }
  }

  /** Only the first try is waited for. Until one succeeds, the draft stays in the store for the next start. */
  async #delete(shown: Shown, { isTaken = false } = {}): Promise<void> {
    try {
      await this.#deleteOnce(shown);
    } catch (error) {
      if (isTaken) await this.#keep(shown);
      this.#deleteLater(shown, error).catch(this.#warn);
    }
  }

  async #deleteLater(shown: Shown, failure: unknown): Promise<void> {
    const { signal } = this.#closed;
    await pause(waitAfter(failure, DELETE_BACKOFF, 1), signal);
    if (signal.aborted) throw failure;
    const shouldRetry = (_: unknown, failures: number): boolean => failures < DELETE_RETRIES;
    await retry(() => this.#deleteOnce(shown), { ...DELETE_BACKOFF, shouldRetry, signal });
  }

  /** Rejects only if another try may succeed. */
  async #deleteOnce(shown: Shown): Promise<void> {
    const { to, messageId } = shown.value;
    await this.account
      .call((platform) => platform.delete?.(to, messageId))
      .catch((error: unknown) => {
        if (isRetryable(error)) throw error;
      });
    await this.account.stores.pending.take(shown).catch(this.#warn);
  }

  /** Its text is not stored. */
  #keep({ text: _text, ...item }: Shown): Promise<void> {
    return this.account.stores.pending.put(item).catch(this.#warn);
  }

  readonly #warn = (error: unknown): void =>
    this.account.api.log.warn(`${this.account.label}: a draft may stay behind. ${messageOf(error)}`);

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
    if (this.#closed.signal.aborted) return;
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
      await this.#write({ text, isMarkdown: true }, (platform, message) =>
        this.#show(platform, { sessionKey, to }, draft, message),
      );
    } catch (error) {
      const waitMs = isThreadkeepError(error) ? error.retryAfterMs : undefined;
      if (waitMs) void this.#chats.run(chat, () => pause(Math.min(waitMs, LONGEST_HOLD_MS)));
    }
  }

  async #show(
    platform: Platform,
    { sessionKey, to }: Pick<Addressed, 'sessionKey' | 'to'>,
    draft: Draft,
    message: OutgoingMessage,
  ): Promise<void> {
    if ((await platform.draft?.(to, message, draft.id)) || !platform.edit || !platform.delete) return;
    if (draft.shown) {
      await platform.edit(to, draft.shown.value.messageId, message);
      draft.shown.text = message.text;
      return;
    }
    const messageId = await platform.send(to, message);
    // Without its id the message cannot be edited, and each further draft would be another.
    if (!messageId) {
      draft.dueAt = Infinity;
      return;
    }
    const place = { accountId: this.account.id, sessionKey };
    draft.shown = { kind: 'draft', id: String(draft.id), ...place, value: { to, messageId }, text: message.text };
    await this.#keep(draft.shown);
  }
}
