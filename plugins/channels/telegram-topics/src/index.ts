import { definePlugin, type Origin, type Plugin } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';

/** The fields of a Bot API message that say where it was written. */
export interface TelegramPlace {
  chat: { id: number; type?: string; title?: string; is_forum?: boolean; is_direct_messages?: boolean };
  message_thread_id?: number;
  is_topic_message?: boolean;
  direct_messages_topic?: { topic_id: number };
  migrate_to_chat_id?: number;
  migrate_from_chat_id?: number;
}

const GENERAL_TOPIC = '1';

function placeOf({ raw }: Origin): TelegramPlace | undefined {
  return typeof raw === 'object' && raw && 'chat' in raw ? (raw as TelegramPlace) : undefined;
}

/** The topic that a message is in. With the Bot API's message at hand, that decides; otherwise the origin's thread is taken for one. */
function topicOf(from: Origin): string | undefined {
  const place = placeOf(from);
  if (!place) return from.threadId;
  if (place.direct_messages_topic) return String(place.direct_messages_topic.topic_id);
  // Replies outside forums have a thread id too, and General has none.
  if (place.is_topic_message && place.message_thread_id) return String(place.message_thread_id);
  return place.chat.is_forum ? GENERAL_TOPIC : undefined;
}

/** Maps each supergroup's id to the id that it had as a plain group. */
const MIGRATIONS = 'telegram/migrations';
type Migrations = Record<string, string>;

const isTelegram = (origin: Origin | undefined): origin is Origin => origin?.channel.toLowerCase() === 'telegram';

/** Gives each Telegram topic its own session, and keeps a group's sessions when its id changes. Put the Bot API's message in `from.raw`. */
export const telegramTopics: Plugin = definePlugin({
  name: 'telegram-topics',
  ...BUNDLED,
  requires: ['records'],
  setup(api) {
    async function firstIdOf(from: Origin, id: string): Promise<string> {
      const { migrate_to_chat_id: to, migrate_from_chat_id: before } = placeOf(from) ?? {};
      const moved = to ? { [to]: id } : before ? { [id]: String(before) } : undefined;
      const records = api.use('records');
      const known = moved
        ? await records.updateDocument(MIGRATIONS, (all) => ({ ...(all as Migrations), ...moved }))
        : await records.readDocument(MIGRATIONS);
      return (known as Migrations | undefined)?.[id] ?? id;
    }

    api.on('routeSession', async (route, { from, sessionKey }) => {
      if (!isTelegram(from) || sessionKey !== undefined) return route;
      const topicId = topicOf(from);
      const chatId = from.group?.id ?? from.senderId;
      // Ids of any other shape did not come from Telegram, and keep their general, escaped keys.
      if (!/^-?\d+$/.test(chatId) || !/^\d+$/.test(topicId ?? GENERAL_TOPIC)) return route;

      const chatKey = route.parentKey ?? route.key;
      const base = from.group ? chatKey.replace(/-?\d+$/, await firstIdOf(from, chatId)) : chatKey;
      const key =
        topicId === undefined ? base : from.group ? `${base}:topic:${topicId}` : `${base}:thread:${chatId}:${topicId}`;
      if (key === route.key) return route;
      // A topic is a conversation of its own, so it forks nothing.
      return {
        ...route,
        key,
        topicId,
        parentKey: undefined,
        main: false,
        patch: { ...route.patch, exactKey: key, lastThreadId: topicId ?? null },
      };
    });

    // `to.threadId` becomes what `message_thread_id` must be: Telegram refuses General's id.
    api.on('filterDelivery', (delivery) => {
      const { to } = delivery;
      if (!isTelegram(to)) return delivery;
      const topicId = topicOf(to);
      const isGroup = Boolean(to.group) || to.senderId.startsWith('-');
      return { ...delivery, to: { ...to, threadId: isGroup && topicId === GENERAL_TOPIC ? undefined : topicId } };
    });
  },
});
