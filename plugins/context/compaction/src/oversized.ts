import type { Branch, Tokenizer } from '@threadkeep/sdk';
import { fairShare } from '@threadkeep/summarize';
import { outgoingItems, safeBoundaries, textOf, type Trim, applyTrim } from '@threadkeep/transcript';

const MIN_RESULT_TOKENS = 60;

/** Trims for the tool results of each call block that has more than `blockTokens` of them, and the tokens saved. */
export function trimOversized(
  branch: Branch,
  blockTokens: number,
  tokenizer: Tokenizer,
): { trims: Record<string, Trim>; saved: number } {
  const items = outgoingItems(branch);
  const boundaries = safeBoundaries(items.map((item) => item.message));
  const trims: Record<string, Trim> = {};
  let saved = 0;
  boundaries.forEach((start, index) => {
    const results = items.slice(start, boundaries[index + 1]).filter((item) => item.message.role === 'toolResult');
    const sizes = results.map((item) => tokenizer.countMessage(item.message));
    const share = Math.max(MIN_RESULT_TOKENS, fairShare(sizes, blockTokens));
    for (const { entry, message: shown, whole = shown } of results) {
      const before = tokenizer.countMessage(shown);
      if (before <= share || whole.role !== 'toolResult') continue;
      let chars = textOf(shown).length;
      let after = before;
      while (after > share && chars > 0) {
        chars = Math.floor(((chars * share) / after) * 0.95);
        trims[entry.id] = { head: Math.ceil(chars * 0.7), tail: Math.floor(chars * 0.3) };
        after = tokenizer.countMessage(applyTrim(whole, trims[entry.id] as Trim));
      }
      // A result of images alone has no text to shorten.
      trims[entry.id] ??= { head: 0, tail: 0 };
      saved += before - tokenizer.countMessage(applyTrim(whole, trims[entry.id] as Trim));
    }
  });
  return { trims, saved };
}
