// Whether a change pays for the cache that it loses. Every cost is in tokens of plain input.
//
// Keeping a token costs a cache read at each step. Taking it out costs a cache write of all that follows, once.
// How many steps are to come is not known, so a change is made once the reads that it would have saved have paid for it.
import { traitsOf } from '@threadkeep/formats';
import type { CacheTraits, View } from '@threadkeep/sdk';
import type { Candidate } from './cold.js';
import { LEASE_STEPS } from './rereads.js';
import { carriedStateIn, type RowState } from './state.js';
import { sumOf } from './sum.js';

/** Reads are counted from an entry's last use, and for about half of that time it was too recent to hide. */
const HIDING_PAYBACK = 2.5;
/** The part of what is hidden that the agent is expected to fetch again. It keeps a fresh result from going at once. */
const REREAD_RISK = 0.5;
/** A summary also costs the rereads of what it leaves out. */
const SUMMARY_PAYBACK = 1.2;

/** A view's entries as numbers. */
export interface Sizes {
  /** As each is shown, once the cold ones are hidden. */
  tokens: number[];
  /** How many requests have read each. */
  reads: number[];
  price: CacheTraits;
}

/** What it costs to write again all that follows the first of these. */
export function hidingCost({ cache }: View, cold: readonly Candidate[], { tokens, price }: Sizes): number {
  const first = cold.reduce((least, { at }) => Math.min(least, at), Infinity);
  const lostFrom = tokens.length - first > (price.lookBack ?? Infinity) ? 0 : first;
  return cache.isWarm ? sumOf(tokens.slice(lostFrom), Number) * (price.writePrice - price.readPrice) : 0;
}

/** What it costs to read `size` tokens, to write their summary, and to write that and `keptTokens` to the cache. */
function summaryCost({ budget, model }: View, price: CacheTraits, size: number, keptTokens: number): number {
  const writing = size * price.readPrice + (budget.summaryTokens / 2) * traitsOf(model).outputPrice;
  return writing + (keptTokens + budget.summaryTokens) * (price.writePrice - price.readPrice);
}

/** What the summary at the threshold costs for each token that it frees. */
export function priceOfRoom(view: View, price: CacheTraits): number {
  const { threshold, overhead, keepRecentTokens, summaryTokens } = view.budget;
  const freed = threshold - overhead - keepRecentTokens - summaryTokens / 2;
  return summaryCost(view, price, threshold, keepRecentTokens) / Math.max(1, freed);
}

export function hidingPays(view: View, cold: readonly Candidate[], sizes: Sizes): boolean {
  if (!view.cache.isWarm) return true;
  const { reads, price } = sizes;
  const wasted = sumOf(cold, ({ saving, usedAt }) => saving * (reads[usedAt] ?? 0)) * price.readPrice;
  const refetch = sumOf(cold, ({ saving }) => saving) * price.writePrice * REREAD_RISK;
  return wasted >= hidingCost(view, cold, sizes) * HIDING_PAYBACK + refetch;
}

/** How many times over a summary of all but the last `keepTokens` would have paid for itself. */
export function summaryPayback(
  view: View,
  { tokens, reads, price }: Sizes,
  keepTokens: number,
  state: RowState,
  pins: ReadonlySet<string>,
): number {
  const { entries, budget, carried } = view;
  let cut = tokens.length;
  for (let tail = 0; cut > 0 && tail + (tokens[cut - 1] ?? 0) <= keepTokens; cut--) tail += tokens[cut - 1] ?? 0;
  const summary = entries[0]?.message.role === 'compactionSummary' ? entries[0].message : undefined;
  // What the last summary kept was its tail then, and counts only from that time.
  const steps = entries.filter(
    ({ message }) => message.role === 'assistant' && message.timestamp >= (summary?.timestamp ?? 0),
  ).length;
  const start = summary ? 1 : 0;
  // What stays pinned would be carried over, and what the last summary carried and is no longer pinned would go.
  const leaving = tokens.slice(0, cut).map((size, at) => (at < start || pins.has(entries[at]?.id ?? '') ? 0 : size));
  const quoted = new Set(carriedStateIn(carried).notes.map(({ topic }) => topic));
  const expired = state.pins.filter(({ id }) => quoted.has(id) && !pins.has(id));
  if (sumOf(leaving, Number) + sumOf(expired, (pin) => pin.tokens) < budget.summaryTokens * 2) return 0;
  const wasted =
    leaving.reduce((total, size, at) => total + size * Math.min(steps, reads[at] ?? 0), 0) +
    sumOf(expired, (pin) => pin.tokens * Math.min(steps, Math.max(0, state.steps - pin.until + LEASE_STEPS)));
  const pinned = sumOf(state.pins, (pin) => (pins.has(pin.id) ? pin.tokens : 0));
  return (wasted * price.readPrice) / (summaryCost(view, price, budget.size, keepTokens + pinned) * SUMMARY_PAYBACK);
}
