import type { ChannelEvent } from '@threadkeep/channel';
import { type APIMessage, type APIRole, type GatewayMessageEventExtraFields, MessageType } from 'discord-api-types/v10';
import { nameOf, surroundingsOf, textOf } from './content.js';
import type { Directory, Located } from './directory.js';
import { type Raw, rulesIn } from './rules.js';
import type { Settings } from './settings.js';
import { timeOf } from './snowflake.js';

/** From the gateway, or from the history, which leaves out `member`. */
export type Message = APIMessage & Pick<GatewayMessageEventExtraFields, 'guild_id' | 'member'>;

/** One bot's view of Discord. */
export interface Reader {
  botId: string;
  settings: Settings;
  directory: Directory;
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

function wordsOf(
  message: Message,
  repliedTo: APIMessage | null | undefined,
  botId: string,
  roles: readonly APIRole[],
): Pick<ChannelEvent, 'text' | 'quotes' | 'attachments'> {
  const text = textOf({ ...message, content: withoutOpeningTag(message.content, tagsOf(botId, roles)) }, roles);
  const { quotes, attachments } = surroundingsOf(message, repliedTo, roles);
  const isEmpty = !text.trim() && quotes.length === 0 && attachments.length === 0;
  return { text, quotes, attachments: isEmpty ? [{ kind: 'something that is not text' }] : attachments };
}

function repliedToBy({ type, referenced_message: repliedTo }: Message): APIMessage | null | undefined {
  return type === MessageType.Reply ? (repliedTo ?? null) : undefined;
}

async function serverEvent(
  { botId, settings, directory }: Reader,
  message: Message,
  place: Located,
  hasSession: boolean,
): Promise<ChannelEvent | undefined> {
  const { id, author, mentions, mention_roles: mentionedRoles } = message;
  const { guildId, channelId, channelName, threadId, joinedAt = Infinity } = place;
  const rules = rulesIn(settings, place);
  const roles = rules && message.content.includes('<@&') ? await directory.rolesIn(guildId) : [];
  const isMention = namesBot(message, botId, tagsOf(botId, roles));
  const namesOthers = mentionedRoles.length > 0 || mentions.some((user) => user.id !== botId);
  if (!isMention && rules?.ignoreOtherMentions && namesOthers) return undefined;
  // Without the intent, Discord blanks every other message.
  if (settings.intents?.messageContent === false && !mentions.some((user) => user.id === botId)) return undefined;

  const member = message.member ?? (rules?.roles && (await directory.member(guildId, author.id)));
  let repliedTo = repliedToBy(message);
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

/** A person's message as the kit takes it. Without `place` it is a direct one. Undefined if it is to start nothing. */
export async function eventOf(
  reader: Reader,
  message: Message,
  place: Located | undefined,
  hasSession: boolean,
): Promise<ChannelEvent | undefined> {
  if (place) return serverEvent(reader, message, place, hasSession);
  const { id, author, channel_id: channelId } = message;
  const words = wordsOf(message, repliedToBy(message), reader.botId, []);
  return { id, senderId: author.id, senderName: nameOf(author), raw: { channelId } satisfies Raw, ...words };
}
