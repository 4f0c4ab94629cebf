import type { Attachment, ChannelEvent, Quote } from '@threadkeep/channel';
import { isRetryable } from '@threadkeep/sdk';
import { bodyOf, cardText, filesOf, isOwnTable } from './cards.js';
import type { Directory } from './directory.js';
import type { Card, MessageEvent, SlackFile, SlackMessage } from './message.js';
import { mentions, readable, withoutOpeningMention } from './readable.js';
import type { SlackSettings } from './settings.js';
import type { Threads } from './threads.js';

/** Any other subtype is an edit, a deletion or a line of Slack's own. */
const WRITTEN = new Set([undefined, 'file_share', 'thread_broadcast', 'me_message', 'message_share']);
const CLIPS: Record<string, string> = { slack_audio: 'voice message', slack_video: 'video clip' };
const EARLIER_REPLIES = 20;
const UNREAD_THREAD: Quote = { kind: 'reply', text: '[The earlier messages of this thread could not be read.]' };

/** What it takes to make sense of one account's events. */
export interface Surroundings {
  /** The bot's user id. */
  bot: string;
  botToken: string;
  settings: SlackSettings;
  directory: Directory;
  threads: Threads;
  isCommand(name: string): boolean;
}

function attachmentOf(file: SlackFile, botToken: string): Attachment {
  const { url_private: url, mimetype: mimeType, size } = file;
  const kind = CLIPS[file.subtype ?? ''] ?? (mimeType?.startsWith('image/') ? 'image' : 'file');
  const attachment = { kind, name: file.name ?? file.title ?? undefined, mimeType, size };
  if (!url || file.is_external) return attachment;
  return { ...attachment, locate: () => ({ url, headers: { authorization: `Bearer ${botToken}` } }) };
}

async function forwardOf(card: Card, directory: Directory): Promise<Quote> {
  const from = card.author_name || card.service_name;
  return { kind: 'forward', from, text: await readable(cardText(card), directory) };
}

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
async function threadContext(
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

/** Slack keeps a message that starts with a slash for its own commands, so `!new` stands for `/new`. */
function withSlash(text: string, { isCommand }: Surroundings): string {
  const name = /^!([a-z][\w-]*)(?::|\s|$)/i.exec(text)?.[1];
  return name && isCommand(name.toLowerCase()) ? `/${text.slice(1)}` : text;
}

/** What a person wrote. Undefined for any other event. */
export async function eventOf(event: MessageEvent, around: Surroundings): Promise<ChannelEvent | undefined> {
  const { bot, botToken, directory, threads } = around;
  const { channel, ts, user, thread_ts: thread, attachments: cards = [] } = event;
  // A follow-up can come before the call that sent our reply has returned, but not before its event.
  if (user === bot && thread) threads.noteReply(channel, thread);
  // An edit that adds a mention comes as an `app_mention`.
  if (!WRITTEN.has(event.subtype) || event.edited) return undefined;
  if (!user || event.bot_id || user === bot || user === 'USLACKBOT') return undefined;
  // Taken for a channel, a group DM would get a channel's rules. Its `message` event says which it is.
  const type = event.channel_type ?? (await directory.typeOf(channel));
  if (!type) return undefined;

  const isDirect = type === 'im' || type === 'app_home';
  const body = [bodyOf(event), ...cards.filter(isOwnTable).map(cardText)].join('\n');
  const isNamed = isDirect || mentions(body, bot);
  const [senderName, channelName, words, forwards, { isFollowUp, earlier }] = await Promise.all([
    directory.person(user),
    isDirect || type === 'mpim' ? undefined : directory.channel(channel),
    readable(withoutOpeningMention(body, bot), directory),
    Promise.all(cards.filter((card) => !isOwnTable(card)).map((card) => forwardOf(card, directory))),
    threadContext(event, isNamed, around),
  ]);
  const isMention = isNamed || isFollowUp;
  const attachments = filesOf(event).map((file) => attachmentOf(file, botToken));
  const quotes = [...earlier, ...forwards];
  // A bare mention is a call for attention, and must not vanish as an empty message.
  const isBare = !words.trim() && quotes.length === 0 && attachments.length === 0;
  const text = isBare ? await readable(body, directory) : words.trim();
  return {
    // The same for the `message` and the `app_mention` of one mention.
    id: `${channel}:${ts}`,
    messageId: ts,
    senderId: user,
    senderName,
    threadId: thread === ts ? undefined : thread,
    text: isMention ? withSlash(text, around) : text,
    quotes,
    attachments,
    ...(isDirect
      ? { raw: { channel } }
      : {
          isMention,
          group: {
            id: channel,
            type: type === 'mpim' ? 'group' : 'channel',
            subject: channelName && `#${channelName}`,
          },
        }),
  };
}
