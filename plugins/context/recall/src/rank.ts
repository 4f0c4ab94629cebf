import type { IndexedTranscript, SimilarPassage } from '@threadkeep/sdk';
import { IDS_PER_TRANSCRIPT, passageId, transcriptOfPassage } from '@threadkeep/storage-kit';
import { type pacer, sumOf } from '@threadkeep/util';
import type { Matches, Query, TermMatches, Way } from './query.js';

const REACH = 2;
/** BM25's k1. */
const SATURATION = 0.5;

/** The shares of a score that go to the passages from two before its own to two after it. */
type Spread = readonly number[];

const NO_SPREAD: Spread = [0, 0, 1];

export interface Scored {
  id: number;
  score: number;
}

export const bestFirst = (a: Scored, b: Scored): number => b.score - a.score || b.id - a.id;

/** A place in one array for each passage of some transcripts. Gaps between them keep scores from spreading across. */
interface ScoreLayout {
  size: number;
  passages: number;
  /** By the transcript's number, highest first. */
  transcripts: Map<number, { start: number; passages: number }>;
}

function layOut(scope: readonly IndexedTranscript[]): ScoreLayout {
  const layout: ScoreLayout = { size: REACH, passages: 0, transcripts: new Map() };
  for (const { number, passages } of scope.toSorted((a, b) => b.number - a.number)) {
    layout.transcripts.set(number, { start: layout.size, passages });
    layout.size += passages + REACH;
    layout.passages += passages;
  }
  return layout;
}

/** A score for each passage. A common word is in a hundred thousand of them, so this is an array and not a map. */
export class PassageScores {
  readonly #values: Float32Array;

  constructor(private readonly layout: ScoreLayout) {
    this.#values = new Float32Array(layout.size);
  }

  /** A passage that was indexed after the layout was made is left out. */
  add(id: number, amount: number, spread: Spread): void {
    const number = transcriptOfPassage(id);
    const transcript = this.layout.transcripts.get(number);
    const ordinal = id - number * IDS_PER_TRANSCRIPT;
    if (!transcript || ordinal >= transcript.passages) return;
    const first = transcript.start + ordinal - REACH;
    for (let step = 0; step < spread.length; step++) this.#values[first + step]! += amount * spread[step]!;
  }

  /** Raises each score to what BM25 gives for the amounts in `held`, if that is more. */
  raiseToSaturated(held: PassageScores, weight: number): void {
    const values = this.#values;
    const amounts = held.#values;
    for (let place = 0; place < values.length; place++) {
      const amount = amounts[place]!;
      if (amount > 0)
        values[place] = Math.max(values[place]!, (weight * amount * (1 + SATURATION)) / (amount + SATURATION));
    }
  }

  addScores(other: PassageScores): void {
    const values = this.#values;
    const others = other.#values;
    for (let place = 0; place < values.length; place++) values[place]! += others[place]!;
  }

  /** Multiplies the scores of some passages, each once, or of all. */
  multiply(factor: number, ids?: Iterable<number>): void {
    const values = this.#values;
    const chosen = ids ? new PassageScores(this.layout) : this;
    for (const id of ids ?? []) chosen.add(id, 1, NO_SPREAD);
    for (let place = 0; place < values.length; place++) if (chosen.#values[place]! > 0) values[place]! *= factor;
  }

  highest(): number {
    let highest = 0;
    for (const score of this.#values) if (score > highest) highest = score;
    return highest;
  }

  /** Takes out the `count` best passages that have a score. Of equals, the newest come first. */
  take(count: number): Scored[] {
    const values = this.#values;
    let best: (Scored & { place: number })[] = [];
    let least = 0;
    for (const [number, { start, passages }] of this.layout.transcripts) {
      for (let place = start + passages - 1; place >= start; place--) {
        if (values[place]! <= least) continue;
        best.push({ id: passageId(number, place - start), score: values[place]!, place });
        if (best.length < 2 * count) continue;
        best = best.sort(bestFirst).slice(0, count);
        least = best.at(-1)?.score ?? 0;
      }
    }
    best = best.sort(bestFirst).slice(0, count);
    for (const { place } of best) values[place] = 0;
    return best;
  }
}

/**
 * An answer rarely repeats its question's words, so a match lends weight to the passages around it: most to the next,
 * and more still if the match asks something.
 */
const SPREADS = {
  words: { usual: [0.25, 0.3, 1, 0.7, 0.4], fromQuestion: [0.25, 0.3, 1, 1, 0.4] },
  meaning: { usual: [0.15, 0.3, 1, 0.3, 0.15], fromQuestion: [0.15, 0.3, 1, 0.45, 0.15] },
};

const WEIGHTS: Record<Way, number> = { exact: 1, close: 0.6, distant: 0.35, writer: 0.5, date: 1.5 };
/** The most similar passage gets this much, where the best match by words gets 1. */
const MEANING_WEIGHT = 0.5;
/** Each model has its own scale, so similarity counts from that of the passage in this place. */
export const MEANING_BASELINE = 100;
/** A question that names someone is usually about what they said. */
const NAMED_WRITER_BOOST = 1.7;
/** A passage that asks something is seldom the answer. */
const QUESTION_PENALTY = 0.85;
/** Up to this many words, a passage that says more is likelier to be the answer than an "ok" beside it. */
const FULL_LENGTH = 40;
/** Past this many, it is likelier to hold a word by chance. */
const LONG_LENGTH = 60;
const LENGTH_EXPONENT = 0.15;

type SpreadOf = (id: number) => Spread;

/** BM25 without term counts, which tell little in a passage this short. A term counts once, in its best way. */
async function scoreWords(
  layout: ScoreLayout,
  terms: readonly TermMatches[],
  spreadOf: SpreadOf,
  pace: ReturnType<typeof pacer> | undefined,
): Promise<PassageScores> {
  const scores = new PassageScores(layout);
  for (const found of terms) {
    // A name is as common as its owner's messages, though few of them spell it.
    const written = found.writer?.count ?? 0;
    const best = new PassageScores(layout);
    for (const way of Object.keys(found) as Way[]) {
      const { count = 0, ids = [] } = found[way] ?? {};
      if (count === 0) continue;
      const isOfMessage = way === 'writer' || way === 'date';
      const frequency = Math.min(layout.passages, isOfMessage ? count : count + written);
      const held = new PassageScores(layout);
      for (const id of ids) held.add(id, 1, isOfMessage ? NO_SPREAD : spreadOf(id));
      best.raiseToSaturated(held, WEIGHTS[way] * rarity(frequency, layout.passages));
      await pace?.();
    }
    scores.addScores(best);
  }
  return scores;
}

/** BM25's weight for a word that `frequency` passages have. */
const rarity = (frequency: number, passages: number): number =>
  Math.log(1 + (passages - frequency + 0.5) / (frequency + 0.5));

/** The best score by words is 1. These turn a score into a share of the whole query, and into words that one passage has. */
export interface ScoreScale {
  perQuery: number;
  perRareWord: number;
}

function scaleOf(highest: number, terms: readonly TermMatches[], passages: number): ScoreScale {
  // A word that nothing has weighs as much as the rarest, so a message about something new matches little.
  const weights = terms.map(({ exact, writer }) =>
    rarity(Math.min(passages, Math.max(1, (exact?.count ?? 0) + (writer?.count ?? 0))), passages),
  );
  return { perQuery: highest / sumOf(weights, Number), perRareWord: highest / rarity(1, passages) };
}

function addMeaning(scores: PassageScores, similar: readonly SimilarPassage[], spreadOf: SpreadOf): void {
  const highest = similar[0]?.similarity ?? 0;
  const baseline = similar[Math.min(MEANING_BASELINE, Math.ceil(similar.length / 2))]?.similarity ?? 0;
  for (const { id, similarity } of similar) {
    if (similarity <= baseline) break;
    scores.add(id, (MEANING_WEIGHT * (similarity - baseline)) / (highest - baseline), spreadOf(id));
  }
}

/** Scores the passages that match by words or by meaning, before their length is known. */
export async function rank(
  scope: readonly IndexedTranscript[],
  query: Query,
  { terms, questions }: Matches,
  similar: readonly SimilarPassage[],
  pace: ReturnType<typeof pacer> | undefined,
): Promise<{ ranking: PassageScores; scale: ScoreScale }> {
  const spreadOf = ({ usual, fromQuestion }: typeof SPREADS.words): SpreadOf => {
    if (!query.isQuestion) return () => NO_SPREAD;
    return (id) => (questions.has(id) ? fromQuestion : usual);
  };
  // An identifier that is found whole brings no partial matches.
  const whole = query.isIdentifier ? terms[0]?.exact : undefined;
  const [layout, wanted] = [layOut(scope), whole?.count ? [{ exact: whole }] : terms];
  const scores = await scoreWords(layout, wanted, spreadOf(SPREADS.words), pace);
  const highest = scores.highest();
  scores.multiply(1 / highest);
  addMeaning(scores, similar, spreadOf(SPREADS.meaning));
  const named = terms.flatMap(({ writer }) => writer?.ids ?? []);
  scores.multiply(NAMED_WRITER_BOOST, named);
  scores.multiply(QUESTION_PENALTY, questions);
  return { ranking: scores, scale: scaleOf(highest, wanted, layout.passages) };
}

/** What a passage's score is multiplied by for its number of words. */
export function lengthFactor(words: number, { isQuestion }: Query): number {
  const fullness = isQuestion ? Math.min(words + 1, FULL_LENGTH) / FULL_LENGTH : 1;
  return (fullness * Math.min(1, LONG_LENGTH / words)) ** LENGTH_EXPONENT;
}
