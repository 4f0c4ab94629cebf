import type { Attachment } from '@threadkeep/channel';
import type { Message, MessageEntity } from 'grammy/types';
import { richPhotos, richText } from './rich-text.js';

type Content = Partial<Message>;

/** What no model can open, by its field. */
const UNOPENED = {
  animation: 'animation',
  audio: 'audio file',
  video: 'video',
  video_note: 'video message',
  voice: 'voice message',
  story: 'story',
  paid_media: 'paid media',
  giveaway: 'giveaway',
  giveaway_winners: 'list of winners',
  gift: 'gift',
  unique_gift: 'gift',
  passport_data: 'passport data',
} as const;

/** What goes around an entity whose meaning is not in its text. */
function marksOf(entity: MessageEntity): [string, string] | undefined {
  if (entity.type === 'text_link') return ['', ` (${entity.url})`];
  if (entity.type === 'code') return ['`', '`'];
  if (entity.type === 'pre') return ['```\n', '\n```'];
  return isQuotation(entity) ? ['> ', ''] : undefined;
}

/** The sender shows this text, and does not say it: it is no command and no mention. */
export const isQuotation = ({ type }: MessageEntity): boolean =>
  ['blockquote', 'expandable_blockquote', 'code', 'pre'].includes(type);

function withMarks({ text, caption, entities, caption_entities: captionEntities }: Content): string {
  const written = text ?? caption ?? '';
  const inserts = (entities ?? captionEntities ?? []).flatMap((entity) => {
    const { offset, length } = entity;
    const [before = '', after = ''] = marksOf(entity) ?? [];
    const lines = before === '> ' ? [...written.slice(offset, offset + length - 1).matchAll(/\n/g)] : [];
    const starts = [offset, ...lines.map(({ index }) => offset + index + 1)];
    return [...starts.map((at) => ({ at, mark: before })), { at: offset + length, mark: after }];
  });
  inserts.sort((a, b) => a.at - b.at);
  const pieces = inserts.map(({ at, mark }, index) => written.slice(inserts[index - 1]?.at ?? 0, at) + mark);
  return pieces.join('') + written.slice(inserts.at(-1)?.at ?? 0);
}

/** What Telegram sends as data, as a person would say it. */
function described({
  location,
  venue,
  contact,
  poll,
  checklist,
  dice,
  game,
  invoice,
  sticker,
  web_app_data: form,
}: Content): unknown[] {
  const list = (items: readonly { text: string }[]): string => items.map(({ text }) => text).join('; ');
  return [
    sticker && `Sticker ${sticker.emoji ?? ''}`.trim(),
    venue && `Place: ${venue.title}, ${venue.address}`,
    location && `Location: ${location.latitude}, ${location.longitude}`,
    contact && `Contact: ${[contact.first_name, contact.last_name, contact.phone_number].filter(Boolean).join(' ')}`,
    poll && `Poll: ${poll.question} Options: ${list(poll.options)}`,
    checklist && `Checklist: ${checklist.title}: ${list(checklist.tasks)}`,
    dice && `Dice ${dice.emoji}: ${dice.value}`,
    game && `Game: ${game.title}`,
    invoice && `Invoice: ${invoice.title}`,
    form && `From a web app: ${form.data}`,
  ];
}

/** All of a message that can be put in words. Empty for a service message. */
export function wordsOf(content: Content): string {
  const data = described(content).flatMap((line) => (typeof line === 'string' ? `[${line}]` : []));
  return [withMarks(content), content.rich_message && richText(content.rich_message.blocks), ...data]
    .filter(Boolean)
    .join('\n');
}

export function attachmentsOf(content: Content): Attachment[] {
  const { photo, live_photo: live, document, animation, rich_message: rich } = content;
  const file = ({ file_id: id, file_size: size }: { file_id: string; file_size?: number }): Partial<Attachment> => ({
    size,
    ref: id,
  });
  // A photo comes in several sizes, the largest last.
  const photos = [photo ?? live?.photo, ...richPhotos(rich?.blocks)].flatMap((sizes) => sizes?.at(-1) ?? []);
  return [
    ...photos.map((largest) => ({ kind: 'photo', mimeType: 'image/jpeg', ...file(largest) })),
    // An animation is sent as a document too.
    ...(document && !animation
      ? [{ kind: 'document', name: document.file_name, mimeType: document.mime_type, ...file(document) }]
      : []),
    ...(live && !photo && !live.photo ? [{ kind: 'live photo' }] : []),
    ...Object.entries(UNOPENED).flatMap(([field, kind]) => (content[field as keyof typeof UNOPENED] ? { kind } : [])),
  ];
}
