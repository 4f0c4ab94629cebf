import type { Branch, Message, Tokenizer } from '@threadkeep/sdk';
import { type ContextItem, entryMessage, latestCompaction } from './context.js';
import { findCut, safeBoundaries, type TailSize } from './cut.js';
import { countMessages } from './measure.js';
import { textOf } from './messages.js';
import { applyTrim, outgoingItems, outgoingMessages } from './trims.js';

/** What one compaction summarises and what it keeps. */
export interface CompactionPlan {
  /** Tool results are whole again where requests showed them trimmed, up to the size of the window. */
  leaving: Message[];
  previousSummary?: string;
  kept: Message[];
  keptTokens: number;
  /** The most that a provider may keep instead. */
  keptBudget: number;
  /** Absent when nothing is kept. */
  firstKeptEntryId?: string;
  summaryTokens: number;
}

/** The sizes that a plan aims for. */
export interface CompactionTarget extends TailSize {
  summaryTokens: number;
  /** The most of one trimmed tool result that is summarised. The model never saw the rest, and it could take hundreds of stages. */
  resultTokens?: number;
  /** The last message, or tool call with its results, stays if it has at most this many tokens. */
  lastBlockTokens?: number;
}

/** The context after its summary, and after the request that the summary carried. No cut falls before these. */
export function compactableItems(branch: Branch): ContextItem[] {
  return outgoingItems(branch).filter(({ entry, isCarried }) => entry.type !== 'compaction' && !isCarried);
}

/** A message for a summariser: whole again, or as much of each end as `maxTokens` allows. */
function restored(item: ContextItem, maxTokens: number, tokenizer: Tokenizer): Message {
  const { message: shown, whole = shown, trim } = item;
  if (whole === shown || whole.role === 'assistant' || tokenizer.countMessage(whole) <= maxTokens) return whole;
  // Only a plain shortening shows that no tap removes anything from it. Otherwise a new cut could split a secret.
  if (trim?.placeholder !== undefined) return shown;
  const chars = (textOf(whole).length * maxTokens) / tokenizer.countMessage(whole);
  return applyTrim(whole, { show: 'shortened', head: Math.ceil(chars * 0.7), tail: Math.floor(chars * 0.3) });
}

/**
 * Decides what one compaction summarises and keeps, and changes nothing. Undefined when there is nothing to summarise.
 * @example
 * const { keepRecentTokens, threshold, summaryTokens } = budgetFor({}, model, 0);
 * planCompaction(branch, { keepTokens: keepRecentTokens, maxTokens: threshold / 2, summaryTokens }, tokenizer);
 */
export function planCompaction(
  branch: Branch,
  target: CompactionTarget,
  tokenizer: Tokenizer,
): CompactionPlan | undefined {
  const previous = latestCompaction(branch);
  const items = compactableItems(branch);
  const messages = items.map((item) => item.message);

  let cut = findCut(messages, target, tokenizer.countMessage);
  const lastBlock = safeBoundaries(messages).findLast((index) => index < messages.length) ?? 0;
  if (cut > lastBlock && countMessages(messages.slice(lastBlock), tokenizer) <= (target.lastBlockTokens ?? 0))
    cut = lastBlock;

  const kept = messages.slice(cut);
  const keptTokens = countMessages(kept, tokenizer);
  const rest = {
    kept,
    keptTokens,
    keptBudget: Math.max(keptTokens, target.maxTokens),
    firstKeptEntryId: items[cut]?.entry.id,
    summaryTokens: target.summaryTokens,
  };
  if (cut > 0) {
    const leaving = items.slice(0, cut).map((item) => restored(item, target.resultTokens ?? Infinity, tokenizer));
    return { ...rest, leaving, previousSummary: previous?.summary };
  }
  // After a move to a smaller window, the old summary alone can be too large, or what it carried.
  const summary = previous && entryMessage(previous);
  if (!summary) return undefined;
  const carried = countMessages(outgoingMessages(branch), tokenizer) - keptTokens - tokenizer.countMessage(summary);
  const fits = tokenizer.countText(previous.summary) <= target.summaryTokens && carried <= target.maxTokens;
  return fits ? undefined : { ...rest, leaving: [summary] };
}
