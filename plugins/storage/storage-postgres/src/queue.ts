import type {
  ItemChange,
  ItemRecord,
  Outcome,
  Queue,
  QueueContents,
  QueueCounts,
  QueueItem,
  StoredItem,
} from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import { type Database, digest } from './database.js';
import type { Leases } from './leases.js';
import * as sql from './queue-statements.js';

const SWEEP_MS = 3_600_000;

interface ItemRow {
  id: string;
  state: StoredItem['state'];
  cancelled: boolean;
  item: string;
  notes: string | null;
}

function toItem({ state, cancelled, item, notes }: ItemRow): StoredItem {
  return {
    ...(JSON.parse(item) as QueueItem),
    state,
    isCancelled: cancelled,
    notes: notes === null ? undefined : JSON.parse(notes),
  };
}

const digestOf = (text: string | undefined): string | undefined => (text === undefined ? undefined : digest(text));

/** What outlives an item. */
type StoredRecord = Pick<QueueItem, 'id' | 'parentId' | 'token' | 'sessionKey' | 'fingerprint'>;

/** The first nine columns of an insert. */
function columnsOf({ notes, ...item }: Parameters<Queue['add']>[0]): unknown[] {
  const { id, kind, lane, sessionKey, channel, parentId, token, fingerprint } = item;
  const record: StoredRecord = { id, parentId, token, sessionKey, fingerprint };
  const place = [digest(lane), digest(sessionKey), digestOf(channel), digestOf(parentId)];
  return [digest(id), kind, ...place, JSON.stringify(record), JSON.stringify(item), JSON.stringify(notes)];
}

/** The queue that gateways share. An item belongs to one process until that one's own lease runs out. */
export class PostgresQueue implements Queue {
  /** The digests of what this process has claimed. An item that is ours and not among them is handed out again. */
  readonly #claimed = new Set<string>();
  readonly #claims = new Lanes();
  #sweptAt = -Infinity;

  constructor(
    private readonly database: Database,
    private readonly leases: Leases,
  ) {}

  async add(...[item, { cancel = [], isOwned = true } = {}]: Parameters<Queue['add']>): Promise<ItemRecord> {
    const { id, token, sessionKey, fingerprint } = item;
    await this.leases.announce();
    const values = [...columnsOf(item), isOwned ? this.leases.owner : null, cancel.map(digest)];
    const added = await this.database.query(sql.ADD, values);
    if (added.length > 0) return { state: 'waiting', token, sessionKey, fingerprint };
    return (await this.find(id)) ?? this.add(item, { cancel, isOwned });
  }

  async find(id: string): Promise<ItemRecord | undefined> {
    type Row = Pick<ItemRecord, 'state'> & { outcome: Outcome | null; record: string };
    const [row] = await this.database.query<Row>(sql.FIND, [digest(id)]);
    if (!row) return undefined;
    const { token, sessionKey, fingerprint } = JSON.parse(row.record) as StoredRecord;
    return { state: row.state, outcome: row.outcome ?? undefined, token, sessionKey, fingerprint };
  }

  claim({ channels, adopt }: Parameters<Queue['claim']>[0]): Promise<StoredItem[]> {
    const { database, leases } = this;
    return this.#claims.run('', async () => {
      await leases.announce();
      if (adopt) await this.#sweep();
      const values = [leases.owner, [...this.#claimed], channels.map(digest), adopt, leases.mayTakeOver];
      const rows = await database.query<ItemRow>(sql.CLAIM, values, { once: true });
      for (const { id } of rows) this.#claimed.add(id);
      return rows.map(toItem);
    });
  }

  async held(ids: readonly string[]): ReturnType<Queue['held']> {
    const rows = await this.database.query<{ id: string; cancelled: boolean }>(sql.HELD, [
      ids.map(digest),
      this.leases.owner,
    ]);
    const cancelled = new Map(rows.map((row) => [row.id, row.cancelled]));
    return ids.flatMap((id) => {
      const isCancelled = cancelled.get(digest(id));
      return isCancelled === undefined ? [] : [{ id, isCancelled }];
    });
  }

  async update(id: string, change: ItemChange): Promise<boolean> {
    const changed = await this.#change([digest(id), this.leases.owner], change);
    if (change.end) this.release(id);
    return changed.length > 0;
  }

  release(id: string): void {
    this.#claimed.delete(digest(id));
  }

  async cancel(ids: readonly string[]): Promise<void> {
    await this.database.query(sql.CANCEL, [ids.map(digest)]);
  }

  async revive(id: string, notes: unknown): Promise<void> {
    await this.database.query(sql.REVIVE, [digest(id), JSON.stringify(notes)]);
  }

  async drop(id: string, { forget = false } = {}): Promise<void> {
    await this.database.query(forget ? sql.FORGET : sql.DROP, [digest(id)]);
  }

  async erase(sessionKey: string, ids: readonly string[] = []): Promise<void> {
    const rows = await this.database.query<{ id: string; record: string }>(sql.LIST_TO_ERASE, {
      session: digest(sessionKey),
      keyField: `"sessionKey":${JSON.stringify(sessionKey)}`,
      ids: ids.map(digest),
    });
    if (rows.length === 0) return;
    const records = rows.map(({ record }) => {
      const { id, parentId } = JSON.parse(record) as StoredRecord;
      return JSON.stringify({ id, parentId });
    });
    await this.database.query(sql.ERASE, { ids: rows.map(({ id }) => id), records });
  }

  async list({ sessionKey, kind, state }: Parameters<Queue['list']>[0] = {}): Promise<StoredItem[]> {
    const rows = await this.database.query<ItemRow>(sql.LIST, [kind, state, digestOf(sessionKey)]);
    return rows.map(toItem);
  }

  async counts(): Promise<QueueCounts> {
    const [counts] = await this.database.query<QueueCounts>(sql.COUNTS, []);
    return counts as QueueCounts;
  }

  async depth(lane: string): Promise<number> {
    const [row] = await this.database.query<{ depth: number }>(sql.DEPTH, [digest(lane)]);
    return row?.depth ?? 0;
  }

  async dump(): Promise<QueueContents> {
    const rows = await this.database.query<{ outcome: Outcome | null; record: string }>(sql.LIST_FINISHED, []);
    const finished = rows.map(({ outcome, record: json }) => {
      const { id, parentId, ...record } = JSON.parse(json) as StoredRecord;
      return { id, parentId, record: { ...record, state: 'finished' as const, outcome: outcome ?? undefined } };
    });
    return { items: await this.list(), finished };
  }

  async load({ items, finished }: QueueContents): Promise<void> {
    const records = finished.map(({ id, parentId, record }) => JSON.stringify({ ...record, id, parentId }));
    await this.database.query(sql.LOAD_FINISHED, [
      finished.map(({ id }) => digest(id)),
      finished.map(({ parentId }) => digestOf(parentId)),
      finished.map(({ record }) => record.outcome),
      records,
    ]);
    for (const { state, isCancelled, ...item } of items)
      await this.database.query(sql.LOAD, [...columnsOf(item), state, isCancelled]);
  }

  #change(held: string[], { notes, lane, end }: ItemChange): Promise<unknown[]> {
    const { database } = this;
    if (end === 'requeued') return database.query(sql.REQUEUE, [...held, JSON.stringify(notes)]);
    if (end !== undefined && end !== 'dead') return database.query(sql.FINISH, [...held, end]);
    return database.query(sql.UPDATE, [...held, JSON.stringify(notes), digestOf(lane), end ?? 'waiting']);
  }

  async #sweep(): Promise<void> {
    if (performance.now() < this.#sweptAt + SWEEP_MS) return;
    await this.database.query(sql.SWEEP, [], { once: true });
    this.#sweptAt = performance.now();
  }
}
