/**
 * How far one transcript is indexed. Its passages are numbered from 0 in the order written, and a passage's id is
 * `number * 2 ** 24` plus its own number.
 */
export interface IndexedTranscript {
  /** Given by the index. A transcript that is removed and added again gets a new one. */
  number: number;
  key: string;
  transcriptId: string;
  sessionId: string;
  /** Opaque: the state of the transcript when it was last read to its end. */
  revision: string;
  /** Opaque: where reading goes on. */
  cursor: string;
  /** How many passages it has. */
  passages: number;
  /** The first `embedded` of them have a vector from `model`. */
  embedded: number;
  model: string;
}

/** A short stretch of one message. The index is never given its text. */
export interface Passage {
  /** Its terms, with one space between each two. They are stemmed and in lower case, and must be stored as they are. */
  terms: string;
  /** Opaque: where its text is. */
  source: string;
}

/** The next passages of a transcript. */
export interface PassageBatch
  extends Pick<IndexedTranscript, 'key' | 'transcriptId' | 'sessionId' | 'revision' | 'cursor'> {
  /** The cursor that these follow. Absent for a transcript that is not indexed yet. */
  after?: string;
  passages: readonly Passage[];
}

/** The vectors of a transcript's passages, from number `start` on. */
export interface VectorBatch extends Pick<IndexedTranscript, 'number' | 'transcriptId'> {
  start: number;
  vectors: readonly Int8Array[];
}

/** Matches the passages that have one of `terms`, or a term that starts with one of `prefixes`. */
export interface TermPattern {
  terms: readonly string[];
  prefixes?: readonly string[];
}

/** The passages that match a pattern: how many there are, and the highest ids among them. */
export interface Postings {
  count: number;
  ids: readonly number[];
}

/** A passage, and the cosine between its vector and another. */
export interface SimilarPassage {
  id: number;
  similarity: number;
}

/**
 * A storage's full-text index, which the `recall` plugin fills and ranks from. It is a cache, and may lose everything
 * at any time. Whatever deletes a transcript from the storage must delete its passages and vectors too. A `scope`
 * lists transcripts by their numbers.
 */
export interface SearchIndex {
  /** Those of one key, or of all. */
  transcripts(key?: string): Promise<IndexedTranscript[]>;
  /** Does nothing, and gives undefined, if the transcript's cursor is not `after` or the transcript has been deleted. */
  addPassages(batch: PassageBatch): Promise<IndexedTranscript | undefined>;
  /** Skips a batch that does not start where the transcript's vectors from `model` end. Another model's are replaced. */
  addVectors(model: string, batches: readonly VectorBatch[]): Promise<void>;
  remove(scope: readonly number[]): Promise<void>;
  /** For each pattern, at most `limit` ids. */
  find(scope: readonly number[], patterns: readonly TermPattern[], limit: number): Promise<Postings[]>;
  /** The most similar passages first. The list may be approximate. */
  nearest(scope: readonly number[], model: string, vector: Int8Array, limit: number): Promise<SimilarPassage[]>;
  /** The `source` of each of these passages that exists, by id. */
  sources(ids: readonly number[]): Promise<Map<number, string>>;
}
