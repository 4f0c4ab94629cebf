import { sliceText } from '@threadkeep/transcript';
import { type Block, blocksOf } from './fences.js';
import type { Limits } from './platform.js';

type Fits = (text: string) => boolean;

const graphemes = new Intl.Segmenter();
/** Enough to hold the longest emoji. */
const GRAPHEME_CHARS = 32;

/** Up to the last paragraph, line or word. A mark in the middle of a line would mean more at the start of a message. */
const GAPS = [/^[^]*\n\n/, /^[^]*\n/, /^[^]* (?=[^\s#>`~|*+-])/];

/** The longest start of `text` that fits, broken at a paragraph, line or word where one is near. */
function headOf(text: string, fits: Fits, mostChars: number): string {
  let head = sliceText(text, 0, mostChars);
  while (head.length > 2 && !fits(head))
    head = sliceText(head, 0, Math.min(head.length - 1, Math.ceil(head.length * 0.95)));
  if (head === text) return head;
  const gap = GAPS.map((pattern) => pattern.exec(head)?.[0].length ?? 0).find((end) => end > head.length / 2);
  if (gap) return head.slice(0, gap);
  const from = Math.max(0, head.length - GRAPHEME_CHARS);
  const inside = graphemes
    .segment(text.slice(from, head.length + GRAPHEME_CHARS))
    .containing(head.length - from)?.index;
  return inside ? head.slice(0, from + inside) : head;
}

/** A code block that is longer than a message. Each part is closed, and the next opens as the first did. */
function splitCode({ text, fence }: Required<Block>, fits: Fits, mostChars: number): string[] {
  const closed = (code: string): string => `${fence.opening}\n${code}${code.endsWith('\n') ? '' : '\n'}${fence.mark}\n`;
  const end = fence.isClosed ? text.trimEnd().lastIndexOf('\n') + 1 : text.length;
  const parts: string[] = [];
  for (let rest = text.slice(text.indexOf('\n') + 1, end); rest; ) {
    const code = headOf(rest, (head) => fits(closed(head)), mostChars);
    parts.push(closed(code));
    rest = rest.slice(code.length);
  }
  return parts;
}

/** A text in pieces that the platform takes. A code block that fits in one stays whole, and only white space is dropped. */
export function splitMarkdown(markdown: string, { textLength, measure = ({ length }) => length }: Limits): string[] {
  const fits: Fits = (text) => text.length <= textLength && measure(text) <= textLength;
  const pieces = [''];
  const add = (text: string): void => {
    if (fits(pieces.at(-1) + text)) pieces[pieces.length - 1] += text;
    else pieces.push(text);
  };
  for (const { text, fence } of blocksOf(markdown.toWellFormed())) {
    if (fits(text)) add(text);
    else if (fence && measure(fence.opening + fence.mark) < textLength / 2)
      splitCode({ text, fence }, fits, textLength).forEach(add);
    else {
      for (let rest = text; rest; ) {
        const head = headOf(rest, fits, textLength);
        add(head);
        rest = rest.slice(head.length);
      }
    }
  }
  return pieces.filter((piece) => piece.trim());
}
