import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Delivery, isRetryable, messageOf, type Origin } from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import type { Api } from 'grammy';
import { type ApiFailure, asSendError } from './failure.js';
import { splitMessage } from './split.js';

/** Drafts keep under the rates of about one call a second, and 20 a minute in a group. */
const DRAFT_GAP_MS = { private: 1000, group: 4000 };
/** A quick answer needs no draft. */
const FIRST_DRAFT_MS = 1000;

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

  /** Sends one piece. A failure says whether to try again, and when. */
  async deliver({ kind, text, sessionKey, to, piece = 0 }: Delivery & { to: Origin }): Promise<void> {
    if (kind === 'draft') return this.#draft(sessionKey, to, text);
    const { chatId, thread } = addressOf(to);
    const replacesDraft = kind === 'reply' && piece === 0;
    const shown = replacesDraft ? this.#drafts.get(sessionKey)?.shown : undefined;
    await this.#chats.run(chatId, async () => {
      if (shown && (await this.#replace(shown, text))) return;
      await this.#call(chatId, (id) => this.api.sendMessage(Number(id) || id, text, thread));
    });
    if (replacesDraft) this.#forget(sessionKey);
  }

  /** False if the draft cannot be edited, as when it has been deleted. The answer then goes as a new message. */
  async #replace(shown: NonNullable<Draft['shown']>, text: string): Promise<boolean> {
    if (text.trim() === shown.text.trim()) return true;
    try {
      await this.#call(String(shown.chatId), (id) => this.api.editMessageText(Number(id), shown.messageId, text));
      return true;
    } catch (error) {
      if (isRetryable(error)) throw error;
      // An earlier try got through, and only its answer was lost.
      return messageOf(error).includes('message is not modified');
    }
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

  /** Follows a group to its new id. A closed or deleted topic is an error: its reply must not land in General. */
  async #call(chatId: string, call: (chatId: string) => Promise<unknown>): Promise<void> {
    try {
      await call(chatId).catch((error: unknown) => {
        const moved = (error as ApiFailure).parameters?.migrate_to_chat_id;
        if (!moved) throw error;
        return call(String(moved));
      });
    } catch (error) {
      throw asSendError(error);
    }
  }
}
