import { readFile } from 'node:fs/promises';
import { type Connecting, type Platform, sendError } from '@threadkeep/channel';
import { isRetryable, messageOf, ThreadkeepError } from '@threadkeep/sdk';
import { pause } from '@threadkeep/util';
import { Api, type GrammyError } from 'grammy';
import type { Message, Update, UserFromGetMe } from 'grammy/types';
import { eventsOf, originOf } from './inbound.js';
import { outbound } from './outbound.js';
import { rulesFor, type Settings } from './settings.js';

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
