import type { IndexedTranscript } from '@threadkeep/sdk';
import { IDS_PER_TRANSCRIPT, passageId, transcriptOfPassage } from '@threadkeep/storage-kit';

const REACH = 2;
/** BM25's k1. */
const SATURATION = 0.5;

/** The shares of a score that go to the passages from two before its own to two after it. */
export type Spread = readonly number[];

export const NO_SPREAD: Spread = [0, 0, 1];

export interface Scored {
  id: number;
  score: number;
}

export const bestFirst = (a: Scored, b: Scored): number => b.score - a.score || b.id - a.id;

/** A place in one array for each passage of some transcripts. Gaps between them keep scores from spreading across. */
export interface Layout {
  size: number;
  passages: number;
  /** By the transcript's number, highest first. */
  transcripts: Map<number, { start: number; passages: number }>;
}

export function layOut(scope: readonly IndexedTranscript[]): Layout {
  const layout: Layout = { size: REACH, passages: 0, transcripts: new Map() };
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

  constructor(private readonly layout: Layout) {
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
