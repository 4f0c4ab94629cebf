import { styleText } from 'node:util';
import type { EditorTheme, MarkdownTheme } from '@earendil-works/pi-tui';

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

export const MARKDOWN_THEME: MarkdownTheme = {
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
