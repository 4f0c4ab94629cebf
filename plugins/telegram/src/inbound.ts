import type { Origin } from '@threadkeep/sdk';
import type { Message, UserFromGetMe } from 'grammy/types';
import { rulesFor, type Settings } from './settings.js';

const ATTACHMENTS = ['photo', 'video', 'voice', 'audio', 'document', 'sticker', 'location'] as const;

export function originOf(message: Message): Origin {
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
    channel: 'telegram',
    // Anonymous admins and channels all share one stand-in user, so they are known by their chat.
    senderId: String(senderChat?.id ?? from?.id ?? chat.id),
    senderName: senderChat?.title ?? from?.first_name,
    group: chat.type === 'private' ? undefined : { id: String(chat.id), subject: chat.title },
    threadId: threadId === undefined ? undefined : String(threadId),
    raw: { chat, is_topic_message, message_thread_id, direct_messages_topic, migrate_to_chat_id, migrate_from_chat_id },
  };
}

/** Why a sender is not heard; undefined if they are. `formerId` is the group's id before it became a supergroup. */
export function refusalOf(
  settings: Settings,
  { senderId, group, threadId }: Origin,
  formerId: string | undefined,
): string | undefined {
  const lists = (ids: string[] | undefined): boolean => ids?.some((id) => id === '*' || id === senderId) ?? false;
  if (!group) {
    const isAdmitted = settings.dmPolicy === 'open' || (settings.dmPolicy !== 'disabled' && lists(settings.allowFrom));
    return isAdmitted ? undefined : `user ${senderId} is not in channels.telegram.allowFrom`;
  }
  const rules = rulesFor(settings, [formerId, group.id], threadId);
  const isOpen = settings.groupPolicy === 'open';
  if (settings.groupPolicy === 'disabled' || rules?.enabled === false || !(rules || isOpen))
    return `group ${group.id} is not in channels.telegram.groups`;
  const heard = rules?.allowFrom ?? (isOpen ? undefined : (settings.groupAllowFrom ?? settings.allowFrom));
  return !heard || lists(heard) ? undefined : `user ${senderId} is not allowed in group ${group.id}`;
}

/** Whether an allow list names this member of a group by id. */
export function isListed(
  settings: Settings,
  { senderId, group, threadId }: Origin,
  formerId: string | undefined,
): boolean {
  const rules = rulesFor(settings, [formerId, group?.id], threadId);
  return (rules?.allowFrom ?? settings.groupAllowFrom ?? settings.allowFrom ?? []).includes(senderId);
}

/** What a message says, and whether it speaks to this bot. Undefined for service messages and other bots' commands. */
export function contentOf(message: Message, me: UserFromGetMe): { text: string; isAddressed: boolean } | undefined {
  const written = message.text ?? message.caption ?? '';
  const entities = message.entities ?? message.caption_entities ?? [];
  const handle = `@${me.username}`.toLowerCase();
  const command = entities.find(({ type, offset }) => type === 'bot_command' && offset === 0);
  if (command) {
    const [name = '', target] = written.slice(0, command.length).split(/(?=@)/);
    return (target?.toLowerCase() ?? handle) === handle
      ? { text: name + written.slice(command.length), isAddressed: true }
      : undefined;
  }

  const attachment = ATTACHMENTS.find((kind) => message[kind]);
  const said = written.toLowerCase().startsWith(`${handle} /`) ? written.slice(handle.length + 1) : written;
  const text = [attachment && `[A ${attachment} is attached, which you cannot open.]`, said].filter(Boolean).join('\n');
  const isMentioned = entities.some((entity) =>
    entity.type === 'text_mention'
      ? entity.user.id === me.id
      : entity.type === 'mention' &&
        written.slice(entity.offset, entity.offset + entity.length).toLowerCase() === handle,
  );
  // In a topic, every message "replies" to the one that created the topic.
  const replied = message.reply_to_message?.forum_topic_created ? undefined : message.reply_to_message;
  return text.trim() ? { text, isAddressed: isMentioned || replied?.from?.id === me.id } : undefined;
}
