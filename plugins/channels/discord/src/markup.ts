import { type OutgoingMessage, parseMarkdown, type Span } from '@threadkeep/channel';

// Discord's Markdown is not a model's: it would underline `__init__`, hide `a || b || c` and renumber a list.
// So only what the kit has read as formatting is written as markup, and all else is escaped.
const ADDRESS = /https?:\/\/(?:[^\s<>()*`|\\]|\([^\s<>()*`|\\]*\))+(?<![.,:;!?"'\]])/;
const MARKUP = /[\\*_~`|<[]|(?:[#>]|(?<=\d)\.)(?=\s|$)|:(?=\/\/)/;
const ADDRESS_OR_MARKUP = new RegExp(`(${ADDRESS.source})|${MARKUP.source}`, 'g');
const MARKS = { bold: '**', italic: '_', strikethrough: '~~' };
const ZERO_WIDTH_SPACE = '\u200b';

/** A backslash would become part of an address, so that goes between angle brackets instead. */
const escapeText = (text: string): string =>
  text.replace(ADDRESS_OR_MARKUP, (match, address) => (address ? `<${match}>` : `\\${match}`));

function writeSpan({ type, url = '', language = '' }: Span, text: string, inner: string): string {
  switch (type) {
    case 'code':
      return `\`${text}\``;
    case 'pre':
      // Any three backticks end a block, and nothing can be escaped in one.
      return `\`\`\`${language}\n${text.replace(/``(?=`)/g, `$&${ZERO_WIDTH_SPACE}`)}\n\`\`\``;
    case 'quote':
      return `> ${inner}`;
    case 'link': {
      // Discord masks only a web address, and not behind a text that looks like another.
      const canMask = ADDRESS.exec(url)?.[0] === url && !text.includes('://');
      return canMask ? `[${inner}](<${url}>)` : escapeText(`${text} (${url})`);
    }
    default:
      return inner.includes(MARKS[type]) ? inner : MARKS[type] + inner + MARKS[type];
  }
}

/** Writes a stretch of the text, and takes the spans that start in it off the front of `spans`. */
function write(text: string, spans: Span[], start: number, end: number): string {
  let written = '';
  let offset = start;
  for (let span = spans[0]; span && span.offset < end; span = spans[0]) {
    spans.shift();
    const spanEnd = span.offset + span.length;
    written += escapeText(text.slice(offset, span.offset));
    written += writeSpan(span, text.slice(span.offset, spanEnd), write(text, spans, span.offset, spanEnd));
    offset = spanEnd;
  }
  return written + escapeText(text.slice(offset, end));
}

/** A message's `content`. */
export function contentFor({ text: source, isMarkdown }: OutgoingMessage): string {
  if (!isMarkdown) return escapeText(source);
  const { text, spans } = parseMarkdown(source);
  return write(text, spans, 0, text.length);
}

/** A text is split before it is known whether it goes as Markdown. */
export function escapedLength(text: string): number {
  return Math.max(escapeText(text).length, contentFor({ text, isMarkdown: true }).length);
}
