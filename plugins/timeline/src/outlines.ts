import { type Entry, type Host, Lanes, type Message, type Route } from '@threadkeep/sdk';
import { pacer, searchableText } from '@threadkeep/transcript';
import { LRUCache } from 'lru-cache';
import { Outline } from './outline.js';

const CACHED_ITEMS = 500_000;
/** Counting a larger transcript with the tokenizer would take too long, so it goes by length. */
const COUNTED_BYTES = 4_000_000;
const CHARS_PER_TOKEN = 3.5;

interface Reading {
  outline: Outline;
  transcriptId: string;
  position: number;
}

/** Keeps the outlines of the sessions that someone is looking at, and reads only what was added to each. */
export class Outlines {
  readonly #readings = new LRUCache<string, Reading>({
    max: 100,
    maxSize: CACHED_ITEMS,
    sizeCalculation: ({ outline }) => Math.min(CACHED_ITEMS, outline.places.length + 1),
  });
  readonly #lanes = new Lanes();

  constructor(private readonly host: Host) {}

  of(route: Route): Promise<Outline> {
    return this.#lanes.run(route.key, () => this.#update(route));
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

  async #update(route: Route): Promise<Outline> {
    const { key } = route;
    const session = await this.host.read(key);
    const known = this.#readings.get(key);
    const isCurrent = known && known.transcriptId === session.transcriptId;
    const byLength = (message: Message): number => Math.ceil(searchableText(message).length / CHARS_PER_TOKEN);
    const count = (session.bytes < COUNTED_BYTES && this.host.find('tokenizer')?.countMessage) || byLength;
    const empty = isCurrent
      ? undefined
      : await this.host
          .find('compactor')
          ?.inspect({ ...session, branch: [] }, route)
          .catch(() => undefined);
    const reading = isCurrent
      ? known
      : { outline: new Outline(empty?.size.tokens ?? 0, count), transcriptId: '', position: 0 };

    const pause = pacer();
    for (const transcriptId of isCurrent ? [known.transcriptId] : await this.#chain(key)) {
      if (transcriptId !== reading.transcriptId) Object.assign(reading, { transcriptId, position: 0 });
      for await (const placed of this.host.use('storage').scanFrom({ key, transcriptId }, reading.position)) {
        reading.outline.add(transcriptId, placed);
        reading.position = placed.position;
        await pause();
      }
    }
    this.#readings.set(key, { ...reading });
    return reading.outline;
  }

  /** The current transcript and those that compactions rotated it from, oldest first. A reset or a restore starts afresh. */
  async #chain(key: string): Promise<string[]> {
    const storage = this.host.use('storage');
    const chain: string[] = [];
    let later: Set<string> | undefined;
    for (const { transcriptId } of await storage.transcripts(key)) {
      const { branch, header } = await storage.readContext({ key, transcriptId });
      const leaf = branch.at(-1);
      if (later && !(leaf && later.has(leaf.id))) break;
      chain.unshift(transcriptId);
      if (!header?.parentSession) break;
      later = new Set();
      for await (const { entry } of storage.scanFrom({ key, transcriptId }, 0))
        if (later.add(entry.id).size > branch.length + 10_000) break;
    }
    return chain;
  }
}
