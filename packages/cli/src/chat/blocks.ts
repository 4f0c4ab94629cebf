// The pieces of the conversation on the screen, and their styles. All text enters through `printable`.
import { styleText } from 'node:util';
import { createContext, runInContext } from 'node:vm';
import {
  type Component,
  type EditorTheme,
  Markdown,
  type MarkdownTheme,
  truncateToWidth,
  visibleWidth,
  wrapTextWithAnsi,
} from '@earendil-works/pi-tui';
import { printable } from '@threadkeep/library/internal';

export type Style = (text: string) => string;
type Format = Parameters<typeof styleText>[0];

const hasColors = process.stdout.hasColors();
export const plain: Style = (text) => text;
const style =
  (format: Format): Style =>
  (text) =>
    styleText(format, text);
const color = (format: Format): Style => (hasColors ? style(format) : plain);

export const bold = style('bold');
export const dim = style('dim');
export const accent = color('cyan');
export const red = color('red');
export const yellow = color('yellow');

const MARKDOWN_THEME: MarkdownTheme = {
  heading: accent,
  link: accent,
  linkUrl: dim,
  code: hasColors ? accent : (text) => `\`${text}\``,
  codeBlock: plain,
  codeBlockBorder: dim,
  quote: plain,
  quoteBorder: dim,
  hr: dim,
  listBullet: accent,
  bold,
  italic: style('italic'),
  strikethrough: style('strikethrough'),
  underline: style('underline'),
};

export const EDITOR_THEME: EditorTheme = {
  borderColor: dim,
  selectList: { selectedPrefix: accent, selectedText: accent, description: dim, scrollInfo: dim, noMatch: dim },
};

const FENCE = /^\s*(?:```|~~~)/;
const LINK_DEFINITION = /^[\s>*+-]*\[[^\]]+\]:/;
const IMAGE = /!\[[^\]]{0,500}\]\(/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[\s>|:-]+$/;

const cellsIn = (row: string): number => row.split(/(?<!\\)\|/).filter((cell) => cell.trim()).length;

/** Rendered Markdown leaves out a link's definition, an image's address, and the cells past a table's last column. */
function renderingHidesText(text: string): boolean {
  let isCode = false;
  let columns = Infinity;
  for (const line of text.split('\n')) {
    if (FENCE.test(line)) isCode = !isCode;
    if (isCode || !line.trim()) columns = Infinity;
    else if (TABLE_RULE.test(line)) columns = cellsIn(line);
    else if (LINK_DEFINITION.test(line) || IMAGE.test(line) || cellsIn(line) > columns) return true;
  }
  return false;
}

/** Past these limits Markdown is shown as it was written, since laying it out would stall the input. */
const MARKDOWN_CHARS = 100_000;
const MARKDOWN_MS = 400;
const DEEP_NESTING = /^(?:[ \t]*(?:>|[-*+] |\d+[.)] )){7}/m;
/** Narrower screens are laid out at this width and cut. */
const LEAST_WIDTH = 12;

/** Only to put a time limit on synchronous work. */
const timed = createContext();

type Layout = (width: number) => string[];

const shown = (text: string): string => printable(text.toWellFormed()).replaceAll('\t', '    ');

/** The lines, with very long ones in pieces: Node 20 takes quadratic time to measure a text outside ASCII. */
const piecesOf = (text: string): string[] =>
  text.split('\n').flatMap((line) => line.match(/.{1,2000}(?: |$)|.{1,2000}/gsu) ?? ['']);

/** Every line must pass through this. At one that is too wide, pi-tui writes the whole screen to a file and throws. */
export function fitted(layout: Layout, width: number): string[] {
  return layout(Math.max(width, LEAST_WIDTH))
    .map((line) => line.trimEnd())
    .map((line) => (visibleWidth(line) > width ? truncateToWidth(line, width, '') : line));
}

/** Wrapped text, which hangs beside its mark. */
export function marked(mark: string, text: string, style: Style = plain): Layout {
  const indent = ' '.repeat(visibleWidth(mark));
  return (width) =>
    piecesOf(shown(text))
      .flatMap((piece) => wrapTextWithAnsi(piece, width - indent.length))
      .map((line, index) => style((index === 0 ? mark : indent) + line));
}

export function oneLine(text: string, style: Style): Layout {
  return (width) => [truncateToWidth(style(shown(text).replace(/\s+/g, ' ')), width, '…')];
}

export function markdown(text: string): Layout {
  const asWritten = marked('', text);
  if (text.length > MARKDOWN_CHARS || DEEP_NESTING.test(text) || renderingHidesText(text)) return asWritten;
  return (width) => {
    try {
      const render = (): string[] => new Markdown(shown(text), 0, 0, MARKDOWN_THEME).render(width);
      return runInContext('render()', Object.assign(timed, { render }), { timeout: MARKDOWN_MS }) as string[];
    } catch {
      // Thousands of emphasis marks exhaust the parser's time or its stack.
      return asWritten(width);
    }
  };
}

/** With an empty line above it. */
export const spaced =
  (layout: Layout): Layout =>
  (width) => ['', ...layout(width)];

/** Lines that are laid out again only when their content or the width changes. */
export class Block implements Component {
  #cached?: { width: number; lines: string[] };

  constructor(private layout: Layout) {}

  replace(layout: Layout): void {
    this.layout = layout;
    this.invalidate();
  }

  invalidate(): void {
    this.#cached = undefined;
  }

  render(width: number): string[] {
    if (this.#cached?.width !== width) this.#cached = { width, lines: fitted(this.layout, width) };
    return this.#cached.lines;
  }
}
