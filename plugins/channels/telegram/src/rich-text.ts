import type { PhotoSize } from 'grammy/types';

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
export function richText(blocks: readonly object[]): string {
  return blocks.map(block).filter(Boolean).join('\n');
}

/** The photos among them, each in all its sizes. */
export function richPhotos(blocks: readonly object[] = []): PhotoSize[][] {
  return blocks.flatMap(({ photo, blocks: inner, items }: Part) => [
    ...(photo ? [photo] : []),
    ...richPhotos(inner),
    ...richPhotos(items),
  ]);
}
