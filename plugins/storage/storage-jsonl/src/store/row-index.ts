import { agentIdOf, type KeyedRow } from '@threadkeep/sdk';
import { pacer } from '@threadkeep/util';
import { isRow, type Rows } from './edits.js';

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

/** Finds a store's rows by recency and by session id. It catches up with changes when it is asked, in short steps. */
export class RowIndex {
  readonly #byKey = new Map<string, Indexed>();
  readonly #sessionIdCounts = new Map<string, number>();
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
    let list = this.#lists.get(agentId);
    if (!list) {
      const chosen = agentId === undefined ? this.#sorted : this.#sorted.filter((each) => each.agentId === agentId);
      list = chosen.map(({ keyed }) => keyed);
      this.#lists.set(agentId, list);
    }
    return list;
  }

  async withSessionId(sessionId: string): Promise<KeyedRow[]> {
    await this.#update();
    if (!this.#sessionIdCounts.has(sessionId)) return [];
    return (await this.newestFirst()).filter(({ row }) => row.sessionId === sessionId);
  }

  async #update(): Promise<void> {
    const pace = pacer();
    if (!this.#changed) {
      this.#changed = new Set();
      this.#unseen = [...this.rows.keys()].reverse();
    }
    while (this.#unseen.length + this.#changed.size > 0) {
      const fresh = this.#nextKeys(this.#changed).flatMap((key) => this.#reindex(key) ?? []);
      // The rest is in order already, so this sort is little more than a merge.
      this.#sorted = fresh.concat(this.#sorted.filter(({ isReplaced }) => !isReplaced)).sort(byRecency);
      this.#lists.clear();
      if (this.#unseen.length + this.#changed.size > 0) await pace();
    }
  }

  #nextKeys(changed: Set<string>): string[] {
    if (this.#unseen.length > 0) return this.#unseen.splice(-ROWS_PER_STEP).reverse();
    const keys: string[] = [];
    for (const key of changed) {
      keys.push(key);
      if (keys.length === ROWS_PER_STEP) break;
    }
    for (const key of keys) changed.delete(key);
    return keys;
  }

  #reindex(key: string): Indexed | undefined {
    const old = this.#byKey.get(key);
    if (old) {
      old.isReplaced = true;
      this.#count(old.keyed.row.sessionId, -1);
    }
    const row = this.rows.get(key);
    if (!isRow(row)) {
      this.#byKey.delete(key);
      return undefined;
    }
    const indexed = {
      keyed: { key, row },
      agentId: agentIdOf(key),
      updatedAt: Number(row.updatedAt) || 0,
      position: old?.position ?? this.#positions++,
      isReplaced: false,
    };
    this.#byKey.set(key, indexed);
    this.#count(row.sessionId, 1);
    return indexed;
  }

  #count(sessionId: string, change: number): void {
    const count = (this.#sessionIdCounts.get(sessionId) ?? 0) + change;
    if (count > 0) this.#sessionIdCounts.set(sessionId, count);
    else this.#sessionIdCounts.delete(sessionId);
  }
}
