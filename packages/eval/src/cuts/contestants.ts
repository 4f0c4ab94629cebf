import { trialKey } from '@threadkeep/library/internal';
import { definePlugin, type Entry, type Host, type Plugin, type SummaryPlan } from '@threadkeep/sdk';
import { buildLedger, fitSummary } from '@threadkeep/summarize';
import { countMessages, history } from '@threadkeep/transcript';
import type { Cut } from './cuts.js';

/** Something that is scored. It writes the summary that stands at a cut after that many compactions in a row. */
export interface Contestant {
  id: string;
  isBaseline: boolean;
  summarize(cut: Cut, rounds: number): Promise<Written>;
}

/** A stored summary, and what its provider returned before other plugins added to it. */
export interface Written {
  summary: string;
  own: string;
}

const whole = (summary: string): Written => ({ summary, own: summary });

/** A plugin that notes what providers return, cut to their budget. Summaries are scored one at a time. */
export function createWitness(): Plugin & { last(): string } {
  let last = '';
  const plugin = definePlugin({
    name: 'eval-witness',
    setup(api) {
      const watch = (plan: SummaryPlan): SummaryPlan => ({
        ...plan,
        finish(text) {
          last = fitSummary(text, plan.params.tokenBudget, plan.params.countTokens);
          return plan.finish(text);
        },
      });
      api.on('planSummary', watch, { order: 'post' });
    },
  });
  return { ...plugin, last: () => last };
}

/** The ends of `rounds` stretches that each push about as many tokens out of the context; the last is the cut's own. */
function roundEnds({ entries, leaving }: Cut, rounds: number, host: Host): number[] {
  const sizes = history(entries).map(host.use('tokenizer').countMessage);
  const step = countMessages(history(entries.slice(0, leaving)), host.use('tokenizer')) / rounds;
  const ends = [entries.length];
  for (let [end, behind] = [entries.length, 0]; end > 0 && ends.length < rounds; ) {
    behind += sizes[--end] ?? 0;
    if (behind >= step * ends.length) ends.unshift(end);
  }
  return ends;
}

export const tailOnly: Contestant = { id: 'tail only', isBaseline: true, summarize: async () => whole('') };

export const recordedSummary: Contestant = {
  id: 'recorded',
  isBaseline: true,
  summarize: async ({ recorded = '' }) => whole(recorded),
};

export function bareLedger(host: Host): Contestant {
  async function summarize({ entries, leaving, summaryTokens }: Cut, rounds: number): Promise<Written> {
    let previousSummary = '';
    for (let round = 0; round < rounds; round++) {
      const messages = history(entries.slice((leaving * round) / rounds, (leaving * (round + 1)) / rounds));
      previousSummary = await buildLedger(
        { messages, previousSummary },
        summaryTokens * 0.98,
        host.use('tokenizer').countText,
      );
    }
    return whole(previousSummary);
  }
  return { id: 'bare ledger', isBaseline: true, summarize };
}

/** A provider as a gateway would run it, with whatever the other plugins add to its summary. */
export function provider(
  host: Host,
  id: string,
  { signal, lastReturned }: { signal: AbortSignal; lastReturned: () => string },
): Contestant {
  async function summarize(cut: Cut, rounds: number): Promise<Written> {
    const { entries, keepRecentTokens, summaryTokens } = cut;
    // A provider that keeps state must not carry one cut's answers into the next.
    const key = trialKey();
    const branch: Entry[] = [];
    let [summary, start] = ['', 0];
    for (const end of roundEnds(cut, rounds, host)) {
      for (const entry of entries.slice(start, end)) branch.push(entry);
      start = end;
      const result = await host
        .use('compactor')
        .preview(
          { key, agentId: 'main', branch: [...branch], bytes: 0 },
          { provider: id, keepRecentTokens, summaryTokens, signal },
        );
      if (!result) continue;
      const { firstKeptEntryId, tokensBefore } = result;
      summary = result.summary;
      branch.push({
        type: 'compaction',
        id: entries.some((entry) => entry.id === firstKeptEntryId) ? `round ${end}` : firstKeptEntryId,
        parentId: null,
        timestamp: new Date(0).toISOString(),
        summary,
        firstKeptEntryId,
        tokensBefore,
      });
    }
    return { summary, own: lastReturned() };
  }
  return { id, isBaseline: false, summarize };
}
