import { statSync } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import type { Entry, Logger, TranscriptHeader } from '@threadkeep/sdk';
import { type Reach, toKeptBoundary } from '@threadkeep/storage-kit';
import { fileBytesIn } from '@threadkeep/transcript';
import { ifMissing, Lanes, SessionCache, sumOf, swept } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import { appendLines } from '../disk/append.js';
import { replaceFile, withFile } from '../disk/durable.js';
import { linesBackward } from '../disk/lines.js';
import { isSameOrLater, MISSING, revisionOf, stampAt, stampOf } from '../disk/stamp.js';
import { readHeader, readTree, streamEntries, type Tree } from './forward.js';
import { asHeader, describeDamage, FORMAT_VERSION, formatLine, isLinked, parseLine, type Report } from './records.js';

/** The end of the active branch, oldest first. */
interface BranchEnd {
  branch: Entry[];
  /** About how much memory `branch` takes. */
  weight: number;
  /** Whether it took repairs that pi does not make. */
  repaired: boolean;
}

/** Follows parents from the last entry. Undefined if a link is missing or depends on earlier lines, which takes a full read. */
async function readBackward(
  file: FileHandle,
  size: number,
  reach: Reach,
  report: Report,
): Promise<BranchEnd | undefined> {
  const isFarEnough = reach();
  const branch: Entry[] = [];
  let weight = 0;
  let repaired = false;
  for await (const lines of linesBackward(file, size)) {
    for (const { offset, text } of lines) {
      const { records, isJson, problem } = parseLine(text);
      if (problem) report({ offset, problem });
      if (problem && (isJson || records.length > 0)) repaired = true;
      for (const record of records.toReversed()) {
        if (asHeader(record)) continue;
        if (!isLinked(record) || typeof record.timestamp !== 'string') return undefined;
        if (record.appendMode !== undefined || record.appendParentId !== undefined) return undefined;
        if (branch.length > 0 && branch.at(-1)?.parentId !== record.id) continue;
        branch.push(record);
        weight += text?.length ?? 0;
        if (record.parentId === null || isFarEnough(record)) return { branch: branch.reverse(), weight, repaired };
      }
    }
  }
  return branch.length === 0 ? { branch, weight, repaired } : undefined;
}

/** Also the size above which a scan streams from the file instead. */
const TREE_CACHE_BYTES = 32 * 2 ** 20;
const TREE_CACHE_MS = 5 * 60_000;
const WARNINGS_PER_FILE = 20;
const FILES_WITH_KNOWN_APPENDS = 10_000;

/** The end of one state of a transcript file. */
export interface Tail extends BranchEnd {
  stamp: string;
  header?: TranscriptHeader;
  bytes: number;
  /** The part of `weight` that is files, once it is known. */
  fileBytes?: number;
}

const NO_FILE: Tail = { stamp: MISSING, branch: [], weight: 0, repaired: false, bytes: 0 };

const weightOf = (entries: readonly Entry[]): number => sumOf(entries, (entry) => JSON.stringify(entry).length);

/** Undefined if the tail does not go back far enough. */
function cut(tail: Tail, reach: Reach): Tail | undefined {
  const start = tail.branch.findLastIndex(reach());
  if (start >= 0) return { ...tail, branch: tail.branch.slice(start) };
  return tail.branch[0]?.parentId ? undefined : tail;
}

/** The tail after `lines` were appended, or undefined unless they plainly go on from one of its entries. */
function extend(tail: Tail, lines: string[]): Tail | undefined {
  const branch = [...tail.branch];
  let { weight, fileBytes = 0 } = tail;
  let hasBoundary = false;
  for (const line of lines) {
    const { records, problem } = parseLine(line);
    const [entry] = records;
    if (!entry || problem || !isLinked(entry)) return undefined;
    const parent = branch.findLastIndex(({ id }) => id === entry.parentId);
    if (parent < 0 && (entry.parentId !== null || branch.length > 0)) return undefined;
    // After a rewind the entries that stay are the same objects, so what callers worked out about them still holds.
    const left = branch.splice(parent + 1, Infinity, entry);
    weight += line.length - weightOf(left);
    fileBytes += fileBytesIn([entry]) - fileBytesIn(left);
    hasBoundary ||= entry.type === 'compaction' || entry.type === 'reset';
  }
  if (!hasBoundary) return { ...tail, branch, weight, fileBytes };
  // What a compaction took out of the context leaves the cache too, so a long session does not grow in memory.
  const kept = cut({ ...tail, branch, fileBytes: undefined }, toKeptBoundary);
  return kept && { ...kept, weight: weightOf(kept.branch) };
}

/** Cached access to transcript files. Whoever writes holds the file's lock. */
export class Transcripts {
  /** Readers of a file queue here, so that they share one read and never see half of our own append. */
  readonly #files = new Lanes();
  readonly #tails = new SessionCache<Tail>();
  readonly #trees = swept(
    new LRUCache<string, { stamp: string; tree: Promise<Tree> }>({
      maxSize: TREE_CACHE_BYTES,
      ttl: TREE_CACHE_MS,
    }),
  );
  /** The latest series of our own appends to a file: its revision before the first, and its stamp after the last. */
  readonly #appends = new LRUCache<string, { since: string; stamp: string }>({ max: FILES_WITH_KNOWN_APPENDS });
  readonly #warned = new Map<string, Set<number>>();

  constructor(private readonly log: Logger) {}

  tail(path: string, reach: Reach): Promise<Tail> {
    return this.#files.run(path, async () => {
      const cached = this.#tails.get(path);
      const hit = cached?.stamp === stampAt(path) ? cut(cached, reach) : undefined;
      if (hit) return hit;
      const tail = (await this.#readTail(path, reach).catch(ifMissing)) ?? NO_FILE;
      if (cached?.stamp === tail.stamp) {
        // Callers cache by identity, so a longer read keeps the objects that were handed out before.
        const known = new Map(cached.branch.map((entry) => [entry.id, entry]));
        tail.branch = tail.branch.map((entry) => known.get(entry.id) ?? entry);
      }
      this.#keep(path, tail);
      return cut(tail, reach) ?? tail;
    });
  }

  async *scan(path: string): AsyncGenerator<Entry> {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return;
    if (stats.size >= TREE_CACHE_BYTES) yield* streamEntries(path, this.#reporter(path));
    else yield* (await this.#tree(path, stampOf(stats), stats.size)).entries;
  }

  /** Writes a whole new transcript, or none of it. */
  async create(path: string, header: TranscriptHeader, entries: Iterable<Entry> | AsyncIterable<Entry>): Promise<void> {
    async function* lines(): AsyncGenerator<string> {
      yield formatLine(header);
      for await (const entry of entries) yield formatLine(entry);
    }
    await replaceFile(path, lines());
  }

  append(path: string, entries: readonly Entry[], { syncs }: { syncs: boolean }): Promise<void> {
    const lines = entries.map(formatLine);
    return this.#files.run(path, async () => {
      const [before, after] = await appendLines(path, lines.join(''), { isOnlyWriter: true, syncs });
      const earlier = this.#appends.get(path);
      const since = earlier?.stamp === stampOf(before) ? earlier.since : revisionOf(before);
      this.#appends.set(path, { since, stamp: stampOf(after) });
      const cached = this.#tails.get(path);
      const tail = cached?.stamp === stampOf(before) ? extend(cached, lines) : undefined;
      if (tail) this.#keep(path, { ...tail, stamp: stampOf(after), bytes: after.size });
    });
  }

  /** Whether nothing but this process's appends has changed the file since it had that revision. */
  hasOnlyGrown(path: string, revision: string): Promise<boolean> {
    return this.#files.run(path, async () => {
      const appends = this.#appends.get(path);
      return appends?.stamp === stampAt(path) && isSameOrLater(revision, appends.since);
    });
  }

  /** Drops what is cached of a deleted file, also under the name that it had before it was archived. */
  forget(path: string): void {
    for (const name of [path, path.replace(/(?<=\.jsonl)\.[^/\\]+$/, '')])
      for (const cache of [this.#tails, this.#trees, this.#appends, this.#warned]) cache.delete(name);
  }

  #keep(path: string, tail: Tail): void {
    this.#tails.set(path, tail, tail.weight, (tail.fileBytes ??= fileBytesIn(tail.branch)));
  }

  #readTail(path: string, reach: Reach): Promise<Tail> {
    return withFile(path, 'r', async (file) => {
      const stats = await file.stat();
      const stamp = stampOf(stats);
      const bytes = stats.size;
      const header = await readHeader(file, bytes);
      const end =
        header?.version === FORMAT_VERSION ? await readBackward(file, bytes, reach, this.#reporter(path)) : undefined;
      if (end) return { ...end, stamp, header, bytes };
      const { branch } = await this.#tree(path, stamp, bytes);
      return { branch, weight: bytes, repaired: true, stamp, header, bytes };
    });
  }

  #tree(path: string, stamp: string, bytes: number): Promise<Tree> {
    const cached = this.#trees.get(path);
    if (cached?.stamp === stamp) return cached.tree;
    const tree = readTree(path, this.#reporter(path));
    this.#trees.set(path, { stamp, tree }, { size: bytes + 1 });
    // Files would be held a second time, beside the tail's copy.
    const forget = (): boolean => this.#trees.delete(path);
    tree.then(({ entries }) => fileBytesIn(entries) > 0 && forget(), forget);
    return tree;
  }

  #reporter(path: string): Report {
    return (damage) => {
      const offsets = this.#warned.get(path) ?? new Set();
      if (offsets.has(damage.offset) || offsets.size >= WARNINGS_PER_FILE) return;
      this.#warned.set(path, offsets.add(damage.offset));
      this.log.warn(`Damaged transcript ${describeDamage(path, damage)}`);
    };
  }
}
