import type { ConversationsHistoryResponse } from '@slack/web-api';

/** A message, in an event or in a history. */
export type SlackMessage = NonNullable<ConversationsHistoryResponse['messages']>[number] & { ts: string };

export type SlackFile = NonNullable<SlackMessage['files']>[number];

/** What Slack calls an attachment: a forwarded message, a preview, a table or an app's card. */
export type Card = NonNullable<SlackMessage['attachments']>[number] & { is_share?: boolean };

/** An event of the type `message` or `app_mention`. */
export interface MessageEvent extends SlackMessage {
  type: string;
  channel: string;
  /** An `app_mention` has none. */
  channel_type?: string;
}

/** A `ts` as a whole number of microseconds. */
export const microsOf = (ts: string): string => ts.replace('.', '');

export const tsOf = (micros: string): string => `${micros.slice(0, -6) || '0'}.${micros.slice(-6).padStart(6, '0')}`;

export const isBefore = (ts: string, other: string): boolean => Number(ts) < Number(other);

/** Slack reads `<…>` in a message's `text` as a mention or a link, and knows these three entities and no other. */
export const escapeText = (text: string): string =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

export const unescapeText = (text: string): string =>
  text.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&');

/** Slack's own blocks are about six deep. */
const MAX_DEPTH = 12;
const INLINE_PARENTS = /^rich_text_(section|quote|preformatted)$/;

interface Block {
  type?: string;
  text?: string | Block;
  alt_text?: string;
  url?: string;
  name?: string;
  user_id?: string;
  channel_id?: string;
  elements?: unknown[];
  fields?: unknown[];
  rows?: unknown[][];
}

const lines = (parts: (string | undefined)[]): string => parts.filter(Boolean).join('\n');

/** The words in a block of any type, in the notation of a message's `text`. */
function wordsIn(given: unknown, depth = 0): string {
  if (!given || depth > MAX_DEPTH) return '';
  const { type = '', text, url, elements = [], fields = [], rows, ...block } = given as Block;
  const inner = (child: unknown): string => wordsIn(child, depth + 1);
  if (rows) return lines(rows.map((cells) => cells.map(inner).join(' | ')));
  if (type === 'user') return `<@${block.user_id}>`;
  if (type === 'channel') return `<#${block.channel_id}>`;
  if (type === 'emoji') return `:${block.name}:`;
  if (type === 'image') return escapeText(`[image: ${block.alt_text ?? ''}]`);
  if (typeof text === 'string' && type === 'mrkdwn') return text;
  if (typeof text === 'string') return escapeText(url ? `[${text}](${url})` : text);
  if (INLINE_PARENTS.test(type)) return elements.map(inner).join('');
  return lines([...[text, ...fields, ...elements].map(inner), url && escapeText(url)]);
}

const wordsInAll = (blocks: unknown[] = []): string => lines(blocks.map((block) => wordsIn(block)));

/** A table that the sender pasted comes as a card, though it is part of their own words. */
export const isOwnTable = ({ blocks, is_share: isShare, is_msg_unfurl: isUnfurl }: Card): boolean =>
  !isShare && !isUnfurl && String(blocks?.[0]?.type) === 'table';

export function cardText(card: Card): string {
  const { pretext, title, text, fields = [], blocks, message_blocks: shared = [], fallback = '' } = card;
  const body = text || wordsInAll(shared.flatMap(({ message }) => message?.blocks ?? []));
  const facts = fields.map((field) => `${field.title ?? ''}: ${field.value ?? ''}`);
  return lines([pretext, title, body, ...facts, wordsInAll(blocks)]) || fallback;
}

/** A message's `text` repeats its rich text, but not its other blocks, such as a table or an app's layout. */
export function bodyOf({ text, blocks = [] }: SlackMessage): string {
  const others = wordsInAll(text ? blocks.filter(({ type }) => String(type) !== 'rich_text') : blocks);
  return others === text ? others : lines([text, others]);
}

export const filesOf = ({ files = [], attachments = [] }: SlackMessage): SlackFile[] => [
  ...files,
  ...attachments.flatMap((card) => card.files ?? []),
];
