// Decides what to hide and when to summarise. It is pure, and every cost is in tokens of plain input.
//
// Keeping a token costs a cache read at each step. Taking it out costs a cache write of all that follows, once.
// How many steps are to come is not known, so a change is made once the reads that it would have saved have paid for it.
import type { CacheTraits, Message, View, ViewEntry } from '@threadkeep/sdk';
import { traitsOf } from '@threadkeep/formats';
import { type Fingerprint, fingerprintOf, isAlike, LEASE_STEPS, stayingPins } from './rereads.js';
import { isToolTraffic, type ToolUse, topicOf } from './roles.js';
import type { Settings } from './settings.js';
import { carriedStateIn, type RowState } from './state.js';
import { stubTokens } from './stubs.js';

const PROTECTED_STEPS = 3;
/** Shares of the budget: for the output that was used last, and for a summary's tail. */
const SHARE = { recent: 0.15, tail: 0.7 };
/** Reads are counted from an entry's last use, and for about half of that time it was too recent to hide. */
const HIDING_PAYBACK = 2.5;
/** The part of what is hidden that the agent is expected to fetch again. It keeps a fresh result from going at once. */
const REREAD_RISK = 0.5;
/** A summary also costs the rereads of what it leaves out. */
const SUMMARY_PAYBACK = 1.2;
/** Output costs about this many times as much as input. */
export const OUTPUT_PRICE = 5;
/** Less than this is not worth a stub. */
const LEAST_SAVING = 40;
/** From this share of the threshold on, output is hidden whatever it costs, since the alternative is a summary. */
const NEARLY_FULL = 0.9;
/** `masking` asks for a summary only when its stubs and the talk take this much of the threshold. */
const MASKS_FALL_SHORT = 0.45;
/** A batch that frees less of the budget than this would soon be followed by another. */
const LEAST_BATCH = 0.1;

export interface Decision {
  hide: ViewEntry[];
  /** The tail of the summary that is wanted. */
  keepTokens?: number;
  /** What is not hidden yet, and will be before the threshold. */
  spareTokens?: number;
}

/** The budget in force for a view. */
const budgetOf = ({ budget }: Pick<View, 'budget'>, { budgetTokens }: Settings): number =>
  Math.min(budgetTokens, budget.threshold / 2);

/** The pins that stay. They never take so much that the context cannot get under the threshold. */
function pinsOf(view: View, settings: Settings, { pins, steps }: RowState): Set<string> {
  const room = view.budget.threshold - view.budget.overhead;
  return stayingPins(pins, steps, budgetOf(view, settings), room / 2);
}

/** An entry that could be hidden. */
interface Candidate {
  at: number;
  entry: ViewEntry;
  saving: number;
  /** The place of the last message that was about it, or about its file. */
  usedAt: number;
}

const savings = new WeakMap<Message, number>();

function savingOf(entry: ViewEntry): number {
  let saving = savings.get(entry.shown);
  if (saving === undefined) {
    saving = ['stub', 'withheld'].includes(entry.shape.show) ? 0 : entry.shownTokens - stubTokens(entry);
    savings.set(entry.shown, saving);
  }
  return saving;
}

/**
 * The places of what the agent needs in order to go on: its latest plans, its instructions and the user's answers.
 * Those that are only guessed from their shape take no more than the budget, the newest first.
 */
function essentials(view: View, uses: readonly ToolUse[], settings: Settings): Set<number> {
  const places = new Set<number>();
  const topics = new Set<string>();
  let left = budgetOf(view, settings);
  for (const use of uses.filter(({ role }) => role !== 'output' && role !== 'change').reverse()) {
    const topic = use.role === 'answer' ? use.call.id : topicOf(use);
    if (topics.has(topic)) continue;
    topics.add(topic);
    const own = [use.callAt, use.resultAt];
    const tokens = settings.roleOf(use.call.name) ? 0 : sum(own.map((at) => view.entries[at]?.tokens ?? 0));
    if (tokens > left) continue;
    left -= tokens;
    for (const at of own) places.add(at);
  }
  return places;
}

function candidatesIn(view: View, uses: readonly ToolUse[], settings: Settings): Candidate[] {
  const { entries } = view;
  const lastUse = new Map<string, number>();
  for (const { paths, resultAt } of uses) for (const path of paths) lastUse.set(path, resultAt);
  const stays = essentials(view, uses, settings);
  const candidates = new Map<number, Candidate>();
  for (const { callAt, resultAt, paths } of uses) {
    for (const at of [callAt, resultAt]) {
      const entry = entries[at];
      if (!entry || stays.has(at)) continue;
      const saving = savingOf(entry);
      if (saving < LEAST_SAVING) continue;
      const usedAt = paths.reduce((latest, path) => Math.max(latest, lastUse.get(path) ?? 0), at);
      candidates.set(at, { at, entry, saving, usedAt });
    }
  }
  return [...candidates.values()];
}

/** Those that are not in use: not in the last steps, not pinned, and not among the most recently used. */
function coldAmong(
  candidates: readonly Candidate[],
  pins: ReadonlySet<string>,
  limits: { protectedFrom: number; tokens: number; results: number },
): Candidate[] {
  const staying: Fingerprint[] = [];
  const hashes = new Set<number>();
  const isRepeated = (print: Fingerprint): boolean =>
    print.some((hash) => hashes.has(hash)) && staying.some((other) => isAlike(other, print));
  let { tokens, results } = limits;
  const isPinned = ({ entry }: Candidate): boolean => pins.has(entry.id);
  const rank = (candidate: Candidate): number =>
    candidate.at >= limits.protectedFrom || isPinned(candidate) ? Number.MAX_SAFE_INTEGER : candidate.usedAt;
  return candidates
    .map((candidate) => ({ candidate, order: rank(candidate) }))
    .sort((a, b) => b.order - a.order || b.candidate.at - a.candidate.at)
    .map(({ candidate }) => candidate)
    .filter((candidate) => {
      const { at, entry, saving } = candidate;
      const isResult = entry.message.role === 'toolResult';
      if (at < limits.protectedFrom) {
        if (!isPinned(candidate) && (tokens < saving || results <= 0)) {
          if (saving < limits.tokens) tokens = 0;
          return true;
        }
        // A later result that says the same makes this one needless.
        if (isResult && isRepeated(fingerprintOf(entry.message))) return true;
      }
      tokens -= saving;
      if (!isResult) return false;
      results--;
      staying.push(fingerprintOf(entry.message));
      for (const hash of fingerprintOf(entry.message)) hashes.add(hash);
      return false;
    });
}

/** Some providers bind thinking to the prompt, so a change would turn it off for the rest of the turn. */
function isThinkingMidTurn({ entries, model }: View): boolean {
  if (entries.at(-1)?.message.role !== 'toolResult' || !traitsOf(model).bindsThinking) return false;
  const turn = entries.slice(entries.findLastIndex(({ message }) => message.role === 'user') + 1);
  return turn.some(
    ({ message }) => message.role === 'assistant' && message.content.some(({ type }) => type === 'thinking'),
  );
}

/** A view's entries as numbers. */
interface Sizes {
  /** As each is shown, once the cold ones are hidden. */
  tokens: number[];
  /** How many requests have read each. */
  reads: number[];
  price: CacheTraits;
}

export const sum = (numbers: readonly number[]): number => numbers.reduce((total, each) => total + each, 0);

function hidingPays({ cache }: View, cold: readonly Candidate[], { tokens, reads, price }: Sizes): boolean {
  if (!cache.isWarm) return true;
  const first = cold.reduce((least, { at }) => Math.min(least, at), Infinity);
  const lostFrom = tokens.length - first > (price.lookBack ?? Infinity) ? 0 : first;
  const rewrite = sum(tokens.slice(lostFrom)) * (price.writePrice - price.readPrice);
  const wasted = sum(cold.map(({ saving, usedAt }) => saving * (reads[usedAt] ?? 0))) * price.readPrice;
  const refetch = sum(cold.map(({ saving }) => saving)) * price.writePrice * REREAD_RISK;
  return wasted >= rewrite * HIDING_PAYBACK + refetch;
}

/** How many times over a summary of all but the last `keepTokens` would have paid for itself. */
function summaryPayback(
  { entries, budget, carried }: View,
  { tokens, reads, price }: Sizes,
  keepTokens: number,
  state: RowState,
  pins: ReadonlySet<string>,
): number {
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
  if (sum(leaving) + sum(expired.map((pin) => pin.tokens)) < budget.summaryTokens * 2) return 0;
  const wasted =
    sum(leaving.map((size, at) => size * Math.min(steps, reads[at] ?? 0))) +
    sum(expired.map((pin) => pin.tokens * Math.min(steps, Math.max(0, state.steps - pin.until + LEASE_STEPS))));
  const writing = budget.size * price.readPrice + (budget.summaryTokens / 2) * OUTPUT_PRICE;
  const pinned = sum(state.pins.map((pin) => (pins.has(pin.id) ? pin.tokens : 0)));
  const rewrite = (keepTokens + budget.summaryTokens + pinned) * (price.writePrice - price.readPrice);
  return (wasted * price.readPrice) / (writing + rewrite);
}

/** Whether the conversation has so many tokens as the provider counts them, with what is hidden and what was summarised. */
function isAtLeast({ entries, budget }: View, tokens: number): boolean {
  const first = entries[0]?.message;
  const before = first?.role === 'compactionSummary' ? first.tokensBefore : 0;
  if (Math.max(before, budget.size) - budget.overhead >= tokens) return true;
  const hidden = sum(entries.map((entry) => (entry.shape.show === 'stub' ? entry.tokens - entry.shownTokens : 0)));
  return budget.size - budget.overhead + hidden >= tokens;
}

/** Whether tool calls and results outweigh people's words, which are summarised only at the threshold. */
function isToolWork(entries: readonly ViewEntry[]): boolean {
  const messages = entries.filter(({ message }) => message.role !== 'compactionSummary');
  return sum(messages.map(({ message, tokens }) => (isToolTraffic(message) ? tokens : -tokens))) > 0;
}

/** How many responses follow each entry. */
function readsOf(entries: readonly ViewEntry[]): number[] {
  const reads = entries.map(() => 0);
  for (let at = entries.length - 2; at >= 0; at--)
    reads[at] = (reads[at + 1] ?? 0) + Number(entries[at + 1]?.message.role === 'assistant');
  return reads;
}

export function decide(view: View, uses: readonly ToolUse[], settings: Settings, state: RowState): Decision {
  const { entries, budget, model, readTool, cache } = view;
  const { keepResults } = settings;
  const isMasking = keepResults !== undefined;
  const budgetTokens = budgetOf(view, settings);
  const price = traitsOf(model).cache;
  const tokens = entries.map(({ shownTokens }) => shownTokens);
  // A request is also held to the limit by our own count, which may be well above the provider's.
  const fullness = Math.max(budget.size / budget.threshold, (budget.overhead + sum(tokens)) / budget.promptLimit);
  const isFull = fullness > NEARLY_FULL;
  const isForCost = price.readPrice > 0 && !isThinkingMidTurn(view) && isAtLeast(view, budgetTokens);
  // In the upper half a summary may be started ahead of the threshold, and the scheduler must know what is spare.
  if (!isForCost && fullness < 0.5) return { hide: [] };

  const reads = readsOf(entries);
  const pins = pinsOf(view, settings, state);
  const limits = {
    protectedFrom: reads.findIndex((count) => count < PROTECTED_STEPS),
    tokens: isMasking ? Math.min(budgetTokens, budget.threshold / 4) : budgetTokens * SHARE.recent,
    results: keepResults ?? Infinity,
  };
  const cold = readTool !== undefined || isMasking ? coldAmong(candidatesIn(view, uses, settings), pins, limits) : [];
  const spareTokens = sum(cold.map(({ saving }) => saving));
  const isBatch = spareTokens >= budgetTokens * LEAST_BATCH;
  const hiding = { hide: isBatch ? cold.map(({ entry }) => entry) : [] };
  const waiting = { hide: [], spareTokens: isBatch ? spareTokens : 0 };
  if (!isForCost) return isFull ? hiding : waiting;

  for (const { at, saving } of cold) tokens[at] = (tokens[at] ?? 0) - saving;
  // Without a cache every token costs the full price, and no change costs anything.
  const sizes = { tokens, reads, price: model.cacheTtlMs === 0 ? { ...price, readPrice: 1, writePrice: 1 } : price };
  const batch = isBatch && (isFull || hidingPays(view, cold, sizes)) ? hiding : waiting;

  const room = budget.threshold - budget.overhead;
  const masksAreEnough = isMasking && sum(tokens) - limits.tokens < room * MASKS_FALL_SHORT;
  if (masksAreEnough) return batch;
  const keepTokens = budgetTokens * SHARE.tail;
  const payback = summaryPayback(view, sizes, keepTokens, state, pins) / SUMMARY_PAYBACK;
  if (payback < 1 || !isToolWork(entries)) return batch;
  // The summary will lose the cache, and hiding is free then. It waits for that, unless the summary is long overdue.
  return { ...(isFull || !cache.isWarm || payback > 2 ? batch : waiting), keepTokens };
}
