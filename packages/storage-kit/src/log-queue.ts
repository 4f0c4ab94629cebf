import type { ItemChange, ItemRecord, Queue, QueueContents, QueueCounts, StoredItem } from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import type { QueueOperation, QueueSlot, QueueState } from './queue-state.js';

/** Where a queue's operations are kept. */
export interface QueueLog {
  /** The current state, for a look. */
  read(): Promise<QueueState>;
  /** The state of a log that this process may write. */
  open(): Promise<QueueState>;
  /** Makes the operations durable together, and then applies them. */
  write(operations: QueueOperation[]): Promise<void>;
  /** Replaces the log by the current state, so that nothing is left of earlier operations. */
  compact(): Promise<void>;
}

/** The `queue` contract on a log, for storages that keep the whole queue in memory. */
export class LogQueue implements Queue {
  /** Keeps the look at an item and the write that follows it together. */
  readonly #items = new Lanes();
  #state?: QueueState;

  constructor(private readonly log: QueueLog) {}

  add(...[item, { cancel = [], isOwned = true } = {}]: Parameters<Queue['add']>): Promise<ItemRecord> {
    // The copy is what a restart would read.
    const stored = JSON.parse(JSON.stringify({ ...item, state: 'waiting', isCancelled: false })) as StoredItem;
    return this.#withItem(item.id, async (state) => {
      const known = state.find(item.id, item.parentId);
      if (known) return known;
      await this.log.write([...cancel.map((id) => ({ cancel: id })), { add: stored }]);
      const slot = state.slots.get(item.id);
      if (slot && isOwned) slot.owner ??= this;
      return { state: 'waiting', token: item.token, sessionKey: item.sessionKey, fingerprint: item.fingerprint };
    });
  }

  async find(id: string): Promise<ItemRecord | undefined> {
    return (await this.log.read()).find(id);
  }

  async claim({ channels, adopt }: Parameters<Queue['claim']>[0]): Promise<StoredItem[]> {
    const state = await this.#open();
    const claimed: StoredItem[] = [];
    for (const lane of state.openLanes) {
      const slot = state.first(lane);
      if (!slot || slot.isClaimed) {
        state.openLanes.delete(lane);
        continue;
      }
      const { channel } = slot.item;
      const canSend = channel === undefined || channels.includes(channel);
      const isOurs = slot.owner === this;
      if (isOurs && !canSend) slot.owner = undefined;
      if (!canSend) continue;
      const isAdopted = !slot.owner && (adopt || state.hasOwner(lane, this));
      if (!isOurs && !isAdopted) continue;
      slot.owner = this;
      slot.isClaimed = true;
      claimed.push(slot.item);
    }
    return claimed;
  }

  async held(ids: readonly string[]): ReturnType<Queue['held']> {
    return ids.flatMap((id) => {
      const slot = this.#claimed(id);
      return slot ? [{ id, isCancelled: slot.item.isCancelled }] : [];
    });
  }

  update(id: string, change: ItemChange): Promise<boolean> {
    return this.#withItem(id, async () => {
      if (!this.#claimed(id)) return false;
      await this.log.write([{ update: id, ...structuredClone(change) }]);
      return true;
    });
  }

  release(id: string): void {
    const slot = this.#claimed(id);
    if (!slot) return;
    slot.isClaimed = false;
    this.#state?.openLanes.add(slot.item.lane);
  }

  async cancel(ids: readonly string[]): Promise<void> {
    await this.#open();
    await this.log.write(ids.map((id) => ({ cancel: id })));
  }

  revive(id: string, notes: unknown): Promise<void> {
    return this.#withItem(id, () => this.log.write([{ revive: id, notes }]));
  }

  drop(id: string, { forget = false } = {}): Promise<void> {
    return this.#withItem(id, () => this.log.write([forget ? { forget: id } : { update: id, end: 'dropped' }]));
  }

  async erase(sessionKey: string, ids: readonly string[] = []): Promise<void> {
    const state = await this.#open();
    // An empty write waits for those under way, whose items must go too.
    await this.log.write([]);
    await this.log.write([{ erase: [...state.idsOf(sessionKey), ...ids] }]);
    await this.log.compact();
  }

  async list(filter: Parameters<Queue['list']>[0] = {}): Promise<StoredItem[]> {
    const wanted = Object.entries(filter).filter(([, value]) => value !== undefined);
    const items = Array.from((await this.log.read()).slots.values(), ({ item }) => item);
    return items.filter((item) => wanted.every(([field, value]) => item[field as keyof StoredItem] === value));
  }

  async counts(): Promise<QueueCounts> {
    return { ...(await this.log.read()).counts };
  }

  async depth(lane: string): Promise<number> {
    return (await this.log.read()).depth(lane);
  }

  async dump(): Promise<QueueContents> {
    const contents: QueueContents = { items: [], finished: [] };
    for (const operation of (await this.log.read()).snapshot()) {
      if ('finished' in operation) contents.finished.push({ id: operation.finished, record: operation.record });
      if (!('add' in operation)) continue;
      contents.items.push(operation.add);
      for (const id of operation.sentReplies ?? [])
        contents.finished.push({ id, parentId: operation.add.id, record: { state: 'finished' } });
    }
    return contents;
  }

  async load({ items, finished }: QueueContents): Promise<void> {
    const state = await this.#open();
    const replies = finished.filter(({ parentId }) => parentId !== undefined);
    const ids = finished.filter(({ id, parentId }) => parentId === undefined && !state.find(id));
    await this.log.write(ids.map(({ id, record }) => ({ finished: id, record })));
    for (const item of items.filter(({ id }) => !state.find(id))) {
      const sentReplies = replies.filter(({ parentId }) => parentId === item.id).map(({ id }) => id);
      await this.log.write([{ add: item, sentReplies }]);
    }
  }

  #claimed(id: string): QueueSlot | undefined {
    const slot = this.#state?.slots.get(id);
    return slot?.owner === this && slot.isClaimed ? slot : undefined;
  }

  async #open(): Promise<QueueState> {
    return (this.#state ??= await this.log.open());
  }

  #withItem<Result>(id: string, work: (state: QueueState) => Promise<Result>): Promise<Result> {
    return this.#items.run(id, async () => work(await this.#open()));
  }
}
