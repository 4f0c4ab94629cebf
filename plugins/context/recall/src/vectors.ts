import type { Host, IndexedTranscript, SearchIndex, VectorBatch } from '@threadkeep/sdk';
import { passageId } from '@threadkeep/storage-kit';
import { isScreening, type Screening, sliceText } from '@threadkeep/transcript';
import { Lanes } from '@threadkeep/util';
import type { Embedder, QueryVector } from './embedder.js';
import { parseSource, readPassages, type Source } from './passages.js';
import { screenRecalled } from './screened.js';

const BATCH_PASSAGES = 32;

/** The next passages of one transcript that lack vectors. */
interface Pending {
  transcript: IndexedTranscript;
  start: number;
  texts: string[];
}

/** Gives indexed passages their vectors. Callers that overlap take turns by the batch, and embed nothing twice. */
export class VectorFiller {
  readonly #batches = new Lanes();
  /** How far each transcript has come since the callers that are still at work read it from the index. */
  readonly #progress = new Map<string, number>();
  /** That of the transcript which is being filled, as long as it has not grown. */
  #screening?: { id: string; screening: Screening };
  #callers = 0;

  constructor(
    private readonly host: Host,
    private readonly index: SearchIndex,
    private readonly embedder: Embedder,
  ) {}

  /** Starts with the newest transcript. @param like Any vector of the model. */
  async fill(scope: readonly IndexedTranscript[], like: QueryVector, signal: AbortSignal): Promise<void> {
    const waiting = scope
      .filter((transcript) => this.#done(transcript, like.space) < transcript.passages)
      .sort((a, b) => a.number - b.number);
    this.#callers++;
    try {
      while (waiting.length > 0) await this.#batches.run('', () => this.#fillBatch(waiting, like, signal));
    } finally {
      if (--this.#callers === 0) this.#progress.clear();
      this.#screening = undefined;
    }
  }

  #done({ number, model, embedded }: IndexedTranscript, space: string): number {
    return Math.max(this.#progress.get(`${space} ${number}`) ?? 0, model === space ? embedded : 0);
  }

  async #fillBatch(waiting: IndexedTranscript[], { space, vector }: QueryVector, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const pending = await this.#takeBatch(waiting, space);
    const texts = pending.flatMap((each) => each.texts);
    if (texts.length === 0) return;
    const vectors = await this.embedder.documents(texts, vector.length, signal);
    const batches = pending.map(
      ({ transcript: { number, transcriptId }, start, texts: { length } }): VectorBatch => ({
        number,
        transcriptId,
        start,
        vectors: vectors.splice(0, length),
      }),
    );
    await this.index.addVectors(space, batches);
    for (const batch of batches) this.#progress.set(`${space} ${batch.number}`, batch.start + batch.vectors.length);
  }

  /** Takes from `waiting` the transcripts that the batch finishes, and those that have changed or gone meanwhile. */
  async #takeBatch(waiting: IndexedTranscript[], space: string): Promise<Pending[]> {
    const pending: Pending[] = [];
    let room = BATCH_PASSAGES;
    for (let transcript = waiting.at(-1); transcript && room > 0; transcript = waiting.at(-1)) {
      const start = this.#done(transcript, space);
      const count = Math.min(room, transcript.passages - start);
      const texts = count > 0 ? await this.#read(transcript, start, count) : [];
      if (texts.length < count || start + count >= transcript.passages) waiting.pop();
      if (texts.length > 0) pending.push({ transcript, start, texts });
      room -= texts.length;
    }
    return pending;
  }

  async #read(transcript: IndexedTranscript, start: number, count: number): Promise<string[]> {
    const ids = Array.from({ length: count }, (_, more) => passageId(transcript.number, start + more));
    const stored = await this.index.sources(ids);
    const sources = ids.flatMap((id) => stored.get(id) ?? []).map(parseSource);
    const passages = sources.length === count ? await readPassages(this.host.use('storage'), transcript, sources) : [];
    if (!isScreening(this.host)) return passages.map(({ text }) => text);
    const messages = [...new Set(passages.map(({ message }) => message))];
    const id = `${transcript.number} ${transcript.passages}`;
    const screening =
      this.#screening?.id === id ? this.#screening.screening : await this.embedder.screening(transcript.key);
    this.#screening = { id, screening };
    const shown = await screenRecalled(this.host, screening, messages);
    // A changed message is cut at the same places. Every passage needs a text, also one that is gone.
    return passages.map(({ message }, index) => {
      const { start, end } = sources[index] as Source;
      return sliceText(shown[messages.indexOf(message)]?.text ?? '', start, end).trim() || '-';
    });
  }
}
