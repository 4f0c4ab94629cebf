import { setTimeout as sleep } from 'node:timers/promises';
import { type Logger, messageOf } from '@threadkeep/sdk';
import type { Api } from 'grammy';
import type { Update, UserFromGetMe } from 'grammy/types';

const POLL_SECONDS = 30;
const PAUSE_MS = { idle: 50, first: 500, longest: 30_000 };

/** A refusal by the Bot API, as grammY reports it. */
export interface ApiFailure {
  error_code?: number;
  description?: string;
  parameters?: { retry_after?: number; migrate_to_chat_id?: number };
}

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
  const pause = (ms: number): Promise<void> => sleep(ms, undefined, { signal: stop }).catch(() => {});
  let me: UserFromGetMe | undefined;
  let offset: number | undefined;
  for (let wait = PAUSE_MS.first; !stop.aborted; ) {
    try {
      me ??= await api.getMe(signal);
      const updates = await api.getUpdates({ offset, timeout: POLL_SECONDS, allowed_updates: ['message'] }, signal);
      for (const update of updates) await store(update, me);
      // After a quiet week ids start again at random, and an old offset could confirm new updates unseen.
      offset = updates.length > 0 ? (updates.at(-1)?.update_id ?? 0) + 1 : undefined;
      wait = PAUSE_MS.first;
      if (updates.length === 0) await pause(PAUSE_MS.idle);
    } catch (error) {
      if (stop.aborted) return;
      const { error_code: code, parameters } = error as ApiFailure;
      if (code === 401 || code === 404)
        return log.error('Telegram rejected the bot token. Correct channels.telegram.botToken.');
      log.warn(
        `Telegram: ${messageOf(error)}${code === 409 ? ' Stop the other program that uses this bot, or delete its webhook.' : ''}`,
      );
      await pause(Math.max(wait, 1000 * (parameters?.retry_after ?? 0)));
      wait = Math.min(2 * wait, PAUSE_MS.longest);
    }
  }
}
