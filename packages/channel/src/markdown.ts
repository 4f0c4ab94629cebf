import { type Block, blocksOf } from './fences.js';

/** A formatted stretch of a text, in UTF-16 units. */
export interface Span {
  type: 'bold' | 'italic' | 'strikethrough' | 'code' | 'pre' | 'link' | 'quote';
  offset: number;
  length: number;
  /** Of a link: an http, https or mailto address. */
  url?: string;
  /** Of a code block. */
  language?: string;
}

/** A text without its markup, and where the formatting goes. Spans nest, and never cross. */
export interface Formatted {
  text: string;
  spans: Span[];
}

// Stricter than CommonMark on purpose: `2*3*4`, `__init__`, `*.ts`, `Vec<T>` and `C:\_x` must arrive as written.
const INLINE = new RegExp(
  [
    /(?<!`)(?<ticks>`{1,3})(?<code>[^`]+)\k<ticks>(?!`)/,
    /(?<!!)\[(?<link>[^[\]]+)\]\((?<url>(?:https?:\/\/|mailto:)(?:[^\s()]|\([^\s()]*\))+)\)/,
    /(?<address>https?:\/\/[^\s*`<>]+)/,
    /(?<![*\\\w/)\]])\*\*(?<bold>(?!\s)(?:[^*`]|`[^`]+`|\*[^*`]+\*)+?)(?<![\s\\/])\*\*(?![*\w(/]|[-.]\d)/,
    /(?<![~\\])~~(?<strikethrough>[^\s~][^~]*?)(?<!\s)~~(?!~)/,
    /(?<=^|[\s(])(?<mark>[*_])(?<italic>[\p{L}\p{N}"“'‘][^*_]*?)(?<![\s\\/]|[*_]\S*\.)\k<mark>(?=$|[\s).,;:!?])/u,
  ]
    .map(({ source }) => source)
    .join('|'),
  'gu',
);
const HEADING = /^#{1,6} +(?=\S)/;
const QUOTE = /^> (?=\S)/;
const TABLE = /^(\|.*\|[ \t]*\n\|[ :|-]+\|[ \t]*(?:\n\|.*)*)/m;
const SAYS_SOMETHING = /[^\s*_~`]/;

class Writer implements Formatted {
  text = '';
  readonly spans: Span[] = [];

  span(span: Omit<Span, 'offset' | 'length'>, write: () => void): void {
    const [offset, place] = [this.text.length, this.spans.length];
    write();
    this.spans.splice(place, 0, { ...span, offset, length: this.text.length - offset });
  }

  literal(text: string, span: Omit<Span, 'offset' | 'length'>): void {
    this.span(span, () => (this.text += text));
  }

  inline(source: string): void {
    let end = 0;
    for (const { 0: whole, index, groups = {} } of source.matchAll(INLINE)) {
      const type = (['link', 'bold', 'strikethrough', 'italic'] as const).find((name) => groups[name]);
      const inner = groups[type ?? 'code'] ?? '';
      if (type ? !SAYS_SOMETHING.test(inner) : !inner.trim()) continue;
      this.text += source.slice(end, index);
      if (type) this.span({ type, ...(groups.url && { url: groups.url }) }, () => this.inline(inner));
      else this.literal(inner, { type: 'code' });
      end = index + whole.length;
    }
    this.text += source.slice(end);
  }

  line(source: string): void {
    if (HEADING.test(source)) this.span({ type: 'bold' }, () => this.inline(source.replace(HEADING, '')));
    else if (QUOTE.test(source)) this.span({ type: 'quote' }, () => this.inline(source.replace(QUOTE, '')));
    else this.inline(source);
  }

  prose(source: string): void {
    source.split(TABLE).forEach((part, index) => {
      // Only a fixed width keeps a table's columns.
      if (index % 2 === 1) return this.literal(part, { type: 'pre' });
      part.split('\n').forEach((line, place) => {
        if (place > 0) this.text += '\n';
        this.line(line);
      });
    });
  }

  code({ text, fence }: Required<Block>): void {
    const language = fence.opening.trim().slice(fence.mark.length).trim();
    const lines = text.replace(/\r?\n$/, '').split('\n');
    const code = lines.slice(1, fence.isClosed ? -1 : undefined).join('\n');
    // Anything but a language after the fence is text, which must not vanish.
    if (!code.trim() || !/^[\w+#.-]{0,30}$/.test(language)) return void (this.text += text);
    this.literal(code, { type: 'pre', ...(language && { language }) });
    if (text.endsWith('\n')) this.text += '\n';
  }
}

/**
 * Reads a model's Markdown, for a platform that takes text with ranges. Markup goes only where it has become
 * formatting. All else, lists and HTML included, stays as it was written.
 * @example
 * parseMarkdown('Take **two**'); // { text: 'Take two', spans: [{ type: 'bold', offset: 5, length: 3 }] }
 */
export function parseMarkdown(markdown: string): Formatted {
  const writer = new Writer();
  for (const { text, fence } of blocksOf(markdown)) {
    if (fence) writer.code({ text, fence });
    else writer.prose(text);
  }
  return { text: writer.text, spans: writer.spans };
}
