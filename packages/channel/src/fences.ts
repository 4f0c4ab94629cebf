/** A stretch of Markdown: a fenced code block, or the prose between two. */
export interface Block {
  /** All of it, with its line ends. */
  text: string;
  /** For code: the line that opens it, without its end, and what would close it. */
  fence?: { opening: string; mark: string; isClosed: boolean };
}

const OPENING = /^[ \t]*(`{3,}(?=[^`]*$)|~{3,})/;

/** Markdown as blocks which, joined, give it back. A fence that is never closed runs to the end. */
export function blocksOf(markdown: string): Block[] {
  const blocks: Block[] = [];
  for (const line of markdown.match(/[^\n]*\n|[^\n]+/g) ?? []) {
    const last = blocks.at(-1);
    if (last?.fence && !last.fence.isClosed) {
      const { mark } = last.fence;
      const bare = line.trim();
      last.text += line;
      last.fence.isClosed = bare.startsWith(mark) && bare === mark.charAt(0).repeat(bare.length);
      continue;
    }
    const mark = OPENING.exec(line)?.[1];
    if (mark) blocks.push({ text: line, fence: { opening: line.trimEnd(), mark, isClosed: false } });
    else if (last && !last.fence) last.text += line;
    else blocks.push({ text: line });
  }
  return blocks;
}
