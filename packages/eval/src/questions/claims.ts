// Ties a question to the statement of the conversation that answers it.
import type { Question } from './question.js';
import type { Source } from './source.js';
import { hasDigit, type Statement, stemsOf, termsOf } from './statements.js';

/** Where a value stands in a statement: the indexes of its first and last term. */
export interface Span {
  first: number;
  last: number;
}

/** A value, and the statement in which the conversation gives it. */
export interface Claim {
  /** Each accepted wording of the value, as stems. */
  wordings: string[][];
  evidence: Statement;
  span: Span;
  /** The index of the evidence's message. */
  place: number;
  /** The stems of the question and of the evidence that say what the value is of. */
  cues: Set<string>;
}

/** A question, with its answer and the one that a correction has replaced. */
export interface Probe {
  question: Question;
  current: Claim;
  outdated?: Claim;
}

/** A long answer counts with this share of its words, if its numbers are among them. */
const ENOUGH_OF_ANSWER = 2 / 3;

/** The first place where a statement has a value. Its words may come in any order, as in "21 June" and "June 21". */
export function findValue({ terms, stems }: Statement, wordings: readonly string[][]): Span | undefined {
  for (const wording of wordings.filter((each) => each.some((stem) => stems.has(stem)))) {
    for (const [first, { stem }] of terms.entries()) {
      if (!wording.includes(stem)) continue;
      const stretch = stemsOf(terms.slice(first, first + wording.length * 2 + 1));
      const missing = wording.filter((each) => !stretch.includes(each));
      if (wording.length - missing.length >= wording.length * ENOUGH_OF_ANSWER && !missing.some(hasDigit))
        return { first, last: first + Math.max(...wording.map((each) => stretch.indexOf(each))) };
    }
  }
  return undefined;
}

/** The statement that has the value and the most of the question's words. */
function findClaim(source: Source, text: string, answers: readonly string[], places?: number[]): Claim | undefined {
  const wordings = answers.map((answer) => {
    const stems = [...new Set(stemsOf(termsOf(answer)))];
    const telling = stems.filter((stem) => !source.isCommon(stem));
    return telling.length > 0 ? telling : stems;
  });
  const isCue = (stem: string): boolean => !source.isCommon(stem) && !wordings.flat().includes(stem);
  const asked = stemsOf(termsOf(text)).filter(isCue);

  let best: Claim | undefined;
  let mostShared = places ? -1 : 0;
  for (const place of places ?? new Set(wordings.flat().flatMap((stem) => source.placesOf(stem)))) {
    for (const evidence of source.statements[place] ?? []) {
      const span = findValue(evidence, wordings);
      const stems = stemsOf([...evidence.context, ...evidence.terms]);
      const shared = asked.filter((stem) => stems.includes(stem)).length;
      if (!span || shared <= mostShared) continue;
      best = { wordings, evidence, span, place, cues: new Set([...asked, ...stemsOf(evidence.terms).filter(isCue)]) };
      mostShared = shared;
    }
  }
  return best;
}

/** Undefined if no statement of the conversation has the answer, as when it must be worked out. */
export function probeFor(question: Question, source: Source): Probe | undefined {
  const current = findClaim(source, question.text, question.answers, question.places);
  const outdated = findClaim(source, question.text, question.stale, question.stalePlaces);
  // Both statements are about one thing, so the words of either may name it.
  for (const cue of outdated?.cues ?? []) current?.cues.add(cue);
  return current && { question, current, outdated };
}
