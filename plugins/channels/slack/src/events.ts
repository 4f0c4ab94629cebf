import { type Attachment, type ChannelEvent, type Quote, refusalOf } from '@threadkeep/channel';
import { bodyOf, type Card, cardText, filesOf, isOwnTable, type MessageEvent, type SlackFile } from './message.js';
import {
  type Directory,
  isByPerson,
  mentions,
  readable,
  type Surroundings,
  withoutOpeningMention,
  withSlash,
} from './reading.js';
import { rulesFor } from './settings.js';
import { Thread } from './threads.js';

const CLIPS: Record<string, string> = { slack_audio: 'voice message', slack_video: 'video clip' };

function attachmentOf(file: SlackFile): Attachment {
  const { url_private: url, mimetype: mimeType, size } = file;
  const kind = CLIPS[file.subtype ?? ''] ?? (mimeType?.startsWith('image/') ? 'image' : 'file');
  return { kind, name: file.name ?? file.title ?? undefined, mimeType, size, ref: file.is_external ? undefined : url };
}

async function forwardOf(card: Card, directory: Directory): Promise<Quote> {
  const from = card.author_name || card.service_name;
  return { kind: 'forward', from, text: await readable(cardText(card), directory) };
}

/** Adds what takes calls to Slack: names, and the thread so far. */
async function completed(bare: ChannelEvent, event: MessageEvent, around: Surroundings): Promise<ChannelEvent> {
  const { bot, directory } = around;
  const { text: body, senderId, group, threadId } = bare;
  const cards = event.attachments?.filter((card) => !isOwnTable(card)) ?? [];
  const isNamed = !group || mentions(body, bot);
  const thread = threadId ? new Thread(threadId, event, { ...bare, channel: 'slack' }, around) : undefined;
  const [senderName, channelName, words, forwards, earlier] = await Promise.all([
    directory.person(senderId),
    group?.type === 'channel' ? directory.channel(group.id) : undefined,
    readable(withoutOpeningMention(body, bot).trim(), directory),
    Promise.all(cards.map((card) => forwardOf(card, directory))),
    thread?.earlier() ?? [],
  ]);
  thread?.note(event);
  const isMention = isNamed || (thread?.isFollowUp(event) ?? false);
  const attachments = filesOf(event).map(attachmentOf);
  const quotes = [...earlier, ...forwards];
  // A mention alone is a call for attention, and must not vanish as an empty message.
  const text = words || quotes.length > 0 || attachments.length > 0 ? words : await readable(body, directory);
  return {
    ...bare,
    senderName,
    text: isMention ? withSlash(text, around) : text,
    quotes,
    attachments,
    ...(group && { isMention, group: { ...group, subject: channelName && `#${channelName}` } }),
  };
}

/** The group that a conversation of this `channel_type` is. Undefined for a direct one. */
export function groupOf(channel: string, type: string): ChannelEvent['group'] {
  if (type === 'im' || type === 'app_home') return undefined;
  return { id: channel, type: type === 'mpim' ? 'group' : 'channel' };
}

/** What a person wrote. Undefined for any other event. */
export async function eventOf(event: MessageEvent, around: Surroundings): Promise<ChannelEvent | undefined> {
  const { bot, settings, directory, threads } = around;
  const { channel, ts, user, thread_ts: thread, attachments: cards = [] } = event;
  // A follow-up can come before the call that sent our reply has returned, but not before its event.
  if (user === bot && thread) threads.note('joined', channel, thread, ts);
  if (!user || !isByPerson(event, bot)) return undefined;
  // Taken for a channel, a group DM would get a channel's rules. Its `message` event says which it is.
  const type = event.channel_type ?? (await directory.typeOf(channel));
  if (!type) return undefined;

  const group = groupOf(channel, type);
  const bare: ChannelEvent = {
    // The same for the `message` and the `app_mention` of one mention.
    id: `${channel}:${ts}`,
    messageId: ts,
    sentAt: Number(ts) * 1000,
    senderId: user,
    threadId: thread === ts ? undefined : thread,
    text: [bodyOf(event), ...cards.filter(isOwnTable).map(cardText)].join('\n'),
    ...(group ? { group } : { raw: { channel } }),
  };
  // A stranger must not use up the app's rate limits. The kit refuses the message, and logs why.
  const from = { ...bare, channel: 'slack' };
  return refusalOf(settings, from, rulesFor(settings, from), 'channels.slack') ? bare : completed(bare, event, around);
}
