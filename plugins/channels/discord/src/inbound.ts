import type { Attachment, ChannelEvent, Quote } from '@threadkeep/channel';
import {
  type APIAttachment,
  type APIEmbed,
  type APIMessage,
  type APIMessageSnapshotFields,
  type APIRole,
  type APIUser,
  EmbedType,
  type GatewayMessageEventExtraFields,
  MessageFlags,
  MessageType,
} from 'discord-api-types/v10';
import type { Directory, Located } from './directory.js';
import type { Lookup } from './rest.js';
import { type Raw, rulesIn, type Settings } from './settings.js';
import { timeOf } from './snowflake.js';

/** A message, or the copy of one in a forward. */
type Body = APIMessageSnapshotFields & Pick<APIMessage, 'poll' | 'activity'>;
type Component = { content?: string; components?: Component[] };

const TAG = /<@!?(?<user>\d+)>|<@&(?<role>\d+)>|<a?(?<emoji>:\w+:)\d+>|<t:(?<seconds>\d{1,11})(?::\w)?>/g;

function nameOf(user: APIUser, member?: { nick?: string | null }): string {
  return member?.nick ?? user.global_name ?? user.username;
}

/** A text with its tags as a person sees them. */
function readable(text: string, { mentions }: Body, roles: readonly APIRole[]): string {
  return text.replace(TAG, (tag, userId?: string, roleId?: string, emoji?: string, seconds?: string) => {
    if (seconds) return new Date(Number(seconds) * 1000).toISOString();
    const user: (APIUser & { member?: { nick?: string | null } }) | undefined = mentions.find(
      ({ id }) => id === userId,
    );
    const name = user ? nameOf(user, user.member) : roles.find(({ id }) => id === roleId)?.name;
    return emoji ?? (name ? `@${name}` : tag);
  });
}

function pollLines({ poll }: Body): string[] {
  if (!poll) return [];
  return [`[Poll] ${poll.question.text}`, ...poll.answers.map(({ poll_media: { text } }) => `- ${text}`)];
}

/** A link's preview is left out, since the address is in the text. */
function embedLines({ type = EmbedType.Rich, title, description, fields = [] }: APIEmbed): (string | undefined)[] {
  return type === EmbedType.Rich ? [title, description, ...fields.map(({ name, value }) => `${name}: ${value}`)] : [];
}

const componentLines = ({ content, components = [] }: Component): (string | undefined)[] => [
  content,
  ...components.flatMap(componentLines),
];

/** What the author wrote. */
function textOf(body: Body, roles: readonly APIRole[]): string {
  return readable([body.content, ...pollLines(body)].filter(Boolean).join('\n'), body, roles);
}

/** The same, with the cards in which bots write. */
function wholeTextOf(body: Body, roles: readonly APIRole[]): string {
  const cards = [
    ...body.embeds.flatMap(embedLines),
    ...((body.components ?? []) as Component[]).flatMap(componentLines),
  ];
  return [textOf(body, roles), ...cards.map((line) => readable(line ?? '', body, roles))].filter(Boolean).join('\n');
}

function kindOf({ content_type: mimeType = '' }: APIAttachment, flags = 0): string {
  if (flags & MessageFlags.IsVoiceMessage) return 'voice message';
  return /^(image|video|audio)\//.exec(mimeType)?.[1] ?? 'file';
}

function attachmentsOf({ attachments, sticker_items: stickers = [], activity, flags }: Body): Attachment[] {
  return [
    ...attachments.map((file) => ({
      kind: kindOf(file, flags),
      name: file.filename,
      mimeType: file.content_type?.split(';')[0],
      size: file.size,
      ref: file.url,
    })),
    ...stickers.map(({ name }) => ({ kind: 'sticker', name })),
    ...(activity ? [{ kind: 'invitation to an activity' }] : []),
  ];
}

const forwardsIn = ({ message_snapshots: snapshots = [] }: APIMessage): Body[] =>
  snapshots.map(({ message }) => message);

/** A message's own words, and all that comes with them. `repliedTo` is null if that message was deleted. */
function wordsOf(
  message: APIMessage,
  repliedTo: APIMessage | null | undefined,
  botId: string,
  roles: readonly APIRole[],
): Pick<ChannelEvent, 'text' | 'quotes' | 'attachments'> {
  const text = textOf({ ...message, content: withoutOpeningTag(message.content, tagsOf(botId, roles)) }, roles);
  // Discord does not say who wrote a forwarded message.
  const quotes: Quote[] = forwardsIn(message).map((body) => ({ kind: 'forward', text: wholeTextOf(body, roles) }));
  const attachments = [message, ...forwardsIn(message)].flatMap(attachmentsOf);
  if (repliedTo === null) quotes.push({ kind: 'reply', text: '[A message that is no longer there.]' });
  if (repliedTo) {
    const bodies = [repliedTo, ...forwardsIn(repliedTo)];
    const quoted = bodies.map((body) => wholeTextOf(body, roles)).join('\n');
    quotes.push({ kind: 'reply', from: nameOf(repliedTo.author), text: quoted.trim() });
    for (const attachment of bodies.flatMap(attachmentsOf))
      attachments.push({ ...attachment, kind: `${attachment.kind} of the quoted message` });
  }
  const isEmpty = !text.trim() && quotes.length === 0 && attachments.length === 0;
  return { text, quotes, attachments: isEmpty ? [{ kind: 'something that is not text' }] : attachments };
}

/** From the gateway, or from the history, which leaves out `member`. */
export type Message = APIMessage & Pick<GatewayMessageEventExtraFields, 'guild_id' | 'member'>;

/** One bot's view of Discord. */
export interface Reader {
  botId: string;
  settings: Settings;
  directory: Directory;
  lookup: Lookup;
}

/** The other types are Discord's own notices, such as that of a pin, though they name a person as their author. */
const WRITTEN = [MessageType.Default, MessageType.Reply];
const QUOTED_OR_CODE = /```[^]*?```|`[^`]+`|^>>> [^]*|^> .*/gm;

/** The tags that name the bot. A client offers the bot's own role under the same name as the bot. */
function tagsOf(botId: string, roles: readonly APIRole[]): string[] {
  const own = roles.filter(({ tags }) => tags?.bot_id === botId);
  return [`<@${botId}>`, `<@!${botId}>`, ...own.map(({ id }) => `<@&${id}>`)];
}

function namesBot({ content, referenced_message: repliedTo, type }: Message, botId: string, tags: string[]): boolean {
  const ownWords = content.replace(QUOTED_OR_CODE, '');
  return tags.some((tag) => ownWords.includes(tag)) || (type === MessageType.Reply && repliedTo?.author.id === botId);
}

/** A mention that is all there is stays, so that it gets an answer. */
function withoutOpeningTag(content: string, tags: string[]): string {
  const tag = tags.find((each) => content.startsWith(each));
  return (tag && content.slice(tag.length).replace(/^[\s,:]+/, '')) || content;
}

/** A person's message as the kit takes it. Without `place` it is a direct one. Undefined if it is to start nothing. */
export async function eventOf(
  { botId, settings, directory }: Reader,
  message: Message,
  place: Located | undefined,
  hasSession: boolean,
): Promise<ChannelEvent | undefined> {
  const { id, author, mentions, mention_roles: mentionedRoles } = message;
  let repliedTo = message.type === MessageType.Reply ? (message.referenced_message ?? null) : undefined;
  if (!place) {
    const raw: Raw = { channelId: message.channel_id };
    return { id, senderId: author.id, senderName: nameOf(author), raw, ...wordsOf(message, repliedTo, botId, []) };
  }
  const { guildId, channelId, channelName, threadId, joinedAt = Infinity } = place;
  const rules = rulesIn(settings, place);
  const roles = rules && message.content.includes('<@&') ? await directory.rolesIn(guildId) : [];
  const isMention = namesBot(message, botId, tagsOf(botId, roles));
  const namesOthers = mentionedRoles.length > 0 || mentions.some((user) => user.id !== botId);
  if (!isMention && rules?.ignoreOtherMentions && namesOthers) return undefined;
  // Without the intent, Discord blanks every other message.
  if (settings.intents?.messageContent === false && !mentions.some((user) => user.id === botId)) return undefined;

  const member = message.member ?? (rules?.roles && (await directory.member(guildId, author.id)));
  const opensSession = threadId && threadId !== id && isMention && !hasSession;
  if (opensSession && !repliedTo && rules && rules.includeThreadStarter !== false)
    repliedTo = (await directory.starterOf(channelId, threadId)) ?? repliedTo;
  const raw: Raw = {
    channelId: message.channel_id,
    guildId,
    // Every member has the role that shares the server's id.
    roles: rules?.roles?.filter((role) => role === guildId || member?.roles.includes(role)),
    isFollowUp: joinedAt <= timeOf(id),
  };
  return {
    id,
    senderId: author.id,
    senderName: nameOf(author, member),
    group: { id: channelId, type: 'channel', subject: channelName },
    threadId,
    isMention,
    raw,
    ...wordsOf(message, repliedTo, botId, roles),
  };
}

/** Whether a person wrote it. A webhook can take any name. */
export function isFromPerson({ type, author, webhook_id: webhookId }: Message): boolean {
  return WRITTEN.includes(type) && !author.bot && !author.system && !webhookId;
}
