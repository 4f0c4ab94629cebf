import { agentIdOf, type KeyedRow, type SessionRow } from '@threadkeep/sdk';
import { pacer } from '@threadkeep/util';
import { isRow, type Rows } from './edits.js';
import { SortedKeys } from './sorted-keys.js';

/** Sorting this many rows and merging them into the rest takes a few milliseconds. */
const ROWS_PER_STEP = 2048;

interface Indexed {
  keyed: KeyedRow;
  agentId: string;
  updatedAt: number;
  /** Keeps rows of the same time in the order of the file. */
  position: number;
  isReplaced: boolean;
}

const byRecency = (a: Indexed, b: Indexed): number => b.updatedAt - a.updatedAt || a.position - b.position;

const linksOf = ({ sessionId, parentSessionKey, spawnedBy }: SessionRow): Set<string> =>
  new Set([sessionId, parentSessionKey, spawnedBy].filter((link) => typeof link === 'string'));

const toNewestFirst = (found: Indexed[]): KeyedRow[] => found.sort(byRecency).map(({ keyed }) => keyed);

/** Finds a store's rows by recency, by the start of their keys and by what they link to. It catches up with changes when it is asked, in short steps. */
export class RowIndex {
  readonly #byKey = new Map<string, Indexed>();
  /** By session id, and by the key of a parent. */
  readonly #byLink = new Map<string, Indexed[]>();
  readonly #keys = new SortedKeys(this.#byKey);
  /** The rows that `#sorted` lacks. Only `newestFirst` pays for sorting them in. */
  readonly #unsorted = new Set<Indexed>();
  #isSorted = true;
  /** The results of `newestFirst` since the last change. */
  readonly #lists = new Map<string | undefined, KeyedRow[]>();
  #sorted: Indexed[] = [];
  /** The keys that the first query found and that are not indexed yet, last first. */
  #unseen: string[] = [];
  /** Undefined until the first query. */
  #changed: Set<string> | undefined;
  #positions = 0;

  /** Report every later change of `rows` with `touch`. */
  constructor(private readonly rows: Rows) {}

  touch(key: string): void {
    this.#changed?.add(key);
  }

  async newestFirst(agentId?: string): Promise<KeyedRow[]> {
    await this.#update();
    await this.#sort();
    let list = this.#lists.get(agentId);
    if (!list) {
      const chosen = agentId === undefined ? this.#sorted : this.#sorted.filter((each) => each.agentId === agentId);
      list = chosen.map(({ keyed }) => keyed);
      this.#lists.set(agentId, list);
    }
    return list;
  }

  async withKeyPrefix(prefix: string, agentId?: string): Promise<KeyedRow[]> {
    await this.#update();
    const found = this.#keys.startingWith(prefix).flatMap((key) => this.#byKey.get(key) ?? []);
    return toNewestFirst(found.filter((each) => agentId === undefined || each.agentId === agentId));
  }

  /** The rows that have this as their session id, or as the key of their parent. */
  async linkedTo(link: string): Promise<KeyedRow[]> {
    await this.#update();
    return toNewestFirst([...(this.#byLink.get(link) ?? [])]);
  }

  async #sort(): Promise<void> {
    const pace = pacer();
    while (!this.#isSorted) {
      const fresh = takeSome(this.#unsorted);
      // The rest is in order already, so this sort is little more than a merge.
      this.#sorted = fresh.concat(this.#sorted.filter(({ isReplaced }) => !isReplaced)).sort(byRecency);
      this.#lists.clear();
      this.#isSorted = this.#unsorted.size === 0;
      if (!this.#isSorted) await pace();
    }
  }

  async #update(): Promise<void> {
    const pace = pacer();
    if (!this.#changed) {
      this.#changed = new Set();
      this.#unseen = [...this.rows.keys()].reverse();
    }
    while (this.#unseen.length + this.#changed.size > 0) {
      const keys = this.#unseen.length > 0 ? this.#unseen.splice(-ROWS_PER_STEP).reverse() : takeSome(this.#changed);
      for (const key of keys) this.#reindex(key);
      if (this.#unseen.length + this.#changed.size > 0) await pace();
    }
  }

  #reindex(key: string): void {
    const old = this.#byKey.get(key);
    if (old) this.#retire(old);
    this.#isSorted = false;
    const row = this.rows.get(key);
    if (!isRow(row)) {
      this.#byKey.delete(key);
      return;
    }
    const indexed = {
      keyed: { key, row },
      agentId: agentIdOf(key),
      updatedAt: Number(row.updatedAt) || 0,
      position: old?.position ?? this.#positions++,
      isReplaced: false,
    };
    this.#byKey.set(key, indexed);
    this.#unsorted.add(indexed);
    if (!old) this.#keys.noteAdded(key);
    for (const link of linksOf(row)) {
      const linked = this.#byLink.get(link);
      if (linked) linked.push(indexed);
      else this.#byLink.set(link, [indexed]);
    }
  }

  #retire(old: Indexed): void {
    old.isReplaced = true;
    this.#unsorted.delete(old);
    for (const link of linksOf(old.keyed.row)) {
      const rest = this.#byLink.get(link)?.filter((each) => each !== old) ?? [];
      if (rest.length > 0) this.#byLink.set(link, rest);
      else this.#byLink.delete(link);
    }
  }
}

/** Removes one step's worth from the set. */
function takeSome<Item>(items: Set<Item>): Item[] {
  const taken: Item[] = [];
  for (const item of items) {
    taken.push(item);
    if (taken.length === ROWS_PER_STEP) break;
  }
  for (const item of taken) items.delete(item);
  return taken;
}
