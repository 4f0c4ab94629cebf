import { isRetryable, type Logger, messageOf } from '@threadkeep/sdk';
import { type Backoff, pause, STORAGE_BACKOFF, waitAfter } from '@threadkeep/util';
import type { Api } from 'grammy';
import type { Update, UserFromGetMe } from 'grammy/types';
import { type ApiFailure, asSendError } from './failure.js';

const POLL_SECONDS = 30;
const IDLE_PAUSE_MS = 50;
const BACKOFF: Backoff = { firstMs: 500, longestMs: 15_000 };

/**
 * Fetches updates until `stop` aborts. Asking for the next batch confirms the last, so that happens only
 * once `store` has made all of it durable. grammY's own runner confirms earlier, and loses updates in a crash.
 */
export async function poll(
  api: Api,
  store: (update: Update, me: UserFromGetMe) => Promise<void>,
  log: Logger,
  stop: AbortSignal,
): Promise<void> {
  const signal = stop as Parameters<Api['getMe']>[0];
  let me: UserFromGetMe | undefined;
  let offset: number | undefined;
  for (let failures = 0; !stop.aborted; ) {
    try {
      me ??= await api.getMe(signal);
      const updates = await api.getUpdates({ offset, timeout: POLL_SECONDS, allowed_updates: ['message'] }, signal);
      for (const update of updates) {
        await store(update, me).catch((error: unknown) => {
          if (isRetryable(error)) throw error;
          // It would fail again each time, and hold up every chat.
          log.error(`Telegram update ${update.update_id} was skipped. ${messageOf(error)}`);
        });
      }
      // After a quiet week ids start again at random, and an old offset could confirm new updates unseen.
      offset = updates.length > 0 ? (updates.at(-1)?.update_id ?? 0) + 1 : undefined;
      failures = 0;
      if (updates.length === 0) await pause(IDLE_PAUSE_MS, stop);
    } catch (error) {
      if (stop.aborted) return;
      const { error_code: code } = error as ApiFailure;
      if (code === 401 || code === 404)
        return log.error('Telegram rejected the bot token. Correct channels.telegram.botToken.');
      log.warn(
        `Telegram: ${messageOf(error)}${code === 409 ? ' Stop the other program that uses this bot, or delete its webhook.' : ''}`,
      );
      await pause(waitAfter(asSendError(error), isRetryable(error) ? STORAGE_BACKOFF : BACKOFF, ++failures), stop);
    }
  }
}
