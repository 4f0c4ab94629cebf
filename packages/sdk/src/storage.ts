import type { Artifact, Finding } from './cleanup.js';
import type { Branch, Entry, TranscriptHeader } from './entries.js';
import type { RowPatch, SessionRow } from './rows.js';
import type { SearchIndex } from './search-index.js';

/** The sole right to write one session, until it is released. */
export interface Lease {
  readonly key: string;
  /** Rises with each lease of the key. A commit under an older fence fails with `LEASE_LOST`. */
  readonly fence: number;
  release(): Promise<void>;
}

/** Points a key at a new transcript. A key without a row gets its first transcript this way. */
export interface Rotation {
  sessionId: string;
  /**
   * What becomes of the key's old transcript: `archive` puts it away as a reset does, and
   * `parent` leaves it in place and names it as the new header's `parentSession`.
   */
  previous: 'archive' | 'parent';
  /** The transcript that this one forks, for the header's `parentSession`. */
  forkOf?: TranscriptRef;
  /** The forum topic that the transcript is named after. */
  topicId?: string;
  /** For a transcript that is moved here from another storage: its header as it was, and the name of the file that it had. */
  imported?: { header?: TranscriptHeader; fileName?: string };
}

/** Applied in the order rotate, append, patch. */
export interface Change {
  rotate?: Rotation;
  append?: readonly Entry[];
  patch?: RowPatch;
  /** When it happened, if not now: for a session that is moved here. No turn is under way, so nothing need be cached. */
  at?: number;
  /** The writer would bring the entries again after a power cut, so the storage may leave them for the next append to sync. */
  isReplayable?: boolean;
}

/** A row and its key. */
export interface KeyedRow {
  key: string;
  row: SessionRow;
}

/** A key's current transcript or, with `transcriptId`, an earlier one. */
export interface TranscriptRef {
  key: string;
  /** From `StoredContext.transcriptId`. It stays valid when the transcript is archived. */
  transcriptId?: string;
}

/** One of a key's transcripts. */
export interface TranscriptInfo {
  transcriptId: string;
  sessionId: string;
  startedAt?: number;
  /** Absent for the current one. */
  endedAt?: number;
}

/** An entry, and where it is in its transcript. */
export interface PlacedEntry {
  entry: Entry;
  /** Opaque, but it rises in the order written. */
  position: number;
}

/** As much of a transcript as a turn needs. */
export interface StoredContext {
  /** Opaque. Absent when the key has no row. */
  transcriptId?: string;
  header?: TranscriptHeader;
  branch: Branch;
  /** The size of the whole transcript. */
  bytes: number;
}

/**
 * The `storage` slot, where sessions live. Keys are full keys. Callers never change what they are given, so a
 * storage may hand out the objects that it caches. A missing transcript reads as empty.
 */
export interface Storage {
  /** Waits for the key's lease; fails with `SESSION_BUSY` when another holder keeps it too long. */
  acquire(key: string, signal?: AbortSignal): Promise<Lease>;
  /**
   * Makes the change durable, sets `updatedAt` and returns the row. Repeating the last commit, after
   * an error or not, adds nothing twice. Without a row and without `rotate` it fails with `NO_SESSION`.
   */
  commit(lease: Lease, change: Change): Promise<SessionRow>;
  /** Removes the row and, unless `archive` is false, archives its transcript. Without a row it does nothing. */
  remove(lease: Lease, options?: { archive?: boolean }): Promise<void>;
  /** Deletes the row, every copy of it, and all that `Upkeep.dump` gives, also if there is no row. It may be repeated after an error. */
  erase(lease: Lease): Promise<void>;
  get(key: string): Promise<SessionRow | undefined>;
  /** One agent's rows, most recently updated first. With `keyPrefix`, only those whose keys start with it. */
  list(
    agentId: string,
    page?: { offset?: number; limit?: number; updatedSince?: number; keyPrefix?: string },
  ): Promise<{ rows: KeyedRow[]; total: number }>;
  /**
   * The rows, of any agent, that name the key as `parentSessionKey` or `spawnedBy`, or have its session id. Others
   * may be among them. It spares an erasure listing them all.
   */
  linkedRows?(key: string): Promise<KeyedRow[]>;
  /** The agents that have a store. */
  agents(): Promise<string[]>;
  /** The key's current transcript, then those that rotations and resets ended, newest first. */
  transcripts(key: string): Promise<TranscriptInfo[]>;
  /** Reads no further back than the latest compaction's first kept entry. */
  readContext(ref: TranscriptRef): Promise<StoredContext>;
  /** The end of the active branch, across compactions: enough entries to hold `limit` messages. */
  readTail(ref: TranscriptRef, limit: number): Promise<Branch>;
  /** Every entry of every branch, in the order written. */
  scan(ref: TranscriptRef): AsyncIterable<Entry>;
  /** The same from a `position` that this gave earlier, or from 0, without reading what comes before it. */
  scanFrom(ref: TranscriptRef, position: number): AsyncIterable<PlacedEntry>;
  /** For each transcript, a short text that changes whenever the transcript does. It spares a search reading them all. */
  revisions?(refs: readonly Required<TranscriptRef>[]): Promise<string[]>;
  /** For a storage whose transcripts can be edited: whether it is certain that entries were only added since `revision`. */
  hasOnlyGrown?(ref: Required<TranscriptRef>, revision: string): Promise<boolean>;
  /** A search index that lasts. Without one, search keeps its own in memory. */
  readonly searchIndex?: SearchIndex;
  /** Whether gateways on other machines use it too, so that what is kept in local files must be passed on through it. */
  readonly isShared?: boolean;
  /** For a shared storage: how many other gateways have shown signs of life lately. */
  otherGateways?(): Promise<number>;
  /** Tells a person where an agent's rows are kept. */
  describe(agentId: string): string;
}

/** A transcript, or a file that goes with one, as it is stored. */
export interface DumpedTranscript {
  name: string;
  sessionId: string;
  /** The header, then the entries of every branch. A line that is not JSON is given as a string. */
  records: unknown[];
}

/** The `upkeep` slot: what cleanup, `doctor` and exports need of a storage. */
export interface Upkeep {
  /** All that takes up room in an agent's store. Fails with `STORE_DAMAGED` while rows may be missing. */
  artifacts(agentId: string): Promise<Artifact[]>;
  /** Deletes those that are not current, locked or pinned by now, and returns their ids. */
  removeArtifacts(agentId: string, ids: readonly string[]): Promise<string[]>;
  /** Compares an agent's rows with its transcripts. With `fix`, it rebuilds the rows that damage took. */
  check(agentId: string, options: { fix: boolean }): Promise<Finding[]>;
  /** Every transcript that is stored for a key, those of its deleted sessions too. */
  dump(key: string): AsyncIterable<DumpedTranscript>;
  /** The other keys that have a transcript which was started from one of this key's, whether or not they have a row, and its deleted threads and topics. */
  forks(key: string): Promise<string[]>;
}

/** The `records` slot: small logs and documents that plugins keep. */
export interface Records {
  /** Adds a JSON record to a small named log, such as `models/windows`. With `mayBeLost`, it need not wait for the disk, and a power cut may lose the record. */
  appendLog(name: string, record: unknown, options?: { mayBeLost?: boolean }): Promise<void>;
  /** A log's records, oldest first. */
  readLog(name: string): Promise<unknown[]>;
  /** Keeps only the newest `keepLines` records of a log that is larger than `maxBytes`. */
  trimLog(name: string, limits: { maxBytes: number; keepLines: number }): Promise<void>;
  /** Deletes the records that match. A log with none left is deleted too. */
  removeFromLog(name: string, matches: (record: unknown) => boolean): Promise<void>;
  /** A small named JSON document, such as `cron/jobs`; undefined if there is none. */
  readDocument(name: string): Promise<unknown>;
  /** Replaces a document by what `change` makes of it, atomically among all processes, and returns that. `change` may be called again. */
  updateDocument<Value>(name: string, change: (current: unknown) => Value): Promise<Value>;
  /** The names of all logs and documents, or of those that start with `prefix`. One that ends in `/` costs least. */
  names(prefix?: string): Promise<{ logs: string[]; documents: string[] }>;
}
