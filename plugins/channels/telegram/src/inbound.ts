import type { ChannelEvent, Quote } from '@threadkeep/channel';
import type { Origin } from '@threadkeep/sdk';
import type { Message, MessageOrigin, Update, UserFromGetMe } from 'grammy/types';
import { attachmentsOf, isQuotation, wordsOf } from './content.js';

export function originOf(message: Message): Omit<Origin, 'channel'> {
  const {
    chat,
    from,
    sender_chat: senderChat,
    is_topic_message,
    message_thread_id,
    direct_messages_topic,
    migrate_to_chat_id,
    migrate_from_chat_id,
  } = message;
  const threadId = direct_messages_topic?.topic_id ?? (is_topic_message ? message_thread_id : undefined);
  return {
    // Anonymous admins and channels all share one stand-in user, so they are known by their chat.
    senderId: String(senderChat?.id ?? from?.id ?? chat.id),
    senderName: senderChat?.title ?? from?.first_name,
    group: chat.type === 'private' ? undefined : { id: String(chat.id), subject: chat.title },
    threadId: threadId === undefined ? undefined : String(threadId),
    raw: { chat, is_topic_message, message_thread_id, direct_messages_topic, migrate_to_chat_id, migrate_from_chat_id },
  };
}

function authorOf(origin: MessageOrigin): string | undefined {
  if (origin.type === 'user') return origin.sender_user.first_name;
  if (origin.type === 'hidden_user') return origin.sender_user_name;
  return origin.type === 'chat' ? origin.sender_chat.title : origin.chat.title;
}

/** In a topic, every message "replies" to the one that created the topic. */
const repliedTo = ({ reply_to_message: replied }: Message): Message | undefined =>
  replied?.forum_topic_created ? undefined : replied;

function replyQuote(message: Message, me: UserFromGetMe): Quote[] {
  const { quote, external_reply: external, reply_to_story: story } = message;
  const replied = repliedTo(message);
  if (!replied && !external) return story ? [{ kind: 'reply', text: '[a story]' }] : [];
  const origin = external?.origin ?? replied?.forward_origin;
  const sender = replied?.from?.id === me.id ? 'you' : replied && originOf(replied).senderName;
  const text = quote?.text ?? wordsOf(replied ?? { ...external, chat: undefined });
  return [{ kind: 'reply', from: origin ? authorOf(origin) : sender, text: text || '[no text]' }];
}

/** The sender's own words, and whether they name this bot. Undefined for a command that names another. */
function ownWords(message: Message, me: UserFromGetMe): { text: string; isMention: boolean } | undefined {
  const written = message.text ?? message.caption ?? '';
  const all = message.entities ?? message.caption_entities ?? [];
  const quotations = all.filter(isQuotation);
  const entities = all.filter(
    ({ offset: at }) => !quotations.some(({ offset, length }) => offset <= at && at < offset + length),
  );
  const handle = `@${me.username}`.toLowerCase();
  const command = entities.find(({ type, offset }) => type === 'bot_command' && offset === 0);
  if (command) {
    const [name = '', target] = written.slice(0, command.length).split(/(?=@)/);
    if (target && target.toLowerCase() !== handle) return undefined;
    return { text: name + written.slice(command.length), isMention: target !== undefined };
  }

  const words = wordsOf(message);
  const isMention = entities.some((entity) =>
    entity.type === 'text_mention'
      ? entity.user.id === me.id
      : entity.type === 'mention' &&
        written.slice(entity.offset, entity.offset + entity.length).toLowerCase() === handle,
  );
  // A rich message has no entities.
  const isNamed = message.rich_message !== undefined && words.toLowerCase().match(/@\w+/g)?.includes(handle);
  const rest = words.toLowerCase().startsWith(handle)
    ? /^[\s,:]+(\S[^]*)/.exec(words.slice(handle.length))?.[1]
    : undefined;
  return { text: rest ?? words, isMention: isMention || Boolean(isNamed) };
}

function eventOf(message: Message, me: UserFromGetMe): Omit<ChannelEvent, 'id'> | undefined {
  const { forward_origin: forwarded, from, sender_chat: senderChat, message_id: messageId } = message;
  const own = forwarded ? { text: '', isMention: false } : ownWords(message, me);
  const attachments = attachmentsOf(message);
  const words = wordsOf(message);
  // A service message, such as that of a pin, can reply to another too.
  if (!own || !(words.trim() || attachments.length > 0)) return undefined;

  const replied = repliedTo(message);
  const quotedFiles = attachmentsOf(replied ?? { ...message.external_reply, chat: undefined });
  return {
    ...originOf(message),
    messageId: String(messageId),
    text: own.text,
    isMention: own.isMention || replied?.from?.id === me.id,
    isBot: from?.is_bot && !senderChat,
    quotes: [
      ...replyQuote(message, me),
      ...(forwarded ? [{ kind: 'forward' as const, from: authorOf(forwarded), text: words || '[no text]' }] : []),
    ],
    attachments: [
      ...quotedFiles.map((file) => ({ ...file, kind: `${file.kind} of the message replied to` })),
      ...attachments,
    ],
    sentAt: message.date * 1000,
    mayContinue: message.media_group_id !== undefined,
  };
}

/** A client sends the comment on a forward as a message of its own, just before it. */
function isCommentOn(message: Message, next: Message | undefined): boolean {
  const isSameSender = next?.chat.id === message.chat.id && next.from?.id === message.from?.id;
  return isSameSender && next.forward_origin !== undefined && next.date - message.date <= 1;
}

export function eventsOf(updates: readonly Update[], me: UserFromGetMe): ChannelEvent[] {
  return updates.flatMap(({ update_id: updateId, message }, index) => {
    const event = message && eventOf(message, me);
    if (!event) return [];
    const mayContinue = event.mayContinue || isCommentOn(message, updates[index + 1]?.message);
    return { ...event, id: `${me.id}:${updateId}:${message.chat.id}:${message.message_id}`, mayContinue };
  });
}
