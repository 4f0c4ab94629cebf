// The figures in a session's row: the bill beside that of summarising at the threshold alone.
import { traitsOf } from '@threadkeep/formats';
import type { Usage, View, ViewEntry } from '@threadkeep/sdk';
import type { RowState } from './state.js';

/** Takes in the calls that were made since the figures were last brought up to date. */
export function withNewCalls(state: RowState, { entries, budget, model }: View): RowState {
  const { cache, outputPrice } = traitsOf(model);
  const { readPrice, writePrice } = cache;
  const summaryCost = (read: number): number => read * readPrice + (budget.summaryTokens / 2) * outputPrice;
  const summary = entries[0]?.message.role === 'compactionSummary' ? entries[0] : undefined;
  const next = { ...state, billedTo: entries.at(-1)?.id, summaryId: summary?.id };
  if (!state.billedTo) return { ...next, baselineSize: budget.size };
  if (summary?.message.role === 'compactionSummary' && summary.id !== state.summaryId)
    next.bill += summaryCost(summary.message.tokensBefore);

  const rereads = new Set(state.pins.map(({ id }) => id));
  const fresh = entries.slice(entries.findIndex(({ id }) => id === state.billedTo) + 1);
  let unsent = 0;
  for (const [index, { id, message, tokens }] of fresh.entries()) {
    if (message.role === 'compactionSummary') continue;
    // The baseline would have needed neither a reread nor the call that asked for it.
    const isReread = rereads.has(id) || (message.role === 'assistant' && rereads.has(fresh[index + 1]?.id ?? ''));
    if (message.role === 'assistant') {
      const { input, cacheRead, cacheWrite } = {
        input: 0,
        cacheRead: 0,
        cacheWrite: 0,
        ...(message.usage as Partial<Usage>),
      };
      const paid = input + cacheRead * readPrice + cacheWrite * writePrice;
      next.bill += paid;
      next.steps++;
      // A call whose cache had expired, or that reported nothing, would have been no different there.
      const cached = cacheRead > 0 ? next.baselineSize - unsent : 0;
      if (paid > 0 && !isReread)
        next.baselineBill += cached * readPrice + (next.baselineSize - cached) * (cacheWrite > 0 ? writePrice : 1);
      unsent = 0;
    }
    if (isReread) continue;
    unsent += tokens;
    next.baselineSize += tokens;
    if (next.baselineSize > budget.threshold) {
      next.baselineBill += summaryCost(next.baselineSize);
      next.baselineSize = unsent = budget.overhead + budget.keepRecentTokens + budget.summaryTokens / 2;
    }
  }
  return next;
}

/** Takes in the calls by which entries were opened unseen. They are in no stored response's usage. */
export function withOpenings(state: RowState, opened: readonly ViewEntry[], { budget, model }: View): RowState {
  const { readPrice, writePrice } = traitsOf(model).cache;
  const cost = opened.reduce((total, { tokens }) => total + budget.size * readPrice + tokens * writePrice, 0);
  return { ...state, bill: state.bill + cost };
}
