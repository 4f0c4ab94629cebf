import type { Message } from '@threadkeep/sdk';
import { excerpt, fittingPrefix, renderMessage } from '@threadkeep/transcript';
import { LEDGER_SECTION } from './ledger.js';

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

const APPENDIX = /\s*<appendix>\n[\s\S]*?\n<\/appendix>/g;
const PINNED = /\s*<pinned>\n[\s\S]*?\n<\/pinned>/g;

/** The part of a summary that quotes pinned messages. Empty if there are none. */
export function pinnedSection(messages: readonly Message[]): string {
  return messages.length > 0 ? `\n\n<pinned>\n${messages.map(renderMessage).join('')}</pinned>` : '';
}

/** A summary without the part that quotes pinned messages. */
export function withoutPins(summary: string): string {
  return summary.replace(PINNED, '');
}

/** A summary followed by sections that were copied from the conversation, not written by the summariser. */
export function withAppendix(body: string, sections: readonly string[]): string {
  const appendix = sections.filter(Boolean).join('\n\n');
  return appendix ? `${body}\n\n<appendix>\n${appendix}\n</appendix>` : body;
}

/**
 * A summary as its provider wrote it: without the appendix, ledger and pins, which each compaction makes anew.
 * @example
 * const summarize = ({ previousSummary = '', messages }) => `${summaryBody(previousSummary)}\n${notesOn(messages)}`;
 */
export function summaryBody(summary: string): string {
  return withoutAppendix(withoutPins(summary));
}

/** All of a summary that its provider chose: its text and its pins. */
export function withoutAppendix(summary: string): string {
  return summary.replace(APPENDIX, '').replace(LEDGER_SECTION, '').trim();
}

/** The user's request that a summary's appendix quotes. */
export function quotedRequest(summary: string): string | undefined {
  return /<user>\n([\s\S]*?)\n<\/user>/.exec(
    summary.match(APPENDIX)?.findLast((appendix) => appendix.includes('<user>')) ?? '',
  )?.[1];
}
