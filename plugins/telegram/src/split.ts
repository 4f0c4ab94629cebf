import { sliceText } from '@threadkeep/transcript';

/** In UTF-16 units, which also keeps within the limit in code points. */
const MAX_LENGTH = 4096;

/** A text in pieces that Telegram takes, broken at a paragraph, line or word where one is near. */
export function splitMessage(text: string): string[] {
  const pieces: string[] = [];
  for (let rest = text.toWellFormed(); rest; ) {
    const most = sliceText(rest, 0, MAX_LENGTH);
    const gap =
      most === rest
        ? undefined
        : ['\n\n', '\n', ' '].map((mark) => most.lastIndexOf(mark) + mark.length).find((end) => end > MAX_LENGTH / 2);
    const piece = most.slice(0, gap);
    if (piece.trim()) pieces.push(piece);
    rest = rest.slice(piece.length);
  }
  return pieces;
}
