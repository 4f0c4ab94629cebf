import type { Question } from './question.js';
import type { Source } from './source.js';
import { contentOf, hasDigit, type Statement, termsOf } from './statements.js';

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
  /** The stems that say what the value is of, and those of them that are enough alone. */
  cues: Set<string>;
  strongCues: Set<string>;
  /** The names in the question. */
  subjects: string[];
}

/** A question, tied to the places where the conversation answers it. */
export interface Probe {
  question: Question;
  current: Claim;
  /** What a correction has replaced. */
  outdated?: Claim;
}

/** A long answer counts with this share of its words. */
const ENOUGH_OF_ANSWER = 2 / 3;
/** The words of an answer may have this many others between them. */
const SLACK = 3;
/** A word is rare in this many messages, or this share of them. One word of the question is enough if it or the value is. */
const RARE = { messages: 6, share: 0.03 };

function wordingsOf(answers: readonly string[]): string[][] {
  return answers
    .map((answer) => termsOf(answer))
    .map((terms) => (contentOf(terms).length > 0 ? contentOf(terms) : terms.map(({ stem }) => stem)))
    .map((stems) => [...new Set(stems)])
    .filter((stems) => stems.length > 0);
}

/** Each place where a statement has a value. Its words may come in any order, as in "21 June" and "June 21". */
export function spansOf({ terms, stems }: Statement, wordings: readonly string[][]): Span[] {
  return wordings.flatMap((wording) => {
    const needed = Math.ceil(wording.length * ENOUGH_OF_ANSWER);
    const present = wording.filter((stem) => stems.has(stem));
    if (present.length < needed) return [];
    const spans: Span[] = [];
    for (const [first, { stem }] of terms.entries()) {
      if (!wording.includes(stem) || first <= (spans.at(-1)?.last ?? -1)) continue;
      const stretch = terms.slice(first, first + wording.length * 2 + SLACK - 2).map((term) => term.stem);
      const found = wording.filter((each) => stretch.includes(each));
      if (found.length < needed || wording.some((each) => hasDigit(each) && !found.includes(each))) continue;
      spans.push({ first, last: first + Math.max(...found.map((each) => stretch.indexOf(each))) });
    }
    return spans;
  });
}

/** The statement that has the value and the most of the question's words. */
function findClaim(source: Source, text: string, answers: readonly string[], places?: number[]): Claim | undefined {
  const wordings = wordingsOf(answers);
  const isCue = (stem: string): boolean => !wordings.some((wording) => wording.includes(stem));
  const terms = termsOf(text);
  const asked = contentOf(terms).filter(isCue);
  const searched = places ?? new Set(wordings.flat().flatMap((stem) => source.placesOf(stem)));

  let best: (Pick<Claim, 'evidence' | 'span' | 'place'> & { shared: number }) | undefined;
  for (const place of searched) {
    for (const evidence of source.statements[place] ?? []) {
      const [span] = spansOf(evidence, wordings);
      const shared = asked.filter((stem) => evidence.stems.has(stem) || evidence.previous?.stems.has(stem)).length;
      if (span && (places || shared > 0) && shared > (best?.shared ?? -1)) best = { evidence, span, place, shared };
    }
  }
  if (!best) return undefined;
  const rare = Math.max(RARE.messages, source.statements.length * RARE.share);
  const cues = new Set([...asked, ...contentOf(best.evidence.terms).filter(isCue)]);
  const names = terms.slice(1).filter(({ isCapitalised, isContent }) => isCapitalised && isContent);
  const isRare = (stem: string): boolean => source.placesOf(stem).length <= rare;
  const isRareValue = wordings.every((wording) => wording.some(isRare));
  return {
    ...best,
    wordings,
    cues,
    strongCues: new Set(asked.filter((stem) => isRareValue || isRare(stem))),
    subjects: source.capitalsMarkNames ? names.map(({ stem }) => stem).filter(isCue) : [],
  };
}

/** Undefined if no statement of the conversation has the answer, as when it must be worked out. */
export function probeFor(question: Question, source: Source): Probe | undefined {
  const current = findClaim(source, question.text, question.answers, question.places);
  const outdated = findClaim(source, question.text, question.stale, question.stalePlaces);
  // Both statements are about one thing, so the words of either may name it.
  for (const cue of outdated?.cues ?? []) current?.cues.add(cue);
  return current && { question, current, outdated };
}
