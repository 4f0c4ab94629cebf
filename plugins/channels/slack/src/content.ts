import type { RichTextBlock, RichTextBlockElement, RichTextLink, RichTextText } from '@slack/web-api';
import { type Formatted, type OutgoingMessage, parseMarkdown, type Span } from '@threadkeep/channel';
import { escapeText } from './message.js';

type Inline = RichTextText | RichTextLink;

const STYLES: Partial<Record<Span['type'], string>> = {
  bold: 'bold',
  italic: 'italic',
  strikethrough: 'strike',
  code: 'code',
};
const ADDRESS = /(https?:\/\/(?:[^\s<>"`()]|\([^\s<>"`()]*\))*(?:[^\s<>"`().,;:!?'*_~\]]|\([^\s<>"`()]*\)))/;

const endOf = ({ offset, length }: Span): number => offset + length;

/** A stretch that has the same formatting throughout. */
function runOf(text: string, spans: Span[]): Inline[] {
  const names = spans.flatMap(({ type }) => STYLES[type] ?? []);
  const style = names.length > 0 && { style: Object.fromEntries(names.map((name) => [name, true])) };
  const url = spans.find(({ type }) => type === 'link')?.url;
  if (url) return [{ type: 'link', url, text, ...style }];
  // Slack makes no link of an address in rich text.
  const parts = names.includes('code') ? [text] : text.split(ADDRESS);
  return parts.flatMap((part, index): Inline[] => {
    if (index % 2 === 1) return [{ type: 'link', url: part, ...style }];
    return part ? [{ type: 'text', text: part, ...style }] : [];
  });
}

function inlineBetween({ text, spans }: Formatted, start: number, end: number): Inline[] {
  const edges = spans.flatMap((span) => [span.offset, endOf(span)]).filter((edge) => edge > start && edge < end);
  const starts = [...new Set([start, ...edges])].sort((a, b) => a - b);
  return starts.flatMap((from, index) =>
    runOf(
      text.slice(from, starts[index + 1] ?? end),
      spans.filter((span) => span.offset <= from && from < endOf(span)),
    ),
  );
}

function richTextOf(formatted: Formatted): RichTextBlock {
  const { text, spans } = formatted;
  const elements: RichTextBlockElement[] = [];
  let position = 0;
  const addProse = (end: number): void => {
    if (end > position) elements.push({ type: 'rich_text_section', elements: inlineBetween(formatted, position, end) });
  };
  for (const span of spans.filter(({ type }) => type === 'pre' || type === 'quote')) {
    const { type, offset, language } = span;
    const end = endOf(span);
    addProse(offset);
    if (type === 'quote') elements.push({ type: 'rich_text_quote', elements: inlineBetween(formatted, offset, end) });
    else
      elements.push({
        type: 'rich_text_preformatted',
        elements: [{ type: 'text', text: text.slice(offset, end) }],
        language,
      });
    // A code block or a quote ends its own line.
    position = text[end] === '\n' ? end + 1 : end;
  }
  addProse(text.length);
  return { type: 'rich_text', elements };
}

/**
 * A message as rich text, in which Slack parses nothing: it would read `<!channel>` in a `markdown` block as a mention.
 * `text` is for notifications and screen readers.
 */
export function contentOf(message: OutgoingMessage): { text: string; blocks: RichTextBlock[]; parse: 'none' } {
  const { text } = message;
  if (message.isMarkdown) {
    const formatted = parseMarkdown(text);
    return { text: escapeText(formatted.text), blocks: [richTextOf(formatted)], parse: 'none' };
  }
  // This is also the second try after a refusal, so it has not even a link.
  const section: RichTextBlockElement = { type: 'rich_text_section', elements: [{ type: 'text', text }] };
  return { text: escapeText(text), blocks: [{ type: 'rich_text', elements: [section] }], parse: 'none' };
}
