import { count, table } from '@threadkeep/library/internal';
import type { Comparison, CutsReport } from '../cuts/compare.js';
import type { Recall } from '../cuts/recall.js';
import { type Bill, billHeading, billRows } from '../player/bill.js';
import type { Judged } from '../questions/judge.js';
import type { Interval } from '../questions/random.js';
import type { Score } from '../questions/score.js';

/** One provider's results. It has the measures of `Recall` if cuts were made. */
export interface Ranked extends Score, Partial<Recall> {
  id: string;
  baseline: boolean;
  /** `agreement` is the percentage of questions on which the reader is right just when the verdict is "kept". */
  judged?: Judged & { agreement: number };
}

/** What `eval` finds. */
export interface Evaluation extends Partial<Omit<CutsReport, 'providers'>> {
  /** Of the transcripts that have tool calls, as they were recorded. The first is the baseline's. */
  bills?: (Bill & { policy: string; contextWindow: number })[];
  questions: number;
  /** Questions whose answer is in the last window, or in no one sentence. */
  unasked: number;
  sessions: { name: string; tokens: number; contextWindow: number }[];
  judge?: { model: string; ceiling: Judged; ceilingFromParts: boolean };
  /** The bare ledger is not played: a ledger answers no question. */
  providers: (Ranked | (Recall & { score: number }))[];
}

/** Undefined if no cuts were made. */
export const cutsIn = (evaluation: Evaluation): CutsReport | undefined =>
  evaluation.cuts === undefined ? undefined : (evaluation as CutsReport);

const withInterval = (value: number, [low, high]: Interval, digits: number): string =>
  `${value.toFixed(digits)} (${low.toFixed(digits)}–${high.toFixed(digits)})`;

/** The best score first, and of equal scores the lower bill. */
export const ranking = ({ providers }: Evaluation): Ranked[] =>
  providers
    .filter((each) => 'bill' in each)
    .toSorted((a, b) => b.score - a.score || a.bill.billedInput - b.bill.billedInput);

function nameOf({ id, summarizedBy, fallbacks }: Ranked): string {
  const helpers = summarizedBy.length > 0 ? ` (with ${summarizedBy.join(', ')})` : '';
  return id + helpers + (fallbacks > 0 ? ` (failed ${fallbacks}×)` : '');
}

export function scoreRows(evaluation: Evaluation): string[][] {
  const ifJudged = (cell: string): string[] => (evaluation.judge ? [cell] : []);
  const rows = ranking(evaluation).map((ranked) => {
    const { score, interval, judged, kept, fetched, stale, invented, bill } = ranked;
    return [
      nameOf(ranked),
      withInterval(score, interval, 1),
      ...ifJudged(judged ? withInterval(judged.score, judged.interval, 1) : '–'),
      count(kept) + (fetched > 0 ? ` (${count(fetched)} fetched)` : ''),
      ...[stale, invented].map(count),
      evaluation.sessions.length > 1 ? withInterval(bill.perToken, bill.interval, 2) : bill.perToken.toFixed(2),
      count(bill.summaryOutput),
    ];
  });
  return [['Provider', 'Score', ...ifJudged('Judge'), 'Kept', 'Stale', 'Invented', 'Bill', 'Output'], ...rows];
}

export function scoreHeading({ questions, unasked, sessions, judge }: Evaluation): string {
  const tokens = sessions.reduce((sum, session) => sum + session.tokens, 0);
  const read = judge?.ceilingFromParts ? 'the part of the conversation with each answer' : 'the whole conversation';
  return [
    `Questions: ${count(questions)}${unasked > 0 ? `, and ${count(unasked)} that cannot be asked` : ''}. Sessions: ${sessions.length}, of ${count(tokens)} tokens in all.`,
    'The bill is billed input for each of those tokens. In brackets: 95% intervals.',
    ...(judge
      ? [`From ${read}, ${judge.model} scores ${withInterval(judge.ceiling.score, judge.ceiling.interval, 1)}.`]
      : []),
  ].join('\n');
}

export const percent = (share: number | null | undefined): string =>
  typeof share === 'number' ? `${share.toFixed(1)}%` : '–';

export function recallRows({ providers }: Comparison): string[][] {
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

export const cutsHeading = ({ conversations, cuts, needed, keepRecentTokens, summaryTokens }: CutsReport): string =>
  `Conversations: ${conversations}. Cuts: ${cuts}. Needed identifiers: ${count(needed)}. Tail up to ${count(keepRecentTokens)} tokens, summary up to ${count(summaryTokens)}.`;

export const recordedHeading = ({ cuts, needed }: Comparison): string =>
  `At the recorded compactions (cuts: ${cuts}, needed identifiers: ${count(needed)})`;

/** Undefined if no transcript has tool calls. */
export function billsIn({ bills = [] }: Evaluation): { heading: string; rows: string[][] } | undefined {
  if (!bills[0]) return undefined;
  const heading = `${billHeading(bills[0])} The window is ${count(bills[0].contextWindow)}.`;
  return { heading, rows: billRows(bills.map((bill) => [bill.policy, bill])) };
}

export function describe(evaluation: Evaluation): string {
  const [cuts, { recorded }] = [cutsIn(evaluation), evaluation];
  const bills = billsIn(evaluation);
  return [
    ...(bills ? [table(bills.rows), bills.heading] : []),
    scoreHeading(evaluation),
    table(scoreRows(evaluation)),
    ...(cuts ? [cutsHeading(cuts), table(recallRows(cuts))] : []),
    ...(recorded ? [`${recordedHeading(recorded)}:`, table(recallRows(recorded))] : []),
  ].join('\n\n');
}
