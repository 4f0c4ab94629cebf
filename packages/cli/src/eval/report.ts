import { count, table } from '../terminal.js';
import type { Score } from './score.js';

/** Contestants scored on the same cuts. */
export interface Comparison {
  cuts: number;
  needed: number;
  providers: Score[];
}

/** What `eval` finds. `recorded` is the comparison at the places where the transcripts have a summary of their own. */
export interface Evaluation extends Comparison {
  conversations: number;
  keepRecentTokens: number;
  summaryTokens: number;
  recorded?: Comparison;
}

export const percent = (share: number | null | undefined): string =>
  typeof share === 'number' ? `${share.toFixed(1)}%` : '–';

export function rowsOf({ providers }: Comparison): string[][] {
  const last = Math.max(...Object.keys(providers[0]?.decay ?? {}).map(Number));
  const afterMany = <Cell>(cell: Cell): Cell[] => (last > 1 ? [cell] : []);
  return [
    [
      'Provider',
      'Recall',
      ...afterMany(`After ${last}`),
      'Own text',
      'Latest request',
      'Requests',
      'Constraints',
      'Tokens (most)',
      'Time',
    ],
    ...providers.map((score) => [
      score.id + (score.failures ? ` (failed ${score.failures}×)` : ''),
      ...[
        score.recall,
        ...afterMany(score.decay[last]),
        score.ownRecall,
        score.latestRequest,
        score.requests,
        score.constraints,
      ].map(percent),
      `${count(score.meanTokens)} (${count(score.maxTokens)})`,
      `${count(score.meanMs)} ms`,
    ]),
  ];
}

export const headingOf = ({ conversations, cuts, needed, keepRecentTokens, summaryTokens }: Evaluation): string =>
  `Conversations: ${conversations}. Cuts: ${cuts}. Needed identifiers: ${count(needed)}. Tail up to ${count(keepRecentTokens)} tokens, summary up to ${count(summaryTokens)}.`;

export const recordedHeading = ({ cuts, needed }: Comparison): string =>
  `At the recorded compactions (cuts: ${cuts}, needed identifiers: ${count(needed)})`;

export function describe(evaluation: Evaluation): string {
  const { recorded } = evaluation;
  return [
    headingOf(evaluation),
    table(rowsOf(evaluation)),
    ...(recorded ? [`${recordedHeading(recorded)}:`, table(rowsOf(recorded))] : []),
  ].join('\n\n');
}
