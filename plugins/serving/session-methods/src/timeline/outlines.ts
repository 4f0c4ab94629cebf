import type { Entry, Host, Message, Route, Snapshot } from '@threadkeep/sdk';
import { searchableText } from '@threadkeep/summarize';
import { Lanes, pacer } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import { ancestorsOf } from '../conversation.js';
import { Outline } from './outline.js';

const CACHED_ITEMS = 500_000;
/** Counting a larger transcript with the tokenizer would take too long, so it goes by length. */
const COUNTED_BYTES = 4_000_000;
const CHARS_PER_TOKEN = 3.5;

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
  readonly #cache = new LRUCache<string, CachedOutline>({
    max: 100,
    maxSize: CACHED_ITEMS,
    sizeCalculation: ({ outline }) => Math.min(CACHED_ITEMS, outline.places.length + 1),
  });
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
