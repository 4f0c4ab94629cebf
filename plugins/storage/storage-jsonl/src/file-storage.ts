import { join } from 'node:path';
import {
  agentIdOf,
  type Artifact,
  type Branch,
  type Change,
  type Clock,
  type DumpedTranscript,
  type Entry,
  type Finding,
  type KeyedRow,
  type Lease,
  type Logger,
  messageOf,
  type PlacedEntry,
  type SessionRow,
  type Storage,
  type StoredContext,
  ThreadkeepError,
  type TranscriptInfo,
  type TranscriptRef,
  type Upkeep,
} from '@threadkeep/sdk';
import { leaseLost, type LockWait, Mutex, type Reach, toKeptBoundary, toMessageCount } from '@threadkeep/storage-kit';
import { keptBranch } from '@threadkeep/transcript';
import { Lanes, pacer } from '@threadkeep/util';
import { cannot } from './disk/durable.js';
import { revisionAt } from './disk/stamp.js';
import { type Layout, storePaths } from './layout.js';
import { infoOf, readLineage } from './lineage.js';
import { FileIndex } from './search-index.js';
import { SessionWriter, type WriterContext } from './session-writer.js';
import { Ownership } from './store/ownership.js';
import { Store } from './store/store.js';
import { streamFrom } from './transcript/forward.js';
import { type Tail, Transcripts } from './transcript/transcripts.js';
import { listArtifacts, removeArtifacts } from './upkeep/artifacts.js';
import { checkStore, rebuildStore } from './upkeep/check.js';
import { dumpFiles, eraseFiles, findForks } from './upkeep/key-files.js';

/** Rows that are asked for together share one look at the store's files. */
const REVISIONS_AT_ONCE = 200;

/** Sessions in OpenClaw's files. */
export class FileStorage implements Storage, Upkeep {
  readonly searchIndex: FileIndex;
  readonly #context: WriterContext;
  readonly #owners = new Map<string, Ownership>();
  readonly #held = new Map<string, { lease: Lease; writer: SessionWriter }>();
  readonly #leases = new Mutex();
  /** Orders the commits of a lease, and its release after them. */
  readonly #commits = new Lanes();
  #fence = 0;
  #closed = false;

  constructor(
    private readonly layout: Layout,
    private readonly times: { acquireTimeoutMs: number; saveDelayMs: number },
    { clock, log }: { clock: Clock; log: Logger },
  ) {
    this.#context = {
      layout,
      clock,
      log,
      transcripts: new Transcripts(log),
      lockWait: () => this.#lockWait(),
      transcriptOf: async (ref) => (await this.#locate(ref))?.path,
    };
    this.searchIndex = new FileIndex(join(layout.stateDir, '.threadkeep', 'search'), this, times.acquireTimeoutMs);
  }

  async acquire(key: string, signal?: AbortSignal): Promise<Lease> {
    signal?.throwIfAborted();
    if (this.#closed) throw new ThreadkeepError('CLOSED', 'The storage is closed.');
    const lockWait = this.#lockWait(signal);
    const owner = this.#owner(agentIdOf(key));
    const failed = cannot(`open session ${key}`);
    const unlock = await this.#leases.lock(key, lockWait);
    await owner.enter(lockWait).catch((error: unknown) => {
      unlock();
      failed(error);
    });

    const writer = new SessionWriter(key, owner.store, this.#context);
    const end = async (): Promise<void> => {
      if (this.#held.get(key)?.lease !== lease) return;
      this.#held.delete(key);
      owner.leave();
      unlock();
      writer.unlock();
    };
    // Starting from the time keeps fences rising from one process to the next.
    this.#fence = Math.max(this.#fence + 1, Date.now() * 1000);
    const lease: Lease = { key, fence: this.#fence, release: () => this.#commits.run(key, end) };
    this.#held.set(key, { lease, writer });
    try {
      await writer.awaitOthers(lockWait);
      return lease;
    } catch (error) {
      await lease.release();
      return failed(error);
    }
  }

  commit(lease: Lease, change: Change): Promise<SessionRow> {
    return this.#write(lease, (writer) => writer.commit(change));
  }

  remove(lease: Lease, { archive = true } = {}): Promise<void> {
    return this.#write(lease, (writer) => writer.remove(archive));
  }

  erase(lease: Lease): Promise<void> {
    const { key } = lease;
    const owner = this.#owner(agentIdOf(key));
    return this.#write(lease, async (writer) => {
      writer.unlock();
      // The files go first, since the row may be all that says whose they are.
      for (const path of await eraseFiles(this.layout, owner.store, key)) this.#context.transcripts.forget(path);
      await owner.erase(key);
      await this.searchIndex.erase(key);
    });
  }

  get(key: string): Promise<SessionRow | undefined> {
    const { store } = this.#owner(agentIdOf(key));
    return store.get(key).catch(cannot(`read ${store.paths.snapshot}`));
  }

  async list(
    agentId: string,
    { offset = 0, limit = Infinity, updatedSince, keyPrefix }: Parameters<Storage['list']>[1] = {},
  ): Promise<{ rows: KeyedRow[]; total: number }> {
    let rows = await this.#rowsInStoreOf(agentId, this.layout.isShared ? agentId : undefined, keyPrefix);
    if (updatedSince !== undefined) rows = rows.filter(({ row }) => row.updatedAt >= updatedSince);
    return { rows: rows.slice(offset, offset + limit), total: rows.length };
  }

  async linkedRows(key: string): Promise<KeyedRow[]> {
    const row = await this.get(key);
    const found: KeyedRow[][] = [];
    for (const agentId of this.layout.isShared ? ['main'] : await this.agents()) {
      const { store } = this.#owner(agentId);
      for (const link of row ? [key, row.sessionId] : [key])
        found.push(await store.linkedTo(link).catch(cannot(`read ${store.paths.snapshot}`)));
    }
    return found.flat();
  }

  async agents(): Promise<string[]> {
    const ids = this.layout.isShared
      ? (await this.#rowsInStoreOf('main')).map(({ key }) => agentIdOf(key))
      : await this.layout.agents().catch(cannot('list the agents'));
    return [...new Set(ids)].sort();
  }

  async transcripts(key: string): Promise<TranscriptInfo[]> {
    const row = await this.get(key);
    const earlier = await readLineage(this.layout, key, row).catch(cannot(`read the history of ${key}`));
    return row ? [infoOf(this.layout, key, row), ...earlier] : earlier;
  }

  async readContext(ref: TranscriptRef): Promise<StoredContext> {
    const tail = await this.#tail(ref, toKeptBoundary);
    if (!tail) return { branch: [], bytes: 0 };
    return { transcriptId: tail.transcriptId, header: tail.header, branch: keptBranch(tail.branch), bytes: tail.bytes };
  }

  async readTail(ref: TranscriptRef, limit: number): Promise<Branch> {
    return (limit > 0 && (await this.#tail(ref, toMessageCount(limit)))?.branch) || [];
  }

  scan(ref: TranscriptRef): AsyncIterable<Entry> {
    return this.#stream(ref, (path) => this.#context.transcripts.scan(path));
  }

  scanFrom(ref: TranscriptRef, position: number): AsyncIterable<PlacedEntry> {
    return this.#stream(ref, (path) => streamFrom(path, position));
  }

  async revisions(refs: readonly Required<TranscriptRef>[]): Promise<string[]> {
    const pace = pacer();
    const listed = new Set<string>();
    const revisions: string[] = [];
    try {
      for (let first = 0; first < refs.length; first += REVISIONS_AT_ONCE) {
        const some = refs.slice(first, first + REVISIONS_AT_ONCE);
        const rows = await Promise.all(some.map(({ key }) => this.#owner(agentIdOf(key)).store.get(key)));
        for (const [place, { key, transcriptId }] of some.entries())
          revisions.push(revisionAt(await this.#pathOf(key, transcriptId, rows[place], listed)));
        await pace();
      }
    } catch (error) {
      cannot('look at the transcripts')(error);
    }
    return revisions;
  }

  async hasOnlyGrown(ref: Required<TranscriptRef>, revision: string): Promise<boolean> {
    const found = await this.#locate(ref).catch(cannot(`look at the transcript of ${ref.key}`));
    return found !== undefined && this.#context.transcripts.hasOnlyGrown(found.path, revision);
  }

  artifacts(agentId: string): Promise<Artifact[]> {
    return listArtifacts(this.layout, this.#owner(agentId).store).catch(cannot(`list the files of agent "${agentId}"`));
  }

  async removeArtifacts(agentId: string, ids: readonly string[]): Promise<string[]> {
    const removed = await removeArtifacts(this.layout, this.#owner(agentId).store, ids).catch(
      cannot(`remove files of agent "${agentId}"`),
    );
    await this.searchIndex.prune().catch((error: unknown) => {
      this.#context.log.warn(`The search index keeps removed transcripts until it is next used. ${messageOf(error)}`);
    });
    return removed;
  }

  check(agentId: string, { fix }: { fix: boolean }): Promise<Finding[]> {
    const owner = this.#owner(agentId);
    const repair = fix ? () => rebuildStore(this.layout, owner, agentId, this.#lockWait()) : undefined;
    return checkStore(this.layout, owner.store, repair).catch(cannot(`check the store of agent "${agentId}"`));
  }

  async *dump(key: string): AsyncGenerator<DumpedTranscript> {
    try {
      yield* dumpFiles(this.layout, this.#owner(agentIdOf(key)).store, key);
    } catch (error) {
      cannot(`read the files of ${key}`)(error);
    }
  }

  forks(key: string): Promise<string[]> {
    return findForks(this.layout, this.#owner(agentIdOf(key)).store, key).catch(cannot(`read the files of ${key}`));
  }

  describe(agentId: string): string {
    return this.layout.store(agentId);
  }

  /** Ends the leases, brings the store files up to date and gives up their locks. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled([...this.#held.values()].map(({ lease }) => lease.release()));
    await this.searchIndex.close();
    await Promise.all([...this.#owners.values()].map((owner) => owner.settle()));
  }

  #write<Result>({ key, fence }: Lease, write: (writer: SessionWriter) => Promise<Result>): Promise<Result> {
    return this.#commits.run(key, async () => {
      const held = this.#held.get(key);
      if (held?.lease.fence !== fence) throw leaseLost(key);
      const result = await write(held.writer).catch(cannot(`store session ${key}`));
      this.#owner(agentIdOf(key)).settleSoon();
      return result;
    });
  }

  #lockWait(signal?: AbortSignal): LockWait {
    return { until: performance.now() + this.times.acquireTimeoutMs, signal };
  }

  #owner(agentId: string): Ownership {
    const path = this.layout.store(agentId);
    const { log } = this.#context;
    const owner =
      this.#owners.get(path) ??
      new Ownership(new Store(storePaths(path), (text) => log.warn(text)), this.times.saveDelayMs, log);
    this.#owners.set(path, owner);
    return owner;
  }

  #rowsInStoreOf(agentId: string, onlyOf?: string, keyPrefix?: string): Promise<KeyedRow[]> {
    const { store } = this.#owner(agentId);
    return store.list(onlyOf, keyPrefix).catch(cannot(`read ${store.paths.snapshot}`));
  }

  async #locate({ key, transcriptId }: TranscriptRef): Promise<{ transcriptId: string; path: string } | undefined> {
    const agentId = agentIdOf(key);
    const row = await this.get(key);
    if (transcriptId !== undefined && transcriptId.split(':')[0] !== row?.sessionId)
      return { transcriptId, path: await this.#pathOf(key, transcriptId, row) };
    if (!row) return undefined;
    const path = this.layout.transcript(agentId, row);
    return { transcriptId: infoOf(this.layout, key, row).transcriptId, path };
  }

  #pathOf(key: string, transcriptId: string, row?: SessionRow, listed?: Set<string>): string | Promise<string> {
    const [sessionId = '', ...file] = transcriptId.split(':');
    if (sessionId === row?.sessionId) return this.layout.transcript(agentIdOf(key), row);
    return this.layout.earlierTranscript(agentIdOf(key), { sessionId, sessionFile: file.join(':') }, listed);
  }

  async *#stream<Item>(ref: TranscriptRef, read: (path: string) => AsyncIterable<Item>): AsyncGenerator<Item> {
    try {
      const found = await this.#locate(ref);
      if (found) yield* read(found.path);
    } catch (error) {
      cannot(`read the transcript of ${ref.key}`)(error);
    }
  }

  async #tail(ref: TranscriptRef, reach: Reach): Promise<(Tail & { transcriptId: string }) | undefined> {
    const failed = cannot(`read the transcript of ${ref.key}`);
    const found = await this.#locate(ref).catch(failed);
    if (!found) return undefined;
    const tail = await this.#context.transcripts.tail(found.path, reach).catch(failed);
    return { ...tail, transcriptId: found.transcriptId };
  }
}
