import type { CompactionResult, Entry, Host, Message, PlacedEntry, Route, Snapshot } from '@threadkeep/sdk';
import { searchableText } from '@threadkeep/summarize';
import {
  applyTrim,
  entryMessage,
  fileBytesOf,
  isInjected,
  isInterrupted,
  promptTokens,
  summaryMessage,
  trimsIn,
} from '@threadkeep/transcript';
import { Lanes, pacer, sumOf, swept } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import { ancestorsOf } from '../conversation.js';
import { isItem, markOf, Marks } from './items.js';

const CACHED_ITEMS = 500_000;
/** Counting a larger transcript with the tokenizer would take too long, so it goes by length. */
const COUNTED_BYTES = 4_000_000;
const CHARS_PER_TOKEN = 3.5;

/** The size of the context at one item of the conversation. */
export interface Point {
  index: number;
  time: number;
  tokens: number;
}

/** A compaction, and the items from `from` up to `to` that it took out of the context. */
export interface CompactionMark
  extends Partial<Pick<CompactionResult, 'provider' | 'reason' | 'degraded' | 'tokensAfter'>> {
  id: string;
  index: number;
  tokensBefore: number;
  from: number;
  to: number;
}

/** The shape of one conversation, without its text. Its items, which are messages, compactions and flushes, are numbered from 0. */
export class Outline {
  readonly places: { transcriptId: string; position: number }[] = [];
  readonly points: Point[] = [];
  readonly compactions: CompactionMark[] = [];
  readonly flushes: number[] = [];
  readonly marks = new Marks();
  /** By entry id: its item, or else the next one. */
  readonly indexes = new Map<string, number>();
  /** Some sizes were not reported by a provider. */
  isEstimated = false;
  #tokens: number;
  /** The messages since the last answer, by entry id. An outline is cached, so a user's files are counted at once and let go. */
  readonly #uncounted = new Map<string, Message | number>();

  constructor(
    private readonly overhead: number,
    private readonly count: (message: Message) => number,
  ) {
    this.#tokens = overhead;
  }

  add(transcriptId: string, { entry, position }: PlacedEntry): void {
    // A successor file repeats its parent's last entries.
    if (this.indexes.has(entry.id)) return;
    const index = this.places.length;
    const mark = markOf(entry);
    const message = entryMessage(entry);
    this.indexes.set(entry.id, index);
    this.marks.add(entry);
    if (mark?.kind === 'flush') this.flushes.push(index);
    if (isItem(entry)) this.places.push({ transcriptId, position });
    if (entry.type === 'compaction') this.#compacted(entry, index);
    else if (message) this.#measure(entry, message, index);
    for (const [id, trim] of trimsIn(entry)) {
      const result = this.#uncounted.get(id);
      if (typeof result === 'object' && result.role === 'toolResult' && !trim.content)
        this.#uncounted.set(id, applyTrim(result, trim));
    }
  }

  #measure({ id, timestamp }: Entry, message: Message, index: number): void {
    const reported = message.role === 'assistant' && !message.usage?.isCostOnly ? promptTokens(message.usage) : 0;
    this.#uncounted.set(id, message.role === 'user' && fileBytesOf(message) > 0 ? this.count(message) : message);
    // Only a completed model response gives a data point. Injected notes and failed calls do not.
    if (message.role !== 'assistant' || isInjected(message) || isInterrupted(message)) return;
    this.isEstimated ||= reported === 0;
    this.#tokens =
      reported > 0
        ? reported + (message.usage.output ?? 0)
        : this.#tokens +
          sumOf([...this.#uncounted.values()], (each) => (typeof each === 'number' ? each : this.count(each)));
    this.#uncounted.clear();
    this.points.push({ index, time: Date.parse(timestamp) || 0, tokens: this.#tokens });
  }

  #compacted(
    { id, summary, tokensBefore, details, firstKeptEntryId, timestamp }: Extract<Entry, { type: 'compaction' }>,
    index: number,
  ): void {
    const { provider, reason, degraded, tokensAfter } = (details ?? {}) as Partial<CompactionResult>;
    const from = this.compactions.at(-1)?.to ?? 0;
    const to = this.indexes.get(firstKeptEntryId) ?? index;
    this.compactions.push({ id, index, provider, reason, degraded, tokensBefore, tokensAfter, from, to });
    this.#tokens = tokensAfter ?? this.overhead + this.count(summaryMessage(summary));
    this.#uncounted.clear();
    const time = Date.parse(timestamp) || 0;
    if (tokensAfter !== undefined)
      this.points.push({ index, time, tokens: tokensBefore }, { index, time, tokens: tokensAfter });
  }
}

/** At most about `most` points, with each stretch's peak and trough. */
export function thin(points: readonly Point[], most: number): Point[] {
  if (points.length <= most) return [...points];
  const size = Math.ceil((2 * points.length) / most);
  const kept = new Set<Point>();
  for (let start = 0; start < points.length; start += size) {
    const stretch = points.slice(start, start + size).sort((a, b) => a.tokens - b.tokens);
    kept.add(stretch[0]!).add(stretch.at(-1)!);
  }
  return [...kept.add(points.at(-1)!)].sort((a, b) => a.index - b.index || b.tokens - a.tokens);
}

/** A successor starts with at most a window's worth of its parent's entries. */
const MOST_COPIED = 20_000;

const countByLength = (message: Message): number => Math.ceil(searchableText(message).length / CHARS_PER_TOKEN);

interface TranscriptRange {
  transcriptId: string;
  /** The position of its last entry that counts. */
  last: number;
}

interface CachedOutline {
  key: string;
  outline: Outline;
  transcriptId: string;
  position: number;
}

/** Keeps the outlines of the sessions that someone is looking at, and reads only what was added to each. */
export class Outlines {
  readonly #cache = swept(
    new LRUCache<string, CachedOutline>({
      max: 100,
      ttl: 60 * 60_000,
      maxSize: CACHED_ITEMS,
      sizeCalculation: ({ outline }) => Math.min(CACHED_ITEMS, outline.places.length + 1),
    }),
  );
  readonly #lanes = new Lanes();

  constructor(private readonly host: Host) {}

  /** @param earlierId The last transcript of an earlier conversation; the current conversation without it. */
  of(route: Route, earlierId?: string): Promise<Outline> {
    return this.#lanes.run(route.key, () => this.#update(route, earlierId));
  }

  /** Drops the key's outlines, after any update that is under way. */
  forget(key: string): Promise<void> {
    return this.#lanes.run(key, async () => {
      for (const [name, cached] of this.#cache.dump()) if (cached.value.key === key) this.#cache.delete(name);
    });
  }

  /** The entries of the items from `from` up to `to`. */
  async *entries(
    key: string,
    { places }: Outline,
    from: number,
    to: number,
  ): AsyncGenerator<{ index: number; entry: Entry }> {
    const pause = pacer();
    for (let index = from; index < to; ) {
      const first = places[index];
      if (!first) return;
      for await (const { entry, position } of this.host
        .use('storage')
        .scanFrom({ key, transcriptId: first.transcriptId }, first.position)) {
        if (position === places[index]?.position) yield { index: index++, entry };
        if (index >= to || places[index]?.transcriptId !== first.transcriptId) break;
        await pause();
      }
      // What a cleanup has removed is left out.
      while (index < to && places[index]?.transcriptId === first.transcriptId) index++;
    }
  }

  async #update(route: Route, earlierId: string | undefined): Promise<Outline> {
    const { key } = route;
    const session = await this.host.read(key);
    const name = JSON.stringify([key, earlierId]);
    const known = this.#cache.get(name);
    const isCurrent = known !== undefined && known.transcriptId === (earlierId ?? session.transcriptId);
    const cached = isCurrent
      ? known
      : { key, outline: await this.#emptyOutline(session, route), transcriptId: '', position: 0 };
    const ranges = isCurrent
      ? [{ transcriptId: known.transcriptId, last: Infinity }]
      : await this.#chain(key, earlierId ?? session.transcriptId);

    const pause = pacer();
    for (const { transcriptId, last } of ranges) {
      if (transcriptId !== cached.transcriptId) Object.assign(cached, { transcriptId, position: 0 });
      for await (const placed of this.host.use('storage').scanFrom({ key, transcriptId }, cached.position)) {
        if (placed.position > last) break;
        cached.outline.add(transcriptId, placed);
        cached.position = placed.position;
        await pause();
      }
    }
    this.#cache.set(name, { ...cached });
    return cached.outline;
  }

  /** An outline that starts at the size of the system prompt and the tools. */
  async #emptyOutline(session: Snapshot, route: Route): Promise<Outline> {
    const tokenizer = session.bytes < COUNTED_BYTES ? this.host.find('tokenizer') : undefined;
    const empty = await this.host
      .find('compactor')
      ?.inspect({ ...session, branch: [] }, route)
      .catch(() => undefined);
    return new Outline(empty?.size.tokens ?? 0, tokenizer?.countMessage ?? countByLength);
  }

  /** A transcript and those that it grew from, oldest first, each as far as the next one took it over. */
  async #chain(key: string, lastId: string | undefined): Promise<TranscriptRange[]> {
    if (lastId === undefined) return [];
    const storage = this.host.use('storage');
    let child: TranscriptRange = { transcriptId: lastId, last: Infinity };
    const chain = [child];
    const pause = pacer();
    const ids = new Set<string>();
    for await (const transcriptId of ancestorsOf(storage, key, lastId)) {
      const most = ids.size + MOST_COPIED;
      for await (const { entry, position } of storage.scanFrom({ key, transcriptId: child.transcriptId }, 0)) {
        if (position > child.last || ids.size === most) break;
        ids.add(entry.id);
      }
      child = { transcriptId, last: -1 };
      for await (const { entry, position } of storage.scanFrom({ key, transcriptId }, 0)) {
        if (ids.has(entry.id)) child.last = position;
        await pause();
      }
      chain.unshift(child);
    }
    return chain;
  }
}
