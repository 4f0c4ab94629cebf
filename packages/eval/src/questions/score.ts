import { sumOf } from '@threadkeep/util';
import type { Exam } from './exam.js';
import { grade, type Verdict } from './grade.js';
import type { Played } from './play.js';
import { type Kind, KINDS } from './question.js';
import { bootstrap, type Interval } from './random.js';

/** What became of one question. */
export interface Answer {
  question: string;
  kind: Kind;
  expected: string;
  verdict: Verdict;
  /** It was kept only in that the provider's pointer or tool brought it back. */
  isFetched?: boolean;
  /** With `--judge`: what the reader said, and whether that was right. */
  read?: { text: string; isRight: boolean };
}

/** One provider's work in one session, graded. */
export interface Paper {
  session: string;
  summary: string;
  answers: Answer[];
  inventions: string[];
}

/** What the sessions would be billed, in tokens. */
interface Bill {
  /** Uncached input, plus cached input at its lower price. */
  billedInput: number;
  /** The same for each token of the conversations. */
  perToken: number;
  interval: Interval;
  /** The calls that the provider made, and the tokens that the model wrote in them. */
  summaryCalls: number;
  summaryOutput: number;
}

/** One provider over all sessions. */
export interface Score {
  score: number;
  interval: Interval;
  kept: number;
  /** How many of those had to be fetched. */
  fetched: number;
  stale: number;
  /** Wrong answers, and other statements that the conversation does not bear out. */
  invented: number;
  /** The percentage kept of each kind of question; null where none was asked. */
  byKind: Record<Kind, number | null>;
  bill: Bill;
  compactions: number;
  fallbacks: number;
  summarizedBy: string[];
  papers: Paper[];
}

const POINTS: Record<Verdict, number> = { kept: 1, lost: 0, stale: -1, wrong: -1 };

/** The mean of points, from 0 to 100, to one decimal. */
export const percentage = (points: readonly number[]): number =>
  Math.round(1000 * Math.max(0, sumOf(points, Number) / points.length)) / 10;

function paperOf({ session, source, probes }: Exam, { work, fetched, forfeitedBefore }: Played): Paper {
  const { verdicts, inventions } = grade(work, probes, source);
  const answers = probes.map((probe, index): Answer => {
    const {
      text: question,
      kind,
      answers: [expected = ''],
    } = probe.question;
    const inView = probe.current.place < forfeitedBefore ? 'lost' : (verdicts[index] ?? 'lost');
    if (inView !== 'lost' || !fetched[index]) return { question, kind, expected, verdict: inView };
    const [verdict = 'lost'] = grade({ summary: '', messages: [fetched[index]] }, [probe], source).verdicts;
    return { question, kind, expected, verdict, ...(verdict === 'kept' && { isFetched: true }) };
  });
  return { session: session.name, summary: work.summary, answers, inventions };
}

/** Each question's points, less its share of what was invented in its session. */
const pointsOf = ({ answers, inventions }: Paper): number[] =>
  answers.map(({ verdict }) => POINTS[verdict] - inventions.length / answers.length);

function billOf(runs: readonly { exam: Exam; played: Played }[]): Bill {
  const bills = runs.map(({ exam, played }) => ({
    tokens: exam.tokens,
    billed: played.bill.total.billedInput,
  }));
  const perToken = (some: typeof bills): number =>
    Math.round((100 * sumOf(some, ({ billed }) => billed)) / sumOf(some, ({ tokens }) => tokens)) / 100;
  const summaries = runs.flatMap(({ played }) =>
    Object.entries(played.bill.byPurpose).flatMap(([purpose, line]) => (purpose === 'turn' ? [] : line)),
  );
  return {
    billedInput: sumOf(bills, ({ billed }) => billed),
    perToken: perToken(bills),
    interval: bootstrap(
      bills.map((bill) => [bill]),
      perToken,
    ),
    summaryCalls: sumOf(summaries, ({ calls }) => calls),
    summaryOutput: sumOf(summaries, ({ output }) => output),
  };
}

export function scoreOf(runs: readonly { exam: Exam; played: Played }[]): Score {
  const papers = runs.map(({ exam, played }) => paperOf(exam, played));
  const answers = papers.flatMap((paper) => paper.answers);
  const count = (wanted: Verdict): number => answers.filter(({ verdict }) => verdict === wanted).length;
  const keptOf = (kind: Kind): number | null => {
    const marks = answers.filter((answer) => answer.kind === kind).map(({ verdict }) => Number(verdict === 'kept'));
    return marks.length > 0 ? percentage(marks) : null;
  };
  return {
    score: percentage(papers.flatMap(pointsOf)),
    interval: bootstrap(papers.map(pointsOf), percentage),
    kept: count('kept'),
    fetched: answers.filter(({ isFetched }) => isFetched).length,
    stale: count('stale'),
    invented: count('wrong') + sumOf(papers, ({ inventions }) => inventions.length),
    byKind: Object.fromEntries(KINDS.map((kind) => [kind, keptOf(kind)])) as Score['byKind'],
    bill: billOf(runs),
    compactions: sumOf(runs, ({ played }) => played.compactions),
    fallbacks: sumOf(runs, ({ played }) => played.fallbacks),
    summarizedBy: [...new Set(runs.flatMap(({ played }) => played.summarizedBy))],
    papers,
  };
}
