import { sendError } from '@threadkeep/channel';
import { messageOf, ThreadkeepError } from '@threadkeep/sdk';
import { pause } from '@threadkeep/util';
import type { Api } from 'grammy';
import type { Update, UserFromGetMe } from 'grammy/types';
import type { ApiFailure } from './failure.js';

const POLL_SECONDS = 30;
const IDLE_PAUSE_MS = 50;

function asListenError(error: unknown): ThreadkeepError {
  const { error_code: code, parameters } = error as ApiFailure;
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
export async function poll(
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
