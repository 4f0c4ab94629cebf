import type { Entry, PlacedEntry } from '@threadkeep/sdk';
import type { Reach } from '@threadkeep/storage-kit';
import { fileBytesIn, parentOf } from '@threadkeep/transcript';
import { SessionCache, sumOf } from '@threadkeep/util';
import type { Database } from './database.js';

/** A read starts small, since often it needs only a few entries. Pages of large entries stay short. */
const PAGE = { first: 8, largest: 256, bytes: 16 * 2 ** 20 };

/** A transcript's row. `header` and `leaf` are JSON. */
export interface Head {
  id: string;
  header: string;
  length: number;
  bytes: number;
  leaf: string | null;
}

type Known = Map<string, { entry: Entry; bytes: number }>;

/** Reads entries. They never change, so those of each context stay cached whichever gateway writes the next. */
export class Transcripts {
  readonly #contexts = new SessionCache<Known>();

  constructor(private readonly database: Database) {}

  /** @param keep Whether this is the context, which the next turn will want again. */
  async branch({ id, length, leaf }: Head, reach: Reach, keep: boolean): Promise<Entry[]> {
    const known = this.#contexts.get(id);
    const found: Known = new Map();
    const isFarEnough = reach();
    const earlier = this.#pages(id, length - 1, -1);
    for (let wanted = JSON.parse(leaf ?? 'null') as string | null; wanted !== null && !found.has(wanted); ) {
      let item = known?.get(wanted);
      while (item?.entry.id !== wanted) {
        item = (await earlier.next()).value;
        if (!item) break;
      }
      if (!item) break;
      found.set(wanted, item);
      wanted = isFarEnough(item.entry) ? null : parentOf(item.entry);
    }
    if (keep) this.#keep(id, found);
    return Array.from(found.values(), ({ entry }) => entry).reverse();
  }

  /** Saves reading back what this process has just stored. */
  remember(id: string, bodies: readonly string[]): void {
    const known = new Map(this.#contexts.get(id));
    for (const body of bodies) {
      const entry = JSON.parse(body) as Entry;
      known.set(entry.id, { entry, bytes: body.length });
    }
    this.#keep(id, known);
  }

  /** Drops what is cached of the transcripts whose ids end so. */
  forget(idSuffix: string): void {
    for (const id of this.#contexts.keys()) if (id.endsWith(idSuffix)) this.#contexts.delete(id);
  }

  scan(id: string, from: number): AsyncGenerator<PlacedEntry> {
    return this.#pages(id, from, 1);
  }

  #keep(id: string, known: Known): void {
    const items = [...known.values()];
    const bytes = sumOf(items, (item) => item.bytes);
    this.#contexts.set(id, known, bytes, fileBytesIn(items.map(({ entry }) => entry)));
  }

  async *#pages(id: string, first: number, step: 1 | -1): AsyncGenerator<PlacedEntry & { bytes: number }, undefined> {
    const statement = `SELECT position, body FROM $schema.entries WHERE transcript = $1
      AND ${step === 1 ? 'position >= $2 ORDER BY position' : 'position <= $2 ORDER BY position DESC'} LIMIT $3`;
    let from = first;
    for (let size = PAGE.first; ; ) {
      const rows = await this.database.query<{ position: number; body: string }>(statement, [id, from, size]);
      for (const { position, body } of rows) {
        yield { entry: JSON.parse(body) as Entry, position, bytes: body.length };
        from = position + step;
      }
      if (rows.length < size) return undefined;
      const longest = Math.max(...rows.map(({ body }) => body.length));
      size = Math.min(4 * size, PAGE.largest, Math.ceil(PAGE.bytes / longest));
    }
  }
}
