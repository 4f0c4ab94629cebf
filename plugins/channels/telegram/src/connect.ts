import { readFile } from 'node:fs/promises';
import { type Connecting, markupError, type OutgoingMessage, type Platform, sendError } from '@threadkeep/channel';
import { isRetryable, messageOf, type Origin, ThreadkeepError } from '@threadkeep/sdk';
import { pause } from '@threadkeep/util';
import { Api, type GrammyError } from 'grammy';
import type { Message, Update, UserFromGetMe } from 'grammy/types';
import { format } from './format.js';
import { eventsOf, originOf } from './inbound.js';
import { rulesFor, type Settings } from './settings.js';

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

function outbound(bot: Api): Required<Pick<Platform, 'send' | 'edit' | 'delete' | 'draft' | 'typing'>> {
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

/** Longer than a long poll. */
const CALL_TIMEOUT_SECONDS = 60;

async function tokenOf({ settings: { botToken, tokenFile }, accountId, api }: Connecting<Settings>): Promise<string> {
  const unreadable = (error: unknown): never => {
    throw new ThreadkeepError('CONFIG_INVALID', `Cannot read tokenFile. ${messageOf(error)}`);
  };
  const fromEnv = accountId === undefined ? api.env.TELEGRAM_BOT_TOKEN : undefined;
  const token = botToken ?? (tokenFile ? (await readFile(tokenFile, 'utf8').catch(unreadable)).trim() : fromEnv);
  if (!token) throw new ThreadkeepError('CONFIG_INVALID', 'The bot is off: set botToken under channels.telegram.');
  return token;
}

export async function connect(connecting: Connecting<Settings>): Promise<Platform> {
  const { settings, accountId, api } = connecting;
  const token = await tokenOf(connecting);
  const apiRoot = settings.apiRoot?.replace(/\/+$/, '') ?? 'https://api.telegram.org';
  const bot = new Api(token, { apiRoot, timeoutSeconds: CALL_TIMEOUT_SECONDS });

  /** Routing notes a group's new id, whoever upgraded it. */
  async function noteMigration(message: Message): Promise<void> {
    if (!(message.migrate_to_chat_id ?? message.migrate_from_chat_id)) return;
    const from = { channel: 'telegram', accountId, ...originOf(message) };
    if (settings.groupPolicy === 'open' || (await rulesFor(settings, from, api))) await api.route({ text: '', from });
  }

  /** What would fail again each time must not hold up every chat. */
  function tolerate(error: unknown): void {
    if (isRetryable(error)) throw error;
    api.log.error(`A Telegram update was skipped. ${messageOf(error)}`);
  }

  return {
    ...outbound(bot),
    check: () => bot.getMe(),
    locate: async (fileId) => ({ url: `${apiRoot}/file/bot${token}/${(await bot.getFile(fileId)).file_path}` }),
    fileOrigins: [apiRoot],
    secrets: [token],
    listen: ({ receive, signal }) =>
      poll(bot, signal, async (updates, me) => {
        for (const { message } of updates) if (message) await noteMigration(message).catch(tolerate);
        await Promise.all(eventsOf(updates, me).map((event) => receive(event).catch(tolerate)));
      }),
  };
}

const POLL_SECONDS = 30;
const IDLE_PAUSE_MS = 50;

function asListenError(error: unknown): ThreadkeepError {
  const { error_code: code, parameters } = error as Partial<GrammyError>;
  if (code === 401 || code === 404)
    return new ThreadkeepError(
      'CONFIG_INVALID',
      'The server rejected the bot token. Correct botToken under channels.telegram.',
    );
  const advice = code === 409 ? ' Stop the other program that uses this bot, or delete its webhook.' : '';
  return sendError(messageOf(error) + advice, undefined, parameters?.retry_after);
}

/**
 * Fetches updates until `stop` aborts. Asking for the next batch confirms the last, so that happens only
 * once `store` has made all of it durable. grammY's own runner confirms earlier, and loses updates in a crash.
 */
async function poll(
  api: Api,
  stop: AbortSignal,
  store: (updates: Update[], me: UserFromGetMe) => Promise<void>,
): Promise<void> {
  const signal = stop as Parameters<Api['getMe']>[0];
  try {
    const me = await api.getMe(signal);
    for (let offset: number | undefined; !stop.aborted; ) {
      const updates = await api.getUpdates({ offset, timeout: POLL_SECONDS, allowed_updates: ['message'] }, signal);
      await store(updates, me);
      // After a quiet week ids start again at random, and an old offset could confirm new updates unseen.
      offset = updates.length > 0 ? (updates.at(-1)?.update_id ?? 0) + 1 : undefined;
      if (updates.length === 0) await pause(IDLE_PAUSE_MS, stop);
    }
  } catch (error) {
    throw asListenError(error);
  }
}
