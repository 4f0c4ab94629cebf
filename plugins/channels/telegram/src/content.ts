import type { Attachment } from '@threadkeep/channel';
import type { Message, MessageEntity, PhotoSize } from 'grammy/types';

/** The fields of a rich message's parts that hold more of it. They are read by name, so a new kind of part loses no text. */
interface Part {
  type?: string;
  text?: unknown;
  url?: string;
  label?: string;
  expression?: string;
  alternative_text?: string;
  has_checkbox?: true;
  is_checked?: true;
  summary?: unknown;
  caption?: unknown;
  credit?: unknown;
  button?: unknown;
  buttons?: unknown[];
  blocks?: Part[];
  items?: Part[];
  cells?: unknown[][];
  photo?: PhotoSize[];
}

const MEDIA = ['map', 'animation', 'audio', 'document', 'photo', 'video', 'voice_note'];

function inline(node: unknown): string {
  if (Array.isArray(node)) return node.map(inline).join('');
  if (typeof node !== 'object' || !node) return typeof node === 'string' ? node : '';
  const { text, button, url, expression, alternative_text: emoji, credit } = node as Part;
  const words = inline(text ?? button ?? expression ?? emoji);
  return [words, url && url !== words && `(${url})`, inline(credit)].filter(Boolean).join(' ');
}

function item({ label = '-', has_checkbox: hasBox, is_checked: isChecked, blocks = [] }: Part): string {
  const box = isChecked ? ' [x]' : ' [ ]';
  return `${label}${hasBox ? box : ''} ${richText(blocks)}`;
}

function block(part: Part): string {
  const { type = '', summary, blocks = [], items = [], cells = [], buttons = [], caption } = part;
  if (type === 'pre') return `\`\`\`\n${inline(part)}\n\`\`\``;
  const rows = [...cells, buttons].map((row) => row.map(inline).join(' | '));
  const lines = [
    MEDIA.includes(type) && `[${type}]`,
    inline(summary),
    richText(blocks),
    inline(part),
    ...items.map(item),
    ...rows,
    inline(caption),
  ];
  return lines.filter(Boolean).join('\n');
}

/** A rich message's blocks as plain lines. */
function richText(blocks: readonly object[]): string {
  return blocks.map(block).filter(Boolean).join('\n');
}

/** The photos among them, each in all its sizes. */
function richPhotos(blocks: readonly object[] = []): PhotoSize[][] {
  return blocks.flatMap(({ photo, blocks: inner, items }: Part) => [
    ...(photo ? [photo] : []),
    ...richPhotos(inner),
    ...richPhotos(items),
  ]);
}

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
