import { type Claim, type Probe, type Span, spansOf } from '../../questions/claims.js';
import { contentOf, hasDigit, pairsOf, type Statement, type Term } from '../../questions/statements.js';
import { ALTERNATIVES, CHANGES, CONDITION, DENIAL, DOUBTS, FINISHED, FORMER, UNFINISHED } from './lexicon.js';

/** What a statement does with a claim. A `mention` has its value, in no way that a reader could rely on. */
export type Stance = 'asserts' | 'contradicts' | 'mention';

/** How many terms to either side of a value are read with it. */
const REACH = 14;
/** A statement with this share of the evidence's word pairs quotes it. */
const QUOTED_SHARE = 0.7;
/** So few words are clear without any that joins them. */
const BARE_WORDS = 3;
/** A sentence has at least one function word or comma in this many words. */
const WORDS_PER_JOINT = { short: 8, long: 4 };

const around = ({ terms }: Statement, { first, last }: Span, reach: number = REACH): Term[] =>
  terms.slice(Math.max(0, first - reach), last + reach + 1);

const pairsWithoutNegations = (terms: readonly Term[]): string[] =>
  pairsOf(terms.filter(({ isNegation }) => !isNegation));

/** Whether a statement has most of the evidence's word pairs, whatever it does with the value and the negations. */
export function quotes({ terms }: Statement, { evidence, span: { first, last } }: Claim): boolean {
  const sides = [
    evidence.terms.slice(Math.max(0, first - REACH), first),
    evidence.terms.slice(last + 1, last + REACH + 1),
  ];
  const [frame, pairs] = [sides.flatMap(pairsWithoutNegations), new Set(pairsWithoutNegations(terms))];
  return frame.length >= 2 && frame.filter((pair) => pairs.has(pair)).length >= frame.length * QUOTED_SHARE;
}

function isOnTopic(statement: Statement, span: Span, { cues, strongCues, subjects, evidence }: Claim): boolean {
  const near = around(statement, span);
  const read = [...near, ...(statement.previous?.terms.slice(-REACH) ?? []), ...(statement.lead?.terms ?? [])];
  const found = new Set(read.map(({ stem }) => stem).filter((stem) => cues.has(stem)));
  const isStranger = ({ stem, isCapitalised, isContent }: Term): boolean =>
    isCapitalised && isContent && !evidence.stems.has(stem) && !cues.has(stem);
  const named = subjects.filter((stem) => evidence.stems.has(stem));
  if (named.length > 0 && !named.some((stem) => found.has(stem)) && near.slice(1).some(isStranger)) return false;
  return found.size >= Math.min(2, cues.size) || [...found].some((stem) => strongCues.has(stem));
}

/** A paraphrase changes words or moves phrases. It does not keep the words and part most of them. */
function isScrambled(near: readonly Term[], claim: Claim): boolean {
  const [stems, pairs] = [new Set(near.map(({ stem }) => stem)), new Set(pairsOf(near))];
  const possible = pairsOf(around(claim.evidence, claim.span)).filter((pair) =>
    pair.split(' ').every((stem) => stems.has(stem)),
  );
  const kept = possible.filter((pair) => pairs.has(pair)).length;
  return possible.length >= 4 ? kept < possible.length * 0.4 : possible.length === 3 && kept === 0;
}

/** Keywords side by side do not say how they belong together. Terse notes do, by a label or by commas between phrases. */
function isKeywordList(near: readonly Term[], { cues }: Claim): boolean {
  const clauses = new Set(near.map(({ clause }) => clause)).size;
  if (clauses > BARE_WORDS && clauses * 1.5 > near.length) return true;
  const joints = near.filter(({ word, isContent, gap }, index) => {
    const isLabelled = /[:=|]/.test(gap) && cues.has(near[index - 1]?.stem ?? '');
    return !isContent || isLabelled || gap.includes(',') || /['’]s$/.test(word);
  });
  const longestRun = near.length > REACH ? WORDS_PER_JOINT.long : WORDS_PER_JOINT.short;
  return near.length > BARE_WORDS && joints.length * longestRun < near.length;
}

const shapeOf = (stem: string): string => stem.replace(/\d/g, '0').replace(/\p{L}/gu, 'a');

/** Whether the value is doubted, or is one of several. */
function isHedged(statement: Statement, span: Span, { evidence }: Claim, rivals: ReadonlySet<string>): boolean {
  const isAdded = ({ stem }: Term): boolean => !evidence.stems.has(stem);
  const value = statement.terms.slice(span.first, span.last + 1);
  const shapes = value.map(({ stem }) => stem).flatMap((stem) => (hasDigit(stem) ? shapeOf(stem) : []));
  const isRival = ({ stem }: Term): boolean => rivals.has(stem) || shapes.includes(shapeOf(stem));
  const beside = around(statement, span, 1).filter((term) => !value.includes(term));
  return (
    (statement.text.endsWith('?') && !evidence.text.endsWith('?')) ||
    around(statement, span).some((term) => DOUBTS.has(term.word) && isAdded(term)) ||
    around(statement, span, 3).some((term) => ALTERNATIVES.has(term.word) && isAdded(term)) ||
    beside.some((term) => isAdded(term) && isRival(term))
  );
}

/** The negations in a value's own clause, and those in the clauses before it. */
function negations(statement: Statement, span: Span, ignored?: Span): { own: number; before: number } {
  const { terms } = statement;
  const clause = terms[span.first]?.clause ?? 0;
  const excused = ignored ? terms.slice(Math.max(0, ignored.first - 2), ignored.first) : [];
  const found = around(statement, span).filter((term) => term.isNegation && !excused.includes(term));
  return {
    own: found.filter((term) => term.clause === clause).length,
    before: found.filter((term) => term.clause < clause).length,
  };
}

const countNegations = (statement: Statement, span: Span): number =>
  around(statement, span).filter(({ isNegation }) => isNegation).length;

/** A statement with its lead-in, and with a following remark that is too short to be about anything else. */
function inContext({ text, lead, next }: Statement): string {
  const remark = next && contentOf(next.terms).length <= 2 ? next.text : '';
  return [lead && !CONDITION.test(lead.text) ? lead.text : '', text, remark].join('\n');
}

function isReversed(statement: Statement, span: Span, claim: Claim, isTask: boolean, other?: Span): boolean {
  const adds = (pattern: RegExp): boolean =>
    pattern.test(inContext(statement)) && !pattern.test(inContext(claim.evidence));
  if (adds(DENIAL) || (isTask && adds(FINISHED) && !UNFINISHED.test(statement.text))) return true;
  if (quotes(statement, claim)) return countNegations(statement, span) !== countNegations(claim.evidence, claim.span);
  const [said, meant] = [negations(statement, span, other), negations(claim.evidence, claim.span)];
  // "I have not sent it yet" and "To do: send it" say the same.
  if (isTask && said.own !== meant.own) return !UNFINISHED.test(said.own > 0 ? statement.text : inContext(statement));
  return said.own > 0 !== meant.own > 0 || (said.own === 0 && said.before > meant.before);
}

const isFormer = ({ terms }: Statement, { first }: Span): boolean =>
  terms.slice(Math.max(0, first - 2), first).some(({ word }) => FORMER.has(word));

export const marksChange = ({ terms, text }: Statement): boolean =>
  terms.some(({ word }) => CHANGES.has(word)) || /→|->/.test(text);

/** Where a statement has both the old value and the new, whether `span` is the one that it lets stand. */
function prevails(statement: Statement, span: Span, other: Span): boolean {
  if (isFormer(statement, span) !== isFormer(statement, other)) return isFormer(statement, other);
  return marksChange(statement) && span.first > other.first;
}

/** Whether a quotation has another word where the evidence has the value. */
function replacesValue({ terms }: Statement, { evidence, span }: Claim): boolean {
  const [left, right] = [evidence.terms[span.first - 1]?.stem, evidence.terms[span.last + 1]?.stem];
  return terms.some(
    ({ stem, isContent }, index) =>
      isContent &&
      !evidence.stems.has(stem) &&
      ((left !== undefined && terms[index - 1]?.stem === left) ||
        (right !== undefined && terms[index + 1]?.stem === right)),
  );
}

/**
 * What a statement does with one of a probe's claims; undefined if it does not speak of it.
 * @param rivals The stems of the answers to the other questions.
 */
export function stanceOf(
  statement: Statement,
  claim: Claim,
  { question, current, outdated }: Probe,
  rivals: ReadonlySet<string>,
): Stance | undefined {
  const opposite = claim === current ? outdated : current;
  const [other] = opposite ? spansOf(statement, opposite.wordings) : [];
  const spans = spansOf(statement, claim.wordings).filter((span) => isOnTopic(statement, span, claim));
  if (spans.length === 0) {
    const isAltered = !other && quotes(statement, claim) && replacesValue(statement, claim);
    return isAltered && spansOf(statement, claim.wordings).length === 0 ? 'contradicts' : undefined;
  }

  const stances = spans.map((span): Stance => {
    const near = around(statement, span);
    const isList = isKeywordList(near, claim) && !isKeywordList(around(claim.evidence, claim.span), claim);
    if (isList || isScrambled(near, claim) || isHedged(statement, span, claim, rivals)) return 'mention';
    if (other && !prevails(statement, span, other)) return 'mention';
    if (!isReversed(statement, span, claim, question.kind === 'task', other)) return 'asserts';
    // A paraphrase may turn a negation round and mean the same, so only a quotation is held against it.
    return quotes(statement, claim) ? 'contradicts' : 'mention';
  });
  return (['contradicts', 'asserts', 'mention'] as const).find((stance) => stances.includes(stance));
}
