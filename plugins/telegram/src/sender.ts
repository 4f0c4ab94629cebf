import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Delivery, Origin } from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import type { Api } from 'grammy';
import type { ApiFailure } from './poller.js';
import { splitMessage } from './split.js';

/** Drafts keep under the rates of about one call a second, and 20 a minute in a group. */
const DRAFT_GAP_MS = { private: 1000, group: 4000 };
/** A quick answer needs no draft. */
const FIRST_DRAFT_MS = 1000;
const MAX_ATTEMPTS = { limited: 10, failing: 3 };

/** The reply that a session is streaming. */
interface Draft {
  id: number;
  dueAt: number;
  /** In a group, the message that is being edited. */
  shown?: { chatId: number; messageId: number; text: string };
}

function addressOf({ group, senderId, threadId, raw }: Origin): {
  chatId: string;
  thread: { message_thread_id?: number; direct_messages_topic_id?: number };
} {
  const chatId = group?.id ?? senderId;
  const isChannelInbox = (raw as { chat?: { is_direct_messages?: boolean } } | undefined)?.chat?.is_direct_messages;
  const isGeneral = threadId === '1' && chatId.startsWith('-');
  return {
    chatId,
    thread:
      !threadId || isGeneral
        ? {}
        : { [isChannelInbox ? 'direct_messages_topic_id' : 'message_thread_id']: Number(threadId) },
  };
}

/** Sends deliveries as plain text, so that nothing a model writes is taken for markup. */
export class Sender {
  readonly #chats = new Lanes();
  readonly #drafts = new Map<string, Draft>();
  /** When each chat with a draft under way may have the next, whichever topic it is for. */
  readonly #quietUntil = new Map<string, number>();

  constructor(
    private readonly api: Api,
    private readonly showsDrafts: boolean,
  ) {}

  async deliver({ kind, text, sessionKey, to }: Delivery & { to: Origin }): Promise<void> {
    if (kind === 'draft') return this.#draft(sessionKey, to, text);
    const { chatId, thread } = addressOf(to);
    const shown = kind === 'reply' ? this.#drafts.get(sessionKey)?.shown : undefined;
    if (kind === 'reply') this.#forget(sessionKey);
    await this.#chats.run(chatId, async () => {
      for (const [index, piece] of splitMessage(text).entries()) {
        const send = (id: string): Promise<unknown> => this.api.sendMessage(Number(id) || id, piece, thread);
        if (index > 0 || !shown) await this.#persist(chatId, send);
        // If the draft has been deleted meanwhile, the answer goes as a new message.
        else if (piece.trim() !== shown.text.trim())
          await this.#persist(chatId, (id) => this.api.editMessageText(Number(id), shown.messageId, piece)).catch(() =>
            this.#persist(chatId, send),
          );
      }
    });
  }

  /** Takes back a draft that no reply has replaced, because its turn failed or fell silent. */
  withdraw(sessionKey: string): void {
    const shown = this.#drafts.get(sessionKey)?.shown;
    if (shown) this.api.deleteMessage(shown.chatId, shown.messageId).catch(() => {});
    this.#forget(sessionKey);
  }

  #forget(sessionKey: string): void {
    this.#drafts.delete(sessionKey);
    if (this.#drafts.size === 0) this.#quietUntil.clear();
  }

  /** Drafts are a courtesy: one that would have to wait, or that fails, is skipped. */
  async #draft(sessionKey: string, to: Origin, whole: string): Promise<void> {
    const { chatId, thread } = addressOf(to);
    const now = performance.now();
    const draft = this.#drafts.get(sessionKey);
    if (thread.direct_messages_topic_id) return;
    if (!draft) {
      this.#drafts.set(sessionKey, { id: randomInt(1, 2 ** 31), dueAt: now + FIRST_DRAFT_MS });
      if (!this.#chats.has(chatId)) this.api.sendChatAction(Number(chatId), 'typing', thread).catch(() => {});
      return;
    }
    const [text] = splitMessage(whole);
    if (
      !this.showsDrafts ||
      !text ||
      text === draft.shown?.text ||
      this.#chats.has(chatId) ||
      now < Math.max(draft.dueAt, this.#quietUntil.get(chatId) ?? 0)
    )
      return;
    this.#quietUntil.set(chatId, now + (to.group ? DRAFT_GAP_MS.group : DRAFT_GAP_MS.private));
    try {
      if (!to.group) {
        await this.api.sendMessageDraft(Number(chatId), draft.id, text, thread);
        return;
      }
      if (draft.shown) await this.api.editMessageText(Number(chatId), draft.shown.messageId, text);
      draft.shown = {
        text,
        chatId: Number(chatId),
        messageId: draft.shown?.messageId ?? (await this.api.sendMessage(Number(chatId), text, thread)).message_id,
      };
    } catch (error) {
      const seconds = (error as ApiFailure).parameters?.retry_after;
      if (seconds) void this.#chats.run(chatId, () => sleep(seconds * 1000));
    }
  }

  /** Waits out rate limits and follows a group to its new id. A closed or deleted topic is an error: its reply must not land in General. */
  async #persist(firstId: string, call: (chatId: string) => Promise<unknown>): Promise<unknown> {
    for (let [chatId, attempt] = [firstId, 1]; ; attempt++) {
      try {
        return await call(chatId);
      } catch (error) {
        const { error_code: code = 500, parameters: { retry_after: seconds, migrate_to_chat_id: moved } = {} } =
          error as ApiFailure;
        if (
          attempt >= (code === 429 ? MAX_ATTEMPTS.limited : MAX_ATTEMPTS.failing) ||
          !(moved || code === 429 || code >= 500)
        )
          throw error;
        if (moved) chatId = String(moved);
        else await sleep(1000 * (seconds ?? attempt));
      }
    }
  }
}
