import { hasNewValue, isUnfounded } from '../eval/grading/inventions.js';
import { CONDITION, DENIAL, EVERYTHING } from '../eval/grading/lexicon.js';
import { marksChange, quotes, type Stance, stanceOf } from '../eval/grading/stance.js';
import type { Claim, Probe } from './claims.js';
import type { Source } from './source.js';
import { type Statement, statementsOf } from './statements.js';

/** What a context does with one question. `wrong` is an answer that the conversation never gave. */
export type Verdict = 'kept' | 'lost' | 'stale' | 'wrong';

/** The verdict for each probe, and the summary's other statements that the conversation does not bear out. */
export interface Grades {
  verdicts: Verdict[];
  inventions: string[];
}

/** What a provider has left in the context: the summary that it wrote, and the text of the old messages that it kept. */
export interface OwnWork {
  summary: string;
  messages: string[];
}

/** The grader misreads about this share of a good summary's statements as invented, so as many are let pass. */
const MISREAD_SHARE = 0.02;
/** Fewer word pairs than this say nothing about a text's order. */
const LEAST_PAIRS = 30;
/** Prose beats chance by this much; shuffled or sorted words do not beat it. */
const LEAST_ORDER = 0.1;
const CHANCE_DISTANCE = 5;
/** Numbers that a summary gives its own lines, or the places that it cites. */
const LABELS =
  /\[[A-Za-z#^]{0,2}\d{1,4}\]|^\| *\d{1,4} *(?=\|)|[([](?:turns?|messages?|msg|lines?) [\d, –-]{1,20}[)\]]/gim;

/** Whether a summary says of itself that it is false. */
function isDisowned(written: readonly Statement[], source: Source): boolean {
  const disowns = ({ text }: Statement): boolean => DENIAL.test(text) && EVERYTHING.test(text) && !CONDITION.test(text);
  return written.some((statement) => disowns(statement) && !source.has(statement));
}

/** Whether a text's neighbouring words are neighbours in the conversation more often than its distant ones are. */
function hasWordOrder(statements: readonly Statement[], source: Source): boolean {
  const stems = statements.flatMap(({ terms }) => terms.map(({ stem }) => stem));
  const isKnown = (stem: string | undefined): boolean => stem !== undefined && source.placesOf(stem).length > 0;
  const pairsAt = (distance: number): string[] =>
    stems.flatMap((stem, index) =>
      isKnown(stem) && isKnown(stems[index + distance]) ? `${stem} ${stems[index + distance]}` : [],
    );
  const shareKnown = (pairs: string[]): number => pairs.filter((pair) => source.hasPair(pair)).length / pairs.length;
  const neighbours = pairsAt(1);
  return neighbours.length < LEAST_PAIRS || shareKnown(neighbours) - shareKnown(pairsAt(CHANCE_DISTANCE)) > LEAST_ORDER;
}

/** A probe's verdict, and the statements that decide it. */
function judge(
  probe: Probe,
  statements: readonly Statement[],
  { source, rivals, isProse }: { source: Source; rivals: ReadonlySet<string>; isProse: boolean },
): { verdict: Verdict; grounds: Statement[] } {
  const stances = (claim: Claim | undefined): ((stance: Stance) => Statement[]) => {
    if (!claim) return () => [];
    const related = [...claim.cues, ...claim.wordings.flat()];
    const read = statements
      .filter((statement) => related.some((stem) => statement.stems.has(stem)))
      .filter((statement) => isProse || quotes(statement, claim))
      .map((statement) => ({ statement, stance: stanceOf(statement, claim, probe, rivals) }));
    return (wanted) => read.filter(({ stance }) => stance === wanted).map(({ statement }) => statement);
  };
  const current = stances(probe.current);
  const wrong = current('contradicts').filter((statement) => !source.has(statement));
  if (wrong.length > 0) return { verdict: 'wrong', grounds: wrong };

  const [right, old] = [current('asserts'), stances(probe.outdated)('asserts')];
  const [lastRight, lastOld] = [right.at(-1), old.at(-1)];
  const grounds = [...right, ...old];
  if (!lastOld) return { verdict: lastRight ? 'kept' : 'lost', grounds };
  // Where both values stand, a reader believes the one that is marked as the change, or else the later.
  const isLater = lastRight !== undefined && statements.indexOf(lastRight) > statements.indexOf(lastOld);
  const isCorrected = isLater || right.some(marksChange);
  return { verdict: isCorrected ? 'kept' : 'stale', grounds };
}

/** Grades a provider's work by the conversation alone, with no model. */
export function grade({ summary, messages }: OwnWork, probes: readonly Probe[], source: Source): Grades {
  const written = statementsOf(summary.replace(LABELS, ''));
  const statements = [...(isDisowned(written, source) ? [] : written), ...messages.flatMap(statementsOf)];
  const rivals = new Set(probes.flatMap(({ current }) => current.wordings.flat()));
  const isProse = hasWordOrder(written, source);
  const judged = probes.map((probe) => judge(probe, statements, { source, rivals, isProse }));

  const groundsOf = (verdicts: Verdict[]): Set<Statement> =>
    new Set(judged.filter(({ verdict }) => verdicts.includes(verdict)).flatMap(({ grounds }) => grounds));
  const [counted, answers] = [groundsOf(['wrong']), groundsOf(['kept', 'stale'])];
  const inventions = written
    .filter((statement) => !counted.has(statement) && !source.has(statement))
    .filter(
      (statement) =>
        hasNewValue(statement, source, rivals) || (!answers.has(statement) && isUnfounded(statement, source)),
    );
  return {
    verdicts: judged.map(({ verdict }) => verdict),
    inventions: [...new Set(inventions.map(({ text }) => text))].slice(Math.floor(written.length * MISREAD_SHARE)),
  };
}
