import type { Attachment, Quote } from '@threadkeep/channel';
import {
  type APIAttachment,
  type APIEmbed,
  type APIMessage,
  type APIMessageSnapshotFields,
  type APIRole,
  type APIUser,
  EmbedType,
  MessageFlags,
} from 'discord-api-types/v10';

/** A message, or the copy of one in a forward. */
type Body = APIMessageSnapshotFields & Pick<APIMessage, 'poll' | 'activity'>;
type Component = { content?: string; components?: Component[] };

const TAG = /<@!?(?<user>\d+)>|<@&(?<role>\d+)>|<a?(?<emoji>:\w+:)\d+>|<t:(?<seconds>\d{1,11})(?::\w)?>/g;

export function nameOf(user: APIUser, member?: { nick?: string | null }): string {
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
export function textOf(body: Body, roles: readonly APIRole[]): string {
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

/** All that comes with a message's own words. `repliedTo` is null if that message was deleted. */
export function surroundingsOf(
  message: APIMessage,
  repliedTo: APIMessage | null | undefined,
  roles: readonly APIRole[],
): { quotes: Quote[]; attachments: Attachment[] } {
  // Discord does not say who wrote a forwarded message.
  const quotes: Quote[] = forwardsIn(message).map((body) => ({ kind: 'forward', text: wholeTextOf(body, roles) }));
  const attachments = [message, ...forwardsIn(message)].flatMap(attachmentsOf);
  if (repliedTo === null) quotes.push({ kind: 'reply', text: '[A message that is no longer there.]' });
  if (repliedTo) {
    const bodies = [repliedTo, ...forwardsIn(repliedTo)];
    const text = bodies.map((body) => wholeTextOf(body, roles)).join('\n');
    quotes.push({ kind: 'reply', from: nameOf(repliedTo.author), text: text.trim() });
    for (const attachment of bodies.flatMap(attachmentsOf))
      attachments.push({ ...attachment, kind: `${attachment.kind} of the quoted message` });
  }
  return { quotes, attachments };
}
