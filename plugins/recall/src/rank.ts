import type { TranscriptMatches } from './indexes.js';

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
const NAMED_WRITER_BOOST = 1.4;
/** Up to this many words, a message that says more is likelier to be the answer than an "ok" beside it. */
const FULL_LENGTH = 40;
const LENGTH_BOOST_EXPONENT = 0.15;

/** A message that matches. */
export interface Ranked {
  transcript: TranscriptMatches;
  message: number;
  score: number;
  /** It holds every term. */
  hasAllTerms: boolean;
}

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** BM25 over all the transcripts together, best first and then newest first. */
export function rank(
  transcripts: readonly TranscriptMatches[],
  terms: readonly number[],
  isQuestion: boolean,
): Ranked[] {
  const messages = sum(transcripts.map(({ lengths }) => lengths.length));
  const meanLength = sum(transcripts.map(({ lengths }) => sum(lengths))) / messages;
  const idf = terms.map((_, term) => {
    const documentFrequency = sum(transcripts.map(({ occurrences }) => occurrences[term]?.length ?? 0));
    return Math.log(1 + (messages - documentFrequency + 0.5) / (documentFrequency + 0.5));
  });

  const ranked: Ranked[] = [];
  for (const transcript of transcripts) {
    const scores = new Float32Array(transcript.lengths.length);
    const termsHeld = new Uint8Array(scores.length);
    for (const [term, occurrences] of transcript.occurrences.entries()) {
      const weights = new Float32Array(occurrences.length > 0 ? scores.length : 0);
      for (const { message, count } of occurrences) {
        termsHeld[message]!++;
        const density = count / (1 - LENGTH_WEIGHT + (LENGTH_WEIGHT * transcript.lengths[message]!) / meanLength);
        // A typed array ignores what falls off its ends.
        for (const [distance, weight] of isQuestion ? NEIGHBOURS : NEIGHBOURS.slice(0, 1))
          weights[message + distance]! += weight * density;
      }
      weights.forEach((weight, message) => (scores[message]! += (idf[term]! * weight) / (weight + SATURATION)));
    }
    for (let message = scores.length - 1; message >= 0; message--) {
      if (!scores[message]) continue;
      const lengthBoost = isQuestion ? Math.min(transcript.lengths[message]!, FULL_LENGTH) ** LENGTH_BOOST_EXPONENT : 1;
      ranked.push({
        transcript,
        message,
        hasAllTerms: termsHeld[message] === terms.length,
        score: scores[message]! * lengthBoost * (terms.includes(transcript.writers[message]!) ? NAMED_WRITER_BOOST : 1),
      });
    }
  }
  const exact = isQuestion ? [] : ranked.filter(({ hasAllTerms }) => hasAllTerms);
  return (exact.length > 0 ? exact : ranked).sort((a, b) => b.score - a.score);
}
