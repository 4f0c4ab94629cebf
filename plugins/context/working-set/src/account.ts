// The figures in a session's row: the bill beside that of summarising at the threshold alone.
import { traitsOf } from '@threadkeep/formats';
import type { Usage, View, ViewEntry } from '@threadkeep/sdk';
import { cacheLifetime } from '@threadkeep/transcript';
import type { RowState } from './state.js';
import { sumOf } from './sum.js';

/** Takes in the calls that were made since the figures were last brought up to date. */
export function withNewCalls(state: RowState, view: View): RowState {
  const { entries, budget, model } = view;
  const { cache, outputPrice } = traitsOf(model);
  const { readPrice, writePrice } = cache;
  const summaryCost = (read: number): number => read * readPrice + (budget.summaryTokens / 2) * outputPrice;
  const summary = entries[0]?.message.role === 'compactionSummary' ? entries[0] : undefined;
  const next = { ...state, billedTo: entries.at(-1)?.id, summaryId: summary?.id };
  const from = entries.findIndex(({ id }) => id === state.billedTo) + 1;
  const written = summary?.id !== state.summaryId ? summary?.message : undefined;
  const isNewSummary = written?.role === 'compactionSummary' && written.timestamp >= state.calledAt;
  // The bill is in the provider's tokens, so the baseline must be too.
  const ratio = (budget.size - budget.overhead) / (sumOf(entries, (each) => each.shownTokens) || 1);
  // On another branch, calls that were counted already would be counted again. The figures go on from its end.
  if (!state.billedTo || (from === 0 && !isNewSummary)) {
    const answers = entries.flatMap(({ message }) => (message.role === 'assistant' ? message : []));
    const hasCache = answers.some(({ usage }) => usage?.cacheRead > 0);
    const calledAt = Math.max(state.calledAt, answers.at(-1)?.timestamp ?? 0);
    const hidden = sumOf(entries, (each) => each.tokens - each.shownTokens) * ratio;
    const baselineCached = view.cache.isWarm ? view.cache.tokens + hidden : 0;
    return { ...next, baselineSize: budget.size + hidden, baselineCached, hasCache, calledAt };
  }
  if (isNewSummary) next.bill += summaryCost(written.tokensBefore);

  const rereads = new Set(state.pins.map(({ id }) => id));
  const fresh = entries.slice(from);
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
      // Only time loses the baseline's cache. A batch that lost ours says nothing of it.
      const isWarm = cacheRead > 0 || (next.hasCache && message.timestamp - next.calledAt < cacheLifetime(model));
      const cached = isWarm ? next.baselineCached : 0;
      if (paid > 0 && !isReread)
        next.baselineBill += cached * readPrice + (next.baselineSize - cached) * (cacheWrite > 0 ? writePrice : 1);
      next.baselineCached = next.baselineSize;
      next.calledAt = message.timestamp;
      next.hasCache ||= cacheRead > 0;
    }
    if (isReread) continue;
    next.baselineSize += tokens * ratio;
    if (next.baselineSize > budget.threshold) {
      next.baselineBill += summaryCost(next.baselineSize);
      next.baselineSize = budget.overhead + budget.keepRecentTokens + budget.summaryTokens / 2;
      next.baselineCached = budget.overhead;
    }
  }
  return next;
}

/** Takes in the calls by which entries were opened unseen. They are in no stored response's usage. */
export function withOpenings(state: RowState, opened: readonly ViewEntry[], { budget, model }: View): RowState {
  const { readPrice, writePrice } = traitsOf(model).cache;
  const cost = sumOf(opened, ({ tokens }) => budget.size * readPrice + tokens * writePrice);
  return { ...state, bill: state.bill + cost };
}
