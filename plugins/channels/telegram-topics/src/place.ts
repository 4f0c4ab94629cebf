import type { Origin } from '@threadkeep/sdk';

/** The fields of a Bot API message that say where it was written. */
export interface TelegramPlace {
  chat: { id: number; type?: string; title?: string; is_forum?: boolean; is_direct_messages?: boolean };
  message_thread_id?: number;
  is_topic_message?: boolean;
  direct_messages_topic?: { topic_id: number };
  migrate_to_chat_id?: number;
  migrate_from_chat_id?: number;
}

export const GENERAL_TOPIC = '1';

export function placeOf({ raw }: Origin): TelegramPlace | undefined {
  return typeof raw === 'object' && raw && 'chat' in raw ? (raw as TelegramPlace) : undefined;
}

/** The topic that a message is in. With the Bot API's message at hand, that decides; otherwise the origin's thread is taken for one. */
export function topicOf(from: Origin): string | undefined {
  const place = placeOf(from);
  if (!place) return from.threadId;
  if (place.direct_messages_topic) return String(place.direct_messages_topic.topic_id);
  // Replies outside forums have a thread id too, and General has none.
  if (place.is_topic_message && place.message_thread_id) return String(place.message_thread_id);
  return place.chat.is_forum ? GENERAL_TOPIC : undefined;
}
