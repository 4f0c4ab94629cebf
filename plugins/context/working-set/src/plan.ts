// Decides what to hide and when to summarise. It is pure.
import { traitsOf } from '@threadkeep/formats';
import type { View, ViewEntry } from '@threadkeep/sdk';
import { candidatesIn, coldAmong } from './cold.js';
import { hidingCost, hidingPays, priceOfRoom, summaryPayback } from './payback.js';
import { stayingPins } from './rereads.js';
import { isToolTraffic, type ToolUse } from './roles.js';
import { budgetOf, type Settings } from './settings.js';
import type { RowState } from './state.js';
import { isStub } from './stubs.js';
import { sumOf } from './sum.js';

const PROTECTED_STEPS = 3;
/** Shares of the budget: for the output that was used last, and for a summary's tail. */
const SHARE = { recent: 0.15, tail: 0.7 };
/** From this share of the threshold on, the choice is between hiding and a summary. */
const NEARLY_FULL = 0.9;
/** A batch that frees less of the budget than this would soon be followed by another. */
const LEAST_BATCH = 0.1;
/** `masking` asks for a summary only when its stubs and the talk take this much of the room under the threshold. */
const MASKS_FALL_SHORT = 0.45;

export interface Decision {
  hide: ViewEntry[];
  /** The tail of the summary that is wanted. */
  keepTokens?: number;
  /** What is not hidden yet, and will be before the threshold. */
  spareTokens?: number;
}

/** Some providers bind thinking to the prompt, so a change would turn it off for the rest of the turn. */
function isThinkingMidTurn({ entries, model }: View): boolean {
  if (entries.at(-1)?.message.role !== 'toolResult' || !traitsOf(model).bindsThinking) return false;
  const turn = entries.slice(entries.findLastIndex(({ message }) => message.role === 'user') + 1);
  return turn.some(
    ({ message }) => message.role === 'assistant' && message.content.some(({ type }) => type === 'thinking'),
  );
}

/** Whether the conversation has so many tokens as the provider counts them, with what is hidden and what was summarised. */
function isAtLeast({ entries, budget }: View, tokens: number): boolean {
  const first = entries[0]?.message;
  const before = first?.role === 'compactionSummary' ? first.tokensBefore : 0;
  if (Math.max(before, budget.size) - budget.overhead >= tokens) return true;
  const hidden = sumOf(entries, (entry) => (isStub(entry) ? entry.tokens - entry.shownTokens : 0));
  return budget.size - budget.overhead + hidden >= tokens;
}

/** Whether tool calls and results outweigh people's words, which are summarised only at the threshold. */
function isToolWork(entries: readonly ViewEntry[]): boolean {
  const messages = entries.filter(({ message }) => message.role !== 'compactionSummary');
  return sumOf(messages, ({ message, tokens }) => (isToolTraffic(message) ? tokens : -tokens)) > 0;
}

/** How many responses follow each entry. */
function readsOf(entries: readonly ViewEntry[]): number[] {
  const reads = entries.map(() => 0);
  for (let at = entries.length - 2; at >= 0; at--)
    reads[at] = (reads[at + 1] ?? 0) + Number(entries[at + 1]?.message.role === 'assistant');
  return reads;
}

/** Where the last steps start. If they take most of a request that does not fit, keeping them all would mean a batch at every step. */
function protectedFrom({ entries, tooLarge }: View, reads: readonly number[], room: number): number {
  const start = reads.findIndex((count) => count < PROTECTED_STEPS);
  const isCrowded = tooLarge && sumOf(entries.slice(start), (entry) => entry.shownTokens) > room / 2;
  return isCrowded ? reads.indexOf(0) : start;
}

export function decide(view: View, uses: readonly ToolUse[], settings: Settings, state: RowState): Decision {
  const { entries, budget, model, readTool, cache } = view;
  const { keepResults } = settings;
  const isMasking = keepResults !== undefined;
  const budgetTokens = budgetOf(view, settings);
  const room = budget.threshold - budget.overhead;
  const price = traitsOf(model).cache;
  const tokens = entries.map(({ shownTokens }) => shownTokens);
  // A request is also held to the limit by our own count, which may be well above the provider's.
  const ownCount = budget.overhead + sumOf(tokens, Number);
  const fullness = Math.max(budget.size / budget.threshold, ownCount / budget.promptLimit);
  const isForCost = price.readPrice > 0 && !isThinkingMidTurn(view) && isAtLeast(view, budgetTokens);
  // In the upper half a summary may be started ahead of the threshold, and the scheduler must know what is spare.
  if (!isForCost && fullness < 0.5) return { hide: [] };

  const reads = readsOf(entries);
  // Pins never take so much that the context cannot get under the threshold.
  const pins = stayingPins(state.pins, state.steps, budgetTokens, room / 2);
  const limits = {
    protectedFrom: protectedFrom(view, reads, room),
    tokens: isMasking ? Math.min(budgetTokens, budget.threshold / 4) : budgetTokens * SHARE.recent,
    results: keepResults ?? Infinity,
  };
  const cold = readTool !== undefined || isMasking ? coldAmong(candidatesIn(view, uses, settings), pins, limits) : [];
  const spareTokens = sumOf(cold, ({ saving }) => saving);
  const isBatch = spareTokens >= budgetTokens * LEAST_BATCH;
  for (const { at, saving } of cold) tokens[at] = (tokens[at] ?? 0) - saving;
  // Without a cache every token costs the full price, and no change costs anything.
  const sizes = { tokens, reads, price: model.cacheTtlMs === 0 ? { ...price, readPrice: 1, writePrice: 1 } : price };
  // What must be spare for a batch to be the cheaper way to make room. Some of it may still come before the threshold.
  const enough = hidingCost(view, cold, sizes) / priceOfRoom(view, sizes.price);
  const mayBeEnough = spareTokens + Math.max(0, budget.threshold - budget.size) >= enough;
  // A request that is too large, with no summary ready, would otherwise wait for one.
  const isForRoom = isBatch && (view.tooLarge !== undefined || (fullness > NEARLY_FULL && spareTokens >= enough));
  const hiding = { hide: cold.map(({ entry }) => entry) };
  const waiting = { hide: [], spareTokens: isBatch && mayBeEnough ? spareTokens : 0 };
  if (!isForCost) return isForRoom ? hiding : waiting;

  const batch = isForRoom || (isBatch && hidingPays(view, cold, sizes)) ? hiding : waiting;
  const masksAreEnough = isMasking && sumOf(tokens, Number) - limits.tokens < room * MASKS_FALL_SHORT;
  if (masksAreEnough) return batch;
  const keepTokens = budgetTokens * SHARE.tail;
  const payback = summaryPayback(view, sizes, keepTokens, state, pins);
  if (payback < 1 || !isToolWork(entries)) return batch;
  // The summary will lose the cache, and hiding is free then. It waits for that, unless the summary is long overdue.
  return { ...(isForRoom || !cache.isWarm || payback > 2 ? batch : waiting), keepTokens };
}
