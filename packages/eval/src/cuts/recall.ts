import { type Host, messageOf } from '@threadkeep/sdk';
import { excerpt } from '@threadkeep/transcript';
import { sumOf } from '@threadkeep/util';
import type { Contestant, Written } from './contestants.js';
import type { Cut } from './cuts.js';
import { holds, survivesIn } from './needs.js';

/** What one summary lost. */
export interface Loss {
  cut: string;
  summary: string;
  error?: string;
  identifiers: string[];
  /** Dropped by the provider, and kept only by what was appended. */
  rescued: string[];
  requests: string[];
  constraints: string[];
}

/** One contestant over all cuts. Shares are percentages, or null where there was nothing to keep. */
export interface Recall {
  id: string;
  baseline: boolean;
  /** Needed identifiers in the stored summary or the tail. */
  recall: number | null;
  /** The same for the text that the provider returned, before anything was appended. */
  ownRecall: number | null;
  latestRequest: number | null;
  requests: number | null;
  constraints: number | null;
  meanTokens: number;
  maxTokens: number;
  meanMs: number;
  failures: number;
  firstError?: string;
  /** Recall after several compactions in a row, by their number. */
  decay: Record<number, number | null>;
  dropped: Loss[];
}

const keptShare = (lost: number, all: number): number | null =>
  all === 0 ? null : Math.round(1000 * (1 - lost / all)) / 10;
const missing = ({ needed, inTail }: Cut, summary: string): string[] =>
  needed.filter((identifier) => !inTail.has(identifier) && !holds(summary, identifier));

/** @param rounds The numbers of compactions in a row to try, besides one. */
export async function measureRecall(
  host: Host,
  contestant: Contestant,
  cuts: readonly Cut[],
  rounds: readonly number[],
  advance: () => void,
): Promise<Recall> {
  async function attempts(times: number): Promise<(Written & { cut: Cut; error?: string; ms: number })[]> {
    const made = [];
    for (const cut of cuts) {
      const start = performance.now();
      // A failure keeps nothing.
      const outcome = await contestant
        .summarize(cut, times)
        .catch((error: unknown) => ({ summary: '', own: '', error: messageOf(error) }));
      made.push({ cut, ...outcome, ms: performance.now() - start });
      advance();
    }
    return made;
  }
  const recallOf = (made: { cut: Cut; summary: string }[]): number | null =>
    keptShare(
      sumOf(made, ({ cut, summary }) => missing(cut, summary).length),
      sumOf(cuts, ({ needed }) => needed.length),
    );

  const first = await attempts(1);
  const errors = first.flatMap(({ error }) => error ?? []);
  const decay: Recall['decay'] = { 1: recallOf(first) };
  for (const times of rounds) {
    const made = await attempts(times);
    decay[times] = recallOf(made);
    errors.push(...made.flatMap(({ error }) => error ?? []));
  }
  const dropped = first.map(({ cut, summary, own, error }): Loss => {
    const survives = survivesIn(summary);
    const lost = (statements: string[]): string[] =>
      statements.filter((text) => !survives(text)).map((text) => excerpt(text, 200));
    return {
      cut: cut.name,
      summary,
      error,
      identifiers: missing(cut, summary),
      rescued: missing(cut, own).filter((identifier) => holds(summary, identifier)),
      requests: lost(cut.requests),
      constraints: lost(cut.constraints),
    };
  });
  const sizes = first.map(({ summary }) => host.use('tokenizer').countText(summary));
  const survival = (kind: 'requests' | 'constraints'): number | null =>
    keptShare(
      sumOf(dropped, (loss) => loss[kind].length),
      sumOf(cuts, (cut) => cut[kind].length),
    );
  return {
    id: contestant.id,
    baseline: contestant.isBaseline,
    recall: recallOf(first),
    ownRecall: recallOf(first.map(({ cut, own }) => ({ cut, summary: own }))),
    latestRequest: keptShare(
      first.filter(
        ({ cut: { latestRequest }, summary }) => latestRequest !== undefined && !survivesIn(summary)(latestRequest),
      ).length,
      cuts.length,
    ),
    requests: survival('requests'),
    constraints: survival('constraints'),
    meanTokens: Math.round(sumOf(sizes, (size) => size) / cuts.length),
    maxTokens: sizes.reduce((most, size) => Math.max(most, size), 0),
    meanMs: Math.round(sumOf(first, ({ ms }) => ms) / cuts.length),
    failures: errors.length,
    firstError: errors[0],
    decay,
    dropped,
  };
}
