import { type OutgoingMessage, parseMarkdown, type Span } from '@threadkeep/channel';
import type { MessageEntity } from 'grammy/types';

/** Telegram finds these in any text that is not code, and notifies the member. */
const MENTION = /(?<![\p{L}\p{N}_])@(?=\w{3})\w+/gu;
const WORD_JOINER = '\u2060';
/** Telegram drops the rest without a word, and with them the addresses of links. */
const MAX_ENTITIES = 100;

const defused = (text: string): string => text.replace(MENTION, (mention) => `@${WORD_JOINER}${mention.slice(1)}`);

/** The most that a text can have when it is sent. */
export const plainLength = (text: string): number => defused(text).length;

function entityOf({ type, offset, length, url = '', language }: Span): MessageEntity {
  if (type === 'link') return { type: 'text_link', offset, length, url };
  if (type === 'pre') return { type, offset, length, language };
  return { type: type === 'quote' ? 'blockquote' : type, offset, length };
}

/** Mentions as code, in which they notify nobody and can still be copied. Undefined if one cannot be made code. */
function mentionsAsCode(text: string, spans: readonly Span[]): Span[] | undefined {
  const added: Span[] = [];
  for (const { index: offset, 0: mention } of text.matchAll(MENTION)) {
    const end = offset + mention.length;
    const touching = spans.filter((span) => span.offset < end && offset < span.offset + span.length);
    const isInside = touching.every((span) => span.offset <= offset && end <= span.offset + span.length);
    if (!isInside || touching.some(({ type }) => type === 'link')) return undefined;
    if (!touching.some(({ type }) => type === 'code' || type === 'pre'))
      added.push({ type: 'code', offset, length: mention.length });
  }
  return added;
}

/** Text with entities needs no escaping, so nothing that a model writes can break it. Only a group has others to notify. */
export function format(message: OutgoingMessage, isGroup: boolean): { text: string; entities?: MessageEntity[] } {
  const plain = { text: isGroup ? defused(message.text) : message.text };
  if (!message.isMarkdown) return plain;
  const { text, spans } = parseMarkdown(message.text);
  const mentions = isGroup ? mentionsAsCode(text, spans) : [];
  if (!mentions || spans.length + mentions.length > MAX_ENTITIES) return plain;
  const entities = [...spans, ...mentions].sort((a, b) => a.offset - b.offset).map(entityOf);
  return entities.length > 0 ? { text, entities } : { text };
}
