import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join, win32 } from 'node:path';
import {
  agentIdOf,
  applyPatch,
  type Change,
  type Clock,
  type Entry,
  type Logger,
  messageOf,
  type Rotation,
  type SessionRow,
  type TranscriptHeader,
  type TranscriptRef,
} from '@threadkeep/sdk';
import { type LockWait, notStarted, type Reach, toKeptBoundary } from '@threadkeep/storage-kit';
import { ifMissing, namesIn, pacer } from '@threadkeep/util';
import { ensureFolder, publish } from './disk/durable.js';
import { lockFile } from './disk/file-lock.js';
import { archivePath, type Layout, parseName, successorName, transcriptName } from './layout.js';
import { readLineage, recordDeletion, recordEnd } from './lineage.js';
import { editBetween } from './store/edits.js';
import type { Store } from './store/store.js';
import { FORMAT_VERSION } from './transcript/records.js';
import type { Transcripts } from './transcript/transcripts.js';

export const STALE_AFTER_MS = 30 * 60_000;
const WARN_AFTER_MS = 5 * 60_000;

const toLeaf: Reach = () => () => true;

/** What the writers of all sessions share. */
export interface WriterContext {
  layout: Layout;
  transcripts: Transcripts;
  clock: Clock;
  log: Logger;
  lockWait(): LockWait;
  /** The file of any key's transcript. */
  transcriptOf(ref: TranscriptRef): Promise<string | undefined>;
}

/**
 * Applies changes to one leased session: first the transcript, then the row, then the archiving.
 * So wherever a crash falls, the row points at a whole transcript.
 */
export class SessionWriter {
  /** By transcript. Each lock is taken when first needed, and kept to the end of the lease. */
  readonly #unlocks = new Map<string, () => void>();
  readonly #agentId: string;

  constructor(
    private readonly key: string,
    private readonly store: Store,
    private readonly context: WriterContext,
  ) {
    this.#agentId = agentIdOf(key);
  }

  async commit(change: Change): Promise<SessionRow> {
    const { key, store, context } = this;
    const { rotate, append = [], patch = {}, at = context.clock.now() } = change;
    const before = await store.get(key);
    const oldFile = before && context.layout.transcript(this.#agentId, before);
    // A commit that is repeated finds its rotation done.
    const rotation = rotate?.sessionId === before?.sessionId ? undefined : rotate;

    let place: { sessionId: string; sessionFile: string };
    if (rotation) place = { sessionId: rotation.sessionId, sessionFile: await this.#start(rotation, oldFile, append) };
    else if (before && oldFile) {
      const { sessionId } = before;
      const how = { isMoved: change.at !== undefined, isReplayable: change.isReplayable };
      const sessionFile = append.length > 0 ? await this.#append(oldFile, sessionId, append, how) : oldFile;
      place = { sessionId, sessionFile };
    } else {
      throw notStarted(key);
    }

    if (rotation && before) await recordEnd(context.layout, key, before, at);
    const after = { ...applyPatch({ ...before }, patch), ...place, updatedAt: at };
    await store.record(editBetween(key, before, after));
    if (rotation?.previous === 'archive' && before && oldFile)
      await this.#archive(oldFile, before.sessionId, 'reset', at);
    return store.peek(key) ?? after;
  }

  async remove(archive: boolean): Promise<void> {
    const { key, store, context } = this;
    const row = await store.get(key);
    if (!row) return;
    const files = archive ? await this.#filesOf(row) : [];
    if (archive) await recordDeletion(context.layout, key, row);
    await store.record({ key, from: { sessionId: row.sessionId, updatedAt: row.updatedAt }, to: {}, remove: true });
    // A later conversation under this key starts with no past.
    await rm(context.layout.lineage(key), { force: true });
    for (const [path, sessionId] of files) await this.#archive(path, sessionId, 'deleted', context.clock.now());
  }

  /** Lets another program finish its turn, so that ours reads what that one wrote. */
  async awaitOthers(lockWait: LockWait): Promise<void> {
    const row = await this.store.get(this.key);
    const path = row && this.context.layout.transcript(this.#agentId, row);
    if (path && existsSync(`${path}.lock`)) await this.#lock(path, lockWait);
  }

  unlock(): void {
    for (const unlock of this.#unlocks.values()) unlock();
    this.#unlocks.clear();
  }

  async #lock(transcript: string, lockWait = this.context.lockWait()): Promise<void> {
    if (this.#unlocks.has(transcript)) return;
    await ensureFolder(dirname(transcript));
    const unlock = await lockFile(`${transcript}.lock`, STALE_AFTER_MS, lockWait);
    const warning = `The write lock on ${transcript} has been held for ${WARN_AFTER_MS / 60_000} minutes.`;
    const watchdog = setTimeout(() => this.context.log.warn(warning), WARN_AFTER_MS).unref();
    this.#unlocks.set(transcript, () => {
      clearTimeout(watchdog);
      unlock();
    });
  }

  /** The row's transcript, and those that it was rotated or repaired from: a rebuild would bring back any that stayed. */
  async #filesOf(row: SessionRow): Promise<Map<string, string>> {
    const { layout } = this.context;
    const folder = layout.folder(this.#agentId);
    const ids = new Set([row, ...(await readLineage(layout, this.key, row))].map(({ sessionId }) => sessionId));
    const files = new Map([[layout.transcript(this.#agentId, row), row.sessionId]]);
    const pace = pacer();
    for (const name of await namesIn(folder)) {
      await pace();
      const { kind, sessionId = '' } = parseName(name) ?? {};
      if (kind === 'transcript' && ids.has(sessionId)) files.set(join(folder, name), sessionId);
    }
    return files;
  }

  /** Writes the transcript that a rotation starts, and returns its path. */
  async #start(rotation: Rotation, oldFile: string | undefined, entries: readonly Entry[]): Promise<string> {
    const { sessionId, previous, forkOf, topicId, imported } = rotation;
    const { context } = this;
    if (oldFile) await this.#lock(oldFile);
    if (imported) return this.#import(rotation, entries);
    let parent: string | undefined;
    if (forkOf) parent = await context.transcriptOf(forkOf);
    else if (previous === 'parent') parent = oldFile;
    const path =
      parent && topicId === undefined
        ? this.#successorPath(sessionId)
        : join(context.layout.folder(this.#agentId), transcriptName(sessionId, topicId));
    return this.#append(path, sessionId, entries, { parent });
  }

  /** Under its old name, unless another file has that. */
  async #import({ sessionId, topicId, imported = {} }: Rotation, entries: readonly Entry[]): Promise<string> {
    const { layout, transcripts } = this.context;
    const { header, fileName = transcriptName(sessionId, topicId) } = imported;
    const named = layout.transcript(this.#agentId, { sessionId, sessionFile: win32.basename(fileName) });
    const path = existsSync(named) ? this.#successorPath(sessionId) : named;
    await this.#lock(path);
    await transcripts.create(path, header ? { ...header, version: FORMAT_VERSION } : this.#header(sessionId), entries);
    return path;
  }

  /** Returns the path that holds the entries: a successor's, if pi could not follow them in this file. */
  async #append(
    path: string,
    sessionId: string,
    entries: readonly Entry[],
    { parent, isMoved, isReplayable }: { parent?: string; isMoved?: boolean; isReplayable?: boolean },
  ): Promise<string> {
    const { transcripts, log } = this.context;
    await this.#lock(path);
    // What is moved here may have no compaction for a gigabyte, and must not gather in the cache.
    const tail = await transcripts.tail(path, isMoved ? toLeaf : toKeptBoundary);
    if (isMoved) transcripts.forget(path);
    if (tail.bytes === 0) {
      await transcripts.create(path, this.#header(sessionId, parent), entries);
      return path;
    }

    let target = path;
    if (tail.repaired) {
      target = this.#successorPath(sessionId);
      await this.#lock(target);
      const header = { ...this.#header(sessionId), ...tail.header, version: FORMAT_VERSION, parentSession: path };
      await transcripts.create(target, header, transcripts.scan(path));
      log.info(`Session ${this.key} continues in ${target}. The older or damaged ${path} stays as it is.`);
    }
    // An earlier try of this commit may have written the entries up to the leaf.
    const leafId = tail.branch.at(-1)?.id;
    const unwritten = entries.slice(entries.findIndex((entry) => entry.id === leafId) + 1);
    await transcripts.append(target, unwritten, { syncs: !isReplayable });
    return target;
  }

  /** The row has moved on already, so a failure here only leaves the file under its old name. */
  async #archive(path: string, sessionId: string, why: 'reset' | 'deleted', at: number): Promise<void> {
    const { layout, log } = this.context;
    const sharers = await this.store.withSessionId(sessionId);
    if (sharers.some(({ row }) => layout.transcript(this.#agentId, row) === path)) return;
    await publish(path, archivePath(path, why, at))
      .catch(ifMissing)
      .catch((error: unknown) => log.warn(`Could not archive ${path}: ${messageOf(error)}`));
  }

  #successorPath(sessionId: string): string {
    for (let time = this.context.clock.now(); ; time++) {
      const path = join(this.context.layout.folder(this.#agentId), successorName(sessionId, time));
      if (!existsSync(path)) return path;
    }
  }

  #header(id: string, parentSession?: string): TranscriptHeader {
    const { clock, layout } = this.context;
    const timestamp = new Date(clock.now()).toISOString();
    const cwd = join(layout.stateDir, 'workspace');
    return { type: 'session', version: FORMAT_VERSION, id, timestamp, cwd, parentSession, sessionKey: this.key };
  }
}
