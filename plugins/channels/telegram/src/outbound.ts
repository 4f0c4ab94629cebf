import { markupError, type OutgoingMessage, type Platform, sendError } from '@threadkeep/channel';
import { messageOf, type Origin, type ThreadkeepError } from '@threadkeep/sdk';
import type { Api, GrammyError } from 'grammy';
import type { Message } from 'grammy/types';
import { format } from './format.js';

/** A bad request or a ban is final. A wrong token, which can also give 404, is not: the operator can correct it. */
function asSendError(cause: unknown): ThreadkeepError {
  const { error_code: code, description = '', parameters } = cause as Partial<GrammyError>;
  if (code === 400 && /entit|url/i.test(description)) return markupError(messageOf(cause));
  return sendError(messageOf(cause), code === 404 ? undefined : code, parameters?.retry_after);
}

/** To make a preview, Telegram would fetch an address that a model wrote, and that may hold private text. */
const NO_PREVIEW = { link_preview_options: { is_disabled: true } };

const chatIdOf = ({ group, senderId }: Origin): string => group?.id ?? senderId;
const placeOf = ({ raw }: Origin): Partial<Message> => (raw as Partial<Message> | undefined) ?? {};
const isChannelInbox = (to: Origin): boolean => Boolean(placeOf(to).chat?.is_direct_messages);

/** A job's address for a group has only its id, which is negative, or a public name. */
const formatFor = (to: Origin, message: OutgoingMessage): ReturnType<typeof format> =>
  format(message, !/^\d+$/.test(chatIdOf(to)));

function threadOf(to: Origin): { message_thread_id?: number; direct_messages_topic_id?: number } {
  const { threadId } = to;
  const isGeneral = threadId === '1' && chatIdOf(to).startsWith('-');
  if (!threadId || isGeneral) return {};
  return { [isChannelInbox(to) ? 'direct_messages_topic_id' : 'message_thread_id']: Number(threadId) };
}

/** Outside a forum, as among a channel's comments, only a reply stays in a thread. */
function replyOf(to: Origin, { replyTo }: OutgoingMessage): object {
  const { message_thread_id: thread, is_topic_message: isTopic } = placeOf(to);
  const id = Number(replyTo ?? (to.group && thread && !isTopic ? (to.messageId ?? thread) : undefined));
  return id ? { reply_parameters: { message_id: id, allow_sending_without_reply: true } } : {};
}

/** Follows a group to its new id. A closed or deleted topic is an error: its reply must not land in General. */
async function inChat<Result>(to: Origin, call: (chatId: number) => Promise<Result>): Promise<Result> {
  const chatId = chatIdOf(to);
  try {
    return await call((Number(chatId) || chatId) as number).catch((error: unknown) => {
      const moved = (error as Partial<GrammyError>).parameters?.migrate_to_chat_id;
      if (!moved) throw error;
      return call(moved);
    });
  } catch (error) {
    throw asSendError(error);
  }
}

export function outbound(bot: Api): Required<Pick<Platform, 'send' | 'edit' | 'delete' | 'draft' | 'typing'>> {
  return {
    async send(to, message) {
      const { text, entities } = formatFor(to, message);
      const options = { entities, ...NO_PREVIEW, ...threadOf(to), ...replyOf(to, message) };
      return String((await inChat(to, (chatId) => bot.sendMessage(chatId, text, options))).message_id);
    },
    async edit(to, messageId, message) {
      const { text, entities } = formatFor(to, message);
      const edited = inChat(to, (chatId) =>
        bot.editMessageText(chatId, Number(messageId), text, { entities, ...NO_PREVIEW }),
      );
      await edited.catch((error: unknown) => {
        // An earlier try got through, and only its answer was lost.
        if (!messageOf(error).includes('message is not modified')) throw error;
      });
    },
    delete: (to, messageId) => inChat(to, (chatId) => bot.deleteMessage(chatId, Number(messageId))),
    async draft(to, message, draftId) {
      if (to.group) return isChannelInbox(to);
      const { text, entities } = formatFor(to, message);
      return inChat(to, (chatId) => bot.sendMessageDraft(chatId, draftId, text, { entities, ...threadOf(to) }));
    },
    typing: (to) => isChannelInbox(to) || inChat(to, (chatId) => bot.sendChatAction(chatId, 'typing', threadOf(to))),
  };
}
