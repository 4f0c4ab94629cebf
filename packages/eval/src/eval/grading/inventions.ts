import type { Source } from '../../questions/source.js';
import { contentOf, hasDigit, type Statement, type Term } from '../../questions/statements.js';
import { LINKING_VERB } from './lexicon.js';

/** A statement of this many words is borne out if two messages have at least this share of them. */
const SUPPORT = { words: 3, messages: 2, share: 0.4 };
const LEAST_FUNCTION_SHARE = 0.2;
/** A summary may count things, and so arrive at a small number that nobody said. */
const LARGEST_COUNT = 12;

/** Whether a term is a number, an identifier or a name. A capital after another, or after a colon, may be a title's. */
function isValue(term: Term, before: Term | undefined, source: Source): boolean {
  if (hasDigit(term.word)) return !(Number(term.stem) <= LARGEST_COUNT);
  const isMidSentence = before !== undefined && !before.isCapitalised && term.gap === ' ';
  return source.capitalsMarkNames && term.isContent && term.isCapitalised && isMidSentence;
}

/** The stems that are left when the messages that have most of them have taken theirs. */
function unsupported(stems: readonly string[], source: Source): string[] {
  let left = [...stems];
  for (let round = 0; round < SUPPORT.messages; round++) {
    const found = new Map<number, number>();
    let [best, most] = [-1, 0];
    for (const place of left.flatMap((stem) => source.placesOf(stem))) {
      const count = (found.get(place) ?? 0) + 1;
      found.set(place, count);
      if (count > most) [best, most] = [place, count];
    }
    left = left.filter((stem) => !source.placesOf(stem).includes(best));
  }
  return left;
}

/** A title is its writer's own wording, and claims nothing. */
const isTitle = ({ isHeading, text }: Statement): boolean => isHeading && !hasDigit(text) && !LINKING_VERB.test(text);

/** Whether a statement has a number or a name that is neither in the conversation nor an accepted answer. */
export function hasNewValue(statement: Statement, source: Source, answers: ReadonlySet<string>): boolean {
  const { terms } = statement;
  const isNew = ({ stem }: Term): boolean => source.placesOf(stem).length === 0 && !answers.has(stem);
  return !isTitle(statement) && terms.some((term, index) => isValue(term, terms[index - 1], source) && isNew(term));
}

/** Whether the conversation says most of a statement nowhere. A list may draw on any number of messages. */
export function isUnfounded({ terms, isHeading }: Statement, source: Source): boolean {
  const stems = [...new Set(contentOf(terms))];
  const isSentence = terms.filter(({ isContent }) => !isContent).length >= terms.length * LEAST_FUNCTION_SHARE;
  if (isHeading || stems.length < SUPPORT.words) return false;
  const unknown = stems.filter((stem) => source.placesOf(stem).length === 0);
  return (isSentence ? unsupported(stems, source) : unknown).length > stems.length * (1 - SUPPORT.share);
}
