import type { Shelf } from './library.js';

const SATURATION = 1;
const LENGTH_WEIGHT = 0.5;
/** An answer rarely repeats its question's words, so a message borrows from its neighbours. */
const NEIGHBOURS: [distance: number, weight: number][] = [
  [0, 1],
  [1, 0.5],
  [-1, 0.5],
  [2, 0.25],
  [-2, 0.25],
];

/** A question that names someone is usually about what they said. */
const BY_NAMED_WRITER = 1.4;
/** Up to this many words, a message that says more is likelier to be the answer than an "ok" beside it. */
const FULL_LENGTH = 40;
const SUBSTANCE = 0.15;

/** A message that matches. */
export interface Ranked {
  shelf: Shelf;
  message: number;
  score: number;
  /** It holds every term. */
  isWhole: boolean;
}

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** BM25 over all the shelves together, best first and then newest first. */
export function rank(shelves: readonly Shelf[], terms: readonly number[], isQuestion: boolean): Ranked[] {
  const messages = sum(shelves.map(({ lengths }) => lengths.length));
  const meanLength = sum(shelves.map(({ lengths }) => sum(lengths))) / messages;
  const rarities = terms.map((_, term) => {
    const holders = sum(shelves.map(({ occurrences }) => occurrences[term]?.length ?? 0));
    return Math.log(1 + (messages - holders + 0.5) / (holders + 0.5));
  });

  const ranked: Ranked[] = [];
  for (const shelf of shelves) {
    const scores = new Float32Array(shelf.lengths.length);
    const termsHeld = new Uint8Array(scores.length);
    for (const [term, occurrences] of shelf.occurrences.entries()) {
      const weights = new Float32Array(occurrences.length > 0 ? scores.length : 0);
      for (const { message, count } of occurrences) {
        termsHeld[message]!++;
        const density = count / (1 - LENGTH_WEIGHT + (LENGTH_WEIGHT * shelf.lengths[message]!) / meanLength);
        // A typed array ignores what falls off its ends.
        for (const [distance, weight] of isQuestion ? NEIGHBOURS : NEIGHBOURS.slice(0, 1))
          weights[message + distance]! += weight * density;
      }
      weights.forEach((weight, message) => (scores[message]! += (rarities[term]! * weight) / (weight + SATURATION)));
    }
    for (let message = scores.length - 1; message >= 0; message--) {
      if (!scores[message]) continue;
      const substance = isQuestion ? Math.min(shelf.lengths[message]!, FULL_LENGTH) ** SUBSTANCE : 1;
      ranked.push({
        shelf,
        message,
        isWhole: termsHeld[message] === terms.length,
        score: scores[message]! * substance * (terms.includes(shelf.writers[message]!) ? BY_NAMED_WRITER : 1),
      });
    }
  }
  const exact = isQuestion ? [] : ranked.filter(({ isWhole }) => isWhole);
  return (exact.length > 0 ? exact : ranked).sort((a, b) => b.score - a.score);
}
