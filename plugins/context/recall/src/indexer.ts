import { crc32 } from 'node:zlib';
import {
  agentIdOf,
  type IndexedTranscript,
  type Passage,
  type SearchIndex,
  type Storage,
  type TranscriptInfo,
  type TranscriptRef,
} from '@threadkeep/sdk';
import { Lanes, pacer, untilAborted } from '@threadkeep/util';
import { type RecalledMessage, toIndexedMessage } from './messages.js';
import { passagesOf } from './passages.js';
import { TERMS_VERSION } from './terms.js';

/** A batch is copied to the index in one step, which must be too short to hold up a turn. */
const BATCH_CHARS = 200_000;
/** A transcript of more passages than this is not read again from its start each time it grows. */
const ALWAYS_CHECKED_PASSAGES = 1000;
/** While one key waits for the storage or the index, others can be worked on. */
const KEYS_AT_ONCE = 8;
/** The revision of a transcript that must be looked at again. */
const UNKNOWN = '';

/** The last entry that was read, and a checksum of all up to it. */
interface Cursor {
  version: number;
  checksum: number;
  last?: { id: string; position: number };
}

const START: Cursor = { version: TERMS_VERSION, checksum: 0 };

type Ref = Required<TranscriptRef>;

const checksumAfter = (checksum: number, position: number, message: RecalledMessage | undefined): number =>
  message ? crc32(`${position} ${message.entryId} ${message.text}`, checksum) : checksum;
const versioned = (revision: string): string => `${TERMS_VERSION} ${revision}`;
const unversioned = (revision: string): string => revision.slice(versioned('').length);

/** Brings an index up to date with the storage, whatever has happened to either. */
export class Indexer {
  readonly #lanes = new Lanes();

  constructor(
    private readonly storage: Storage,
    readonly index: SearchIndex,
  ) {}

  /**
   * Gives the key's transcripts as they are then indexed.
   * @param lastSeen What the index had of the key, if that has been asked already.
   */
  updateKey(key: string, signal: AbortSignal, lastSeen?: IndexedTranscript[]): Promise<IndexedTranscript[]> {
    const update = async (): Promise<IndexedTranscript[]> => {
      signal.throwIfAborted();
      let indexed = lastSeen ?? (await this.index.transcripts(key));
      for (;;) {
        const updated = await this.#update(key, indexed, signal);
        if (updated) return updated;
        // Another process may be indexing the key too. Then this one goes on from where that one has come.
        const before = JSON.stringify(indexed);
        indexed = await this.index.transcripts(key);
        if (JSON.stringify(indexed) === before) return indexed;
      }
    };
    return untilAborted(this.#lanes.run(key, update), signal);
  }

  /** The same for all sessions of some agents. It reads only those that have changed. */
  async updateAgents(agentIds: readonly string[], signal: AbortSignal): Promise<IndexedTranscript[]> {
    const [sessionIds, all] = await Promise.all([this.#sessionIds(agentIds), this.index.transcripts()]);
    const indexed = all.filter(({ key }) => agentIds.includes(agentIdOf(key)));
    const revisions = await this.storage.revisions?.(indexed);
    const unindexed = new Set(sessionIds.keys());
    const stale = new Map<string, IndexedTranscript[]>();
    for (const [place, { key, sessionId, revision }] of indexed.entries()) {
      const currentId = sessionIds.get(key);
      if (currentId === sessionId) unindexed.delete(key);
      if (!currentId || !revisions || revision !== versioned(revisions[place] ?? '')) stale.set(key, []);
    }
    for (const key of unindexed) stale.set(key, []);

    const current: IndexedTranscript[] = [];
    for (const transcript of indexed) (stale.get(transcript.key) ?? current).push(transcript);
    return [...current, ...(await this.updateKeys([...stale.keys()], signal, stale))];
  }

  /** `updateKey` for each of several keys. */
  async updateKeys(
    keys: readonly string[],
    signal: AbortSignal,
    lastSeen?: ReadonlyMap<string, IndexedTranscript[]>,
  ): Promise<IndexedTranscript[]> {
    const current: IndexedTranscript[] = [];
    // The caller's signal may have all the listeners that Node allows without a warning.
    const ownSignal = AbortSignal.any([signal]);
    for (let first = 0; first < keys.length; first += KEYS_AT_ONCE) {
      const updates = keys
        .slice(first, first + KEYS_AT_ONCE)
        .map((key) => this.updateKey(key, ownSignal, lastSeen?.get(key)));
      current.push(...(await Promise.all(updates)).flat());
    }
    return current;
  }

  /** Oldest first, so that newer passages get the higher ids, which win a tie. */
  async #sessionIds(agentIds: readonly string[]): Promise<Map<string, string>> {
    const sessionIds = new Map<string, string>();
    for (const agentId of agentIds)
      for (const { key, row } of (await this.storage.list(agentId)).rows.toReversed())
        sessionIds.set(key, row.sessionId);
    return sessionIds;
  }

  /** Undefined if the index refused a batch. */
  async #update(
    key: string,
    indexed: readonly IndexedTranscript[],
    signal: AbortSignal,
  ): Promise<IndexedTranscript[] | undefined> {
    const listed = await this.storage.transcripts(key);
    const hasSession = listed.some(({ endedAt }) => endedAt === undefined);
    const transcripts = hasSession ? listed.toReversed().map((info) => ({ ...info, key })) : [];
    const gone = indexed.filter(({ transcriptId }) => !transcripts.some((each) => each.transcriptId === transcriptId));
    if (gone.length > 0) await this.index.remove(gone.map(({ number }) => number));

    // Taken before the reading, so that a change during it is seen the next time.
    const revisions = await this.storage.revisions?.(transcripts);
    const updated: IndexedTranscript[] = [];
    for (const [place, transcript] of transcripts.entries()) {
      const stated = revisions?.[place] ?? (transcript.endedAt === undefined ? undefined : 'ended');
      const revision = stated === undefined ? UNKNOWN : versioned(stated);
      let known = indexed.find(({ transcriptId }) => transcriptId === transcript.transcriptId);
      if (revision !== UNKNOWN && known?.revision === revision) {
        updated.push(known);
        continue;
      }
      if (known && !(await this.#isIntact(known, signal))) {
        await this.index.remove([known.number]);
        known = undefined;
      }
      const read = await this.#readOn(transcript, revision, known?.cursor, signal);
      if (!read) return undefined;
      updated.push(read);
    }
    return updated;
  }

  /** Whether what was indexed still stands, so that the transcript has at most grown. */
  async #isIntact(known: IndexedTranscript, signal: AbortSignal): Promise<boolean> {
    const { version, checksum, last } = JSON.parse(known.cursor) as Cursor;
    if (version !== TERMS_VERSION) return false;
    if (!last) return true;
    if (known.passages > ALWAYS_CHECKED_PASSAGES) {
      const ids = await this.#twoIdsFrom(known, last.position);
      if (ids[0] !== last.id) return false;
      // A new revision with no new entry is a sign of an edit.
      const seemsGrown = ids.length > 1 || !this.storage.revisions;
      if (seemsGrown && ((await this.storage.hasOnlyGrown?.(known, unversioned(known.revision))) ?? true)) return true;
    }
    const pace = pacer();
    let found = START.checksum;
    for await (const { entry, position } of this.storage.scanFrom(known, 0)) {
      signal.throwIfAborted();
      found = checksumAfter(found, position, toIndexedMessage(entry));
      if (position >= last.position) return entry.id === last.id && found === checksum;
      await pace();
    }
    return false;
  }

  async #twoIdsFrom(ref: Ref, position: number): Promise<string[]> {
    const ids: string[] = [];
    for await (const { entry } of this.storage.scanFrom(ref, position)) if (ids.push(entry.id) === 2) break;
    return ids;
  }

  /** Indexes what follows a cursor. Undefined if the index refused a batch. */
  async #readOn(
    { key, transcriptId, sessionId }: TranscriptInfo & Ref,
    revision: string,
    from: string | undefined,
    signal: AbortSignal,
  ): Promise<IndexedTranscript | undefined> {
    const transcript = { key, transcriptId, sessionId };
    let after = from;
    let cursor = from === undefined ? START : (JSON.parse(from) as Cursor);
    let passages: Passage[] = [];
    let chars = 0;
    const store = (reached: string): Promise<IndexedTranscript | undefined> => {
      const batch = { ...transcript, revision: reached, cursor: JSON.stringify(cursor), after, passages };
      after = batch.cursor;
      passages = [];
      chars = 0;
      return this.index.addPassages(batch);
    };

    const pace = pacer();
    for await (const { entry, position } of this.storage.scanFrom({ key, transcriptId }, cursor.last?.position ?? 0)) {
      signal.throwIfAborted();
      if (position === cursor.last?.position) continue;
      const message = toIndexedMessage(entry);
      for (const passage of message ? passagesOf(message, position) : []) {
        passages.push(passage);
        chars += passage.terms.length;
        await pace();
      }
      const checksum = checksumAfter(cursor.checksum, position, message);
      cursor = { ...cursor, checksum, last: { id: entry.id, position } };
      if (chars >= BATCH_CHARS && !(await store(UNKNOWN))) return undefined;
    }
    return store(revision);
  }
}
