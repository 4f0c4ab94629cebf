import { excerpt, fittingPrefix } from '@threadkeep/transcript';

/** The largest size to which `sizes` can be capped so that they add up to at most `total`. */
export function fairShare(sizes: readonly number[], total: number): number {
  let left = total;
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = left / (sizes.length - index);
    if (size > share) return Math.max(0, Math.floor(share));
    left -= size;
  }
  return Infinity;
}

/** A Markdown text, split before each heading. */
export function splitSections(text: string): string[] {
  return text
    .split(/^(?=#{1,6} )/m)
    .map((section) => section.trim())
    .filter(Boolean);
}

/** Shortens a summary to `maxTokens` from the middles of its longest sections, so that no section is lost. */
export function fitSummary(
  summary: string,
  maxTokens: number,
  countTokens: (text: string) => number,
  mark?: string,
): string {
  const sections = splitSections(summary);
  let fitted = summary;
  let chars = summary.length;
  for (let round = 0; round < 8; round++) {
    const tokens = countTokens(fitted);
    if (tokens <= maxTokens) return fitted;
    chars = Math.min(chars, fitted.length) * (maxTokens / tokens) * 0.97;
    const share = fairShare(
      sections.map((section) => section.length),
      chars,
    );
    fitted = sections.map((section) => excerpt(section, share, mark)).join('\n\n');
  }
  return fittingPrefix(summary, maxTokens, countTokens);
}
