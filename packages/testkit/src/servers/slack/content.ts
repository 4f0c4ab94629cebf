import { z } from '@threadkeep/sdk';
import { parseJson } from '@threadkeep/util';
import { type Params, refuse } from './refusals.js';

const MAX_BLOCK_CHARS = 12_000;
const MAX_TEXT_CHARS = 40_000;

const flag = z.boolean().optional();
const style = z.strictObject({ bold: flag, italic: flag, strike: flag, code: flag }).optional();
const words = z.string().min(1);
const textElement = z.strictObject({ type: z.literal('text'), text: words, style });
const link = z.strictObject({ type: z.literal('link'), url: z.url().max(3000), text: words.optional(), style });
const inline = z.discriminatedUnion('type', [
  textElement,
  link,
  z.strictObject({ type: z.literal('user'), user_id: words, style }),
  z.strictObject({ type: z.literal('usergroup'), usergroup_id: words, style }),
  z.strictObject({ type: z.literal('broadcast'), range: z.enum(['here', 'channel', 'everyone']) }),
]);
const paragraph = z.discriminatedUnion('type', [
  z.strictObject({ type: z.enum(['rich_text_section', 'rich_text_quote']), elements: z.array(inline).min(1) }),
  z.strictObject({
    type: z.literal('rich_text_preformatted'),
    elements: z.array(z.union([textElement, link])).min(1),
    language: words.optional(),
  }),
]);
const block = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('rich_text'), elements: z.array(paragraph).min(1) }),
  z.strictObject({ type: z.literal('markdown'), text: words }),
]);

/** What Slack makes of a message's arguments. */
export interface Content {
  shown: string;
  blocks: object[];
  notified: string[];
  links: string[];
}

type Reading = Omit<Content, 'blocks'>;

export const escaped = (text: string): string =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

const joined = (readings: Reading[], gap: string): Reading => ({
  shown: readings
    .map(({ shown }) => shown)
    .reduce((all, next) => all + (all && !all.endsWith(gap) ? gap : '') + next, ''),
  notified: readings.flatMap(({ notified }) => notified),
  links: readings.flatMap(({ links }) => links),
});

/** A string in which Slack looks for mentions and links. With `linksNames`, a bare `@name` is a mention too. */
function readParsed(text: string, linksNames = false): Reading {
  const mentions = [
    ...text.matchAll(/<[@!]([^<>|]+)[^<>]*>/g),
    ...(linksNames ? text.matchAll(/(?<![\w<])@(\w+)/g) : []),
  ];
  return {
    shown: text
      .replace(/<([^<>|]*)(?:\|([^<>]*))?>/g, (_, target: string, label?: string) => label ?? target)
      .replaceAll('&lt;', '<')
      .replaceAll('&gt;', '>')
      .replaceAll('&amp;', '&'),
    notified: mentions.map(([, name = '']) => name.replace('subteam^', '')),
    links: text.match(/https?:\/\/[^\s<>|]+/g) ?? [],
  };
}

function readInline(element: z.infer<typeof inline>): Reading {
  const mention = (name: string): Reading => ({ shown: `@${name}`, notified: [name], links: [] });
  switch (element.type) {
    case 'text':
      return { shown: element.text, notified: [], links: [] };
    case 'link':
      return { shown: element.text ?? element.url, notified: [], links: [element.url] };
    case 'user':
      return mention(element.user_id);
    case 'usergroup':
      return mention(element.usergroup_id);
    case 'broadcast':
      return mention(element.range);
  }
}

function readBlock(given: z.infer<typeof block>): Reading {
  if (given.type === 'markdown') return readParsed(given.text);
  return joined(
    given.elements.map(({ elements }) => joined(elements.map(readInline), '')),
    '\n',
  );
}

/** Of the block types it knows `rich_text`, without lists, and `markdown`. It refuses the others. */
export function contentIn({ text = '', blocks: json = '[]', link_names: linkNames, parse }: Params): Content {
  const given = parseJson(json) ?? refuse('invalid_blocks_format');
  const blocks = z.array(block).max(50).safeParse(given).data ?? refuse('invalid_blocks');
  if (blocks.length === 0 && !text.trim()) refuse('no_text');
  const body = joined(blocks.map(readBlock), '\n');
  if (body.shown.length > MAX_BLOCK_CHARS) refuse('msg_blocks_too_long');
  // Beside blocks, `text` is shown only in notifications, but its mentions still count.
  const fallback = readParsed(
    text.slice(0, MAX_TEXT_CHARS),
    parse === 'full' || ['1', 'true'].includes(linkNames ?? ''),
  );
  return { ...joined([body, fallback], ''), shown: (blocks.length > 0 ? body : fallback).shown, blocks };
}
