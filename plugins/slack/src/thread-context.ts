import type { Quote } from '@threadkeep/channel';
import { isRetryable } from '@threadkeep/sdk';
import { bodyOf, cardText, filesOf } from './cards.js';
import type { Directory } from './directory.js';
import type { MessageEvent, SlackMessage } from './message.js';
import { readable } from './readable.js';
import type { Surroundings } from './surroundings.js';

const EARLIER_REPLIES = 20;
const UNREAD_THREAD: Quote = { kind: 'reply', text: '[The earlier messages of this thread could not be read.]' };

async function replyTo(message: SlackMessage, directory: Directory): Promise<Quote> {
  const { user, username, attachments = [] } = message;
  const files = filesOf(message).map(({ name }) => `[file: ${name ?? 'unnamed'}]`);
  const [from, text] = await Promise.all([
    user && directory.person(user),
    readable([bodyOf(message), ...attachments.map(cardText)].join('\n').trim(), directory),
  ]);
  return { kind: 'reply', from: from ?? username ?? user, text: [text, ...files].join('\n').trim() };
}

/** Whether a reply in a thread is for the bot without naming it, and what was said there before the bot took part. */
export async function threadContext(
  { channel, ts, thread_ts: thread, parent_user_id: starter }: MessageEvent,
  isNamed: boolean,
  { bot, settings, threads, directory }: Surroundings,
): Promise<{ isFollowUp: boolean; earlier: Quote[] }> {
  if (!thread || thread === ts) return { isFollowUp: false, earlier: [] };
  const { requireExplicitMention = false, initialHistoryLimit = EARLIER_REPLIES } = settings.thread;
  const isFollowUp = (): boolean =>
    !requireExplicitMention && (starter === bot || threads.hasReplied(channel, thread) === true);
  const isAddressed = isNamed || isFollowUp();
  const known = threads.hasReplied(channel, thread);
  if (known || (known === false && !isAddressed)) return { isFollowUp: isFollowUp(), earlier: [] };

  let messages: SlackMessage[];
  try {
    messages = await threads.read(channel, thread, bot);
  } catch (error) {
    // It may be a follow-up. Unacknowledged, it comes again.
    if (!isAddressed && !requireExplicitMention && isRetryable(error)) throw error;
    return { isFollowUp: isFollowUp(), earlier: [UNREAD_THREAD] };
  }
  if (threads.hasReplied(channel, thread)) return { isFollowUp: isFollowUp(), earlier: [] };
  const [first, ...replies] = messages.filter((message) => Number(message.ts) < Number(ts));
  const shown = first ? [first, ...replies.slice(Math.max(0, replies.length - initialHistoryLimit))] : [];
  return { isFollowUp: isFollowUp(), earlier: await Promise.all(shown.map((each) => replyTo(each, directory))) };
}
