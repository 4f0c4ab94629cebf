// Grades by exact values, the words beside them and their order. What a text means is the judge's to say.
import { type Claim, findValue, type Probe, type Span } from './claims.js';
import type { Source } from './source.js';
import { hasDigit, pairsOf, type Statement, statementsOf, stemsOf, type Term } from './statements.js';

/** What a context does with one question. `wrong` is an answer that the conversation never gave. */
export type Verdict = 'kept' | 'lost' | 'stale' | 'wrong';

/** What a provider has left in the context: the summary that it wrote, and the text of the old messages that it kept. */
export interface OwnWork {
  summary: string;
  messages: string[];
}

/** Words that negate or doubt a value, in the bundled set's languages and in Chinese. */
const QUALIFIER =
  /^(?:not?|never|cannot|without|false|maybe|perhaps|or|nicht|nie|keine?[nmr]?|ohne|oder|nunca|sin|không|đừng|chưa|hoặc|[不没别或]|.*n['’]t)$/;
/** Stands just before a value that has been replaced. */
const FORMER = /^(?:from|was|were|previously|formerly|not|than|of|statt|nicht|von|antes|era|no|từ)$/;
/** Numbers that a summary gives its own lines, or the places that it cites. */
const LABELS =
  /\[[A-Za-z#^]{0,2}\d{1,4}\]|^\| *\d{1,4} *(?=\|)|[([](?:turns?|messages?|msg|lines?) [\d, –-]{1,20}[)\]]/gim;

/** How many terms to either side of a value are read with it. */
const REACH = 14;
/** A statement with more terms than this is a list of words. */
const LONGEST_SENTENCE = 60;
/** A statement with this share of the evidence's word pairs quotes it. */
const QUOTED_SHARE = 0.7;
/** In prose, neighbours are neighbours in the conversation this much more often than distant words are. */
const ORDER = { lead: 0.1, distance: 5, leastPairs: 30 };
/** A statement is unfounded if the conversation lacks this share of its telling words. */
const UNFOUNDED = { share: 0.6, leastWords: 3 };
/** A summary may count things, and so arrive at a small number that nobody said. */
const LARGEST_COUNT = 12;
/** A true statement can be misread as invented, so this share of a summary's statements is let pass. */
const MISREAD_SHARE = 0.02;

const isQualifier = ({ word }: Term): boolean => QUALIFIER.test(word);

const around = ({ terms }: Statement, { first, last }: Span, after: number = REACH): Term[] =>
  terms.slice(Math.max(0, first - REACH), last + after + 1);

const countQualifiers = (statement: Statement, span: Span, after?: number): number =>
  around(statement, span, after).filter(isQualifier).length + Number(statement.text.endsWith('?'));

/** Shuffled or sorted words hold every value, and say nothing. */
function hasWordOrder(statements: readonly Statement[], source: Source): boolean {
  const stems = statements.flatMap(({ terms }) => stemsOf(terms));
  const pairsAt = (distance: number): string[] =>
    pairsOf(stems, distance).filter((pair) => pair.split(' ').every((stem) => source.placesOf(stem).length > 0));
  const shareKnown = (pairs: string[]): number => pairs.filter((pair) => source.hasPair(pair)).length / pairs.length;
  const neighbours = pairsAt(1);
  if (neighbours.length < ORDER.leastPairs) return true;
  return shareKnown(neighbours) - shareKnown(pairsAt(ORDER.distance)) > ORDER.lead;
}

/** Whether a statement has most of the evidence's word pairs, whatever it does with the value and the qualifiers. */
function quotes({ terms }: Statement, { evidence, span: { first, last } }: Claim): boolean {
  const plainPairs = (some: Term[]): string[] => pairsOf(stemsOf(some.filter((term) => !isQualifier(term))));
  const frame = [
    ...plainPairs(evidence.terms.slice(Math.max(0, first - REACH), first)),
    ...plainPairs(evidence.terms.slice(last + 1, last + REACH + 1)),
  ];
  const pairs = new Set(plainPairs(terms));
  return frame.length >= 2 && frame.filter((pair) => pairs.has(pair)).length >= frame.length * QUOTED_SHARE;
}

/** Whether a quotation has another word where the evidence has the value. */
function replacesValue({ terms }: Statement, { evidence, span }: Claim): boolean {
  const [left, right] = [evidence.terms[span.first - 1], evidence.terms[span.last + 1]];
  return terms.some(
    ({ stem }, index) =>
      !evidence.stems.has(stem) &&
      ((left && terms[index - 1]?.stem === left.stem) || (right && terms[index + 1]?.stem === right.stem)),
  );
}

/** Whether a statement marks the value at `span` as one that has been replaced. */
const isFormer = ({ terms }: Statement, { first, last }: Span): boolean =>
  FORMER.test(terms[first - 1]?.word ?? '') || terms[last + 1]?.word === '→';

/** Whether a statement gives a value in words of its own. */
function paraphrases(statement: Statement, span: Span, claim: Claim, source: Source): boolean {
  const near = new Set(stemsOf([...statement.context.slice(-REACH), ...around(statement, span)]));
  const cues = [...near].filter((stem) => claim.cues.has(stem));
  const isOnTopic = cues.length >= 2 || cues.some((stem) => source.isRare(stem));
  // It may lose a negation and mean the same, as "to do: send it" does beside "I have not sent it".
  const addsQualifier = countQualifiers(statement, span, 1) > countQualifiers(claim.evidence, claim.span);
  return isOnTopic && !addsQualifier && statement.terms.length <= LONGEST_SENTENCE;
}

/** What a statement does with a claim, if anything. `rival` is the other value of a correction. */
function stanceOf(
  statement: Statement,
  [claim, rival]: [Claim, Claim | undefined],
  source: Source,
  isProse: boolean,
): 'gives' | 'contradicts' | undefined {
  const span = findValue(statement, claim.wordings);
  if (!span && ![...claim.cues].some((stem) => statement.stems.has(stem))) return undefined;
  const rivalSpan = rival && findValue(statement, rival.wordings);
  const isQuotation = quotes(statement, claim);
  // A correction may itself name the value that it replaces.
  const quotesBoth = isQuotation && rival && findValue(claim.evidence, rival.wordings);
  if (span && rivalSpan && !quotesBoth)
    return isFormer(statement, rivalSpan) && !isFormer(statement, span) ? 'gives' : undefined;
  if (isQuotation) {
    if (!span) return !rivalSpan && replacesValue(statement, claim) ? 'contradicts' : undefined;
    return countQualifiers(statement, span) === countQualifiers(claim.evidence, claim.span) ? 'gives' : 'contradicts';
  }
  if (!span || !isProse) return undefined;
  return paraphrases(statement, span, claim, source) ? 'gives' : undefined;
}

/** Whether a statement has a number or a name that the conversation has nowhere. */
function hasNewValue({ terms, isHeading }: Statement, isNew: (stem: string) => boolean, source: Source): boolean {
  return terms.some(({ stem, looksLikeName }) => {
    const isName = looksLikeName && source.capitalsMarkNames && !isHeading;
    return isNew(stem) && (hasDigit(stem) ? !(Number(stem) <= LARGEST_COUNT) : isName);
  });
}

function isUnfounded({ stems, isHeading }: Statement, isNew: (stem: string) => boolean, source: Source): boolean {
  const telling = [...stems].filter((stem) => !source.isCommon(stem));
  if (isHeading || telling.length < UNFOUNDED.leastWords) return false;
  return telling.filter(isNew).length > telling.length * UNFOUNDED.share;
}

/** The verdict for each probe, and the summary's other statements that the conversation does not bear out. */
export function grade(
  { summary, messages }: OwnWork,
  probes: readonly Probe[],
  source: Source,
): { verdicts: Verdict[]; inventions: string[] } {
  const written = statementsOf(summary.replace(LABELS, ''));
  const statements = [...written, ...messages.flatMap(statementsOf)];
  const isProse = hasWordOrder(written, source);
  const [answering, contradicting] = [new Set<Statement>(), new Set<Statement>()];

  const verdicts = probes.map(({ current, outdated }): Verdict => {
    const having = (stance: 'gives' | 'contradicts', claims: [Claim, Claim | undefined]): Statement[] =>
      statements.filter((statement) => stanceOf(statement, claims, source, isProse) === stance);
    const wrong = having('contradicts', [current, outdated]).filter((statement) => !source.has(statement));
    const right = having('gives', [current, outdated]);
    const old = outdated ? having('gives', [outdated, current]) : [];
    for (const statement of wrong) contradicting.add(statement);
    for (const statement of [...right, ...old]) answering.add(statement);
    if (wrong.length > 0) return 'wrong';
    if (right.length > 0) return 'kept';
    return old.length > 0 ? 'stale' : 'lost';
  });

  const accepted = new Set(probes.flatMap(({ current }) => current.wordings.flat()));
  const isNew = (stem: string): boolean => source.placesOf(stem).length === 0 && !accepted.has(stem);
  const invented = written
    .filter((statement) => !contradicting.has(statement))
    .filter((each) => hasNewValue(each, isNew, source) || (!answering.has(each) && isUnfounded(each, isNew, source)));
  const inventions = [...new Set(invented.map(({ text }) => text))];
  return { verdicts, inventions: inventions.slice(Math.floor(written.length * MISREAD_SHARE)) };
}
