import type { ItemChange, ItemRecord, QueueCounts, StoredItem } from '@threadkeep/sdk';

/** Finished messages whose ids are remembered, so that a repeat is recognised. */
const REMEMBERED = 10_000;

/** One change to a queue, as its log holds it. */
export type QueueOperation =
  | { add: StoredItem; sentReplies?: string[] }
  | ({ update: string } & ItemChange)
  | { cancel: string }
  | { revive: string; notes: unknown }
  | { forget: string }
  | { erase: string[] }
  | { finished: string; record: ItemRecord };

/** An unfinished item. Who holds it is known only in memory. */
export interface QueueSlot {
  item: StoredItem;
  /** The ids of its replies that are finished. */
  sentReplies: Set<string>;
  owner?: object;
  isClaimed: boolean;
}

/** A queue in memory: the result of applying its log's operations in order. */
export class QueueState {
  readonly slots = new Map<string, QueueSlot>();
  readonly counts: QueueCounts = { waiting: 0, undelivered: 0, dead: 0 };
  /** The lanes whose first item may be unclaimed, so that a claim does not look at all the others. */
  readonly openLanes = new Set<string>();
  readonly #lanes = new Map<string, Set<QueueSlot>>();
  readonly #finished = new Map<string, ItemRecord>();

  find(id: string, parentId?: string): ItemRecord | undefined {
    const item = this.slots.get(id)?.item;
    if (item)
      return { state: item.state, token: item.token, sessionKey: item.sessionKey, fingerprint: item.fingerprint };
    if (parentId !== undefined && this.slots.get(parentId)?.sentReplies.has(id)) return { state: 'finished' };
    return this.#finished.get(id);
  }

  /** The ids of a session's items, finished or not. */
  idsOf(sessionKey: string): string[] {
    return [
      ...[...this.#finished].filter(([, record]) => record.sessionKey === sessionKey),
      ...[...this.slots].filter(([, { item }]) => item.sessionKey === sessionKey),
    ].map(([id]) => id);
  }

  first(lane: string): QueueSlot | undefined {
    return this.#lanes.get(lane)?.values().next().value;
  }

  hasOwner(lane: string, owner: object): boolean {
    return [...(this.#lanes.get(lane) ?? [])].some((slot) => slot.owner === owner);
  }

  depth(lane: string): number {
    return this.#lanes.get(lane)?.size ?? 0;
  }

  apply(operation: QueueOperation): void {
    if ('add' in operation) {
      this.#remove(operation.add.id);
      this.#insert({ item: operation.add, sentReplies: new Set(operation.sentReplies), isClaimed: false });
    } else if ('update' in operation) {
      this.#update(operation.update, operation);
    } else if ('cancel' in operation) {
      const slot = this.slots.get(operation.cancel);
      if (slot?.item.state === 'waiting') slot.item = { ...slot.item, isCancelled: true };
    } else if ('revive' in operation) {
      this.#revive(operation.revive, operation.notes);
    } else if ('forget' in operation) {
      this.#remove(operation.forget);
      this.#finished.delete(operation.forget);
    } else if ('erase' in operation) {
      for (const id of operation.erase) {
        this.#remove(id);
        this.#remember(id, { state: 'finished', outcome: 'dropped' });
      }
    } else {
      this.#remember(operation.finished, operation.record);
    }
  }

  /** The fewest operations that give this state. */
  snapshot(): QueueOperation[] {
    return [
      ...Array.from(this.#finished, ([finished, record]) => ({ finished, record })),
      ...Array.from(this.slots.values(), ({ item, sentReplies }) => ({ add: item, sentReplies: [...sentReplies] })),
    ];
  }

  #update(id: string, { notes, lane, end }: ItemChange): void {
    const slot = this.slots.get(id);
    if (!slot) return;
    const item = { ...slot.item, notes: notes ?? slot.item.notes, lane: lane ?? slot.item.lane };
    if (!end && item.lane === slot.item.lane) {
      slot.item = item;
      return;
    }
    this.#remove(id);
    if (!end) this.#insert({ ...slot, item });
    else if (end === 'requeued') this.#insert({ ...slot, item, isClaimed: false });
    else if (end === 'dead') this.#insert({ ...slot, item: { ...item, state: 'dead' }, isClaimed: false });
    else if (item.kind === 'reply') this.slots.get(item.parentId ?? '')?.sentReplies.add(id);
    else {
      const { token, sessionKey, fingerprint } = item;
      this.#remember(id, { state: 'finished', outcome: end, token, sessionKey, fingerprint });
    }
  }

  #revive(id: string, notes: unknown): void {
    const slot = this.slots.get(id);
    if (slot?.item.state !== 'dead') return;
    this.#remove(id);
    const item: StoredItem = { ...slot.item, state: 'waiting', isCancelled: false, notes };
    this.#insert({ item, sentReplies: slot.sentReplies, isClaimed: false });
  }

  #remember(id: string, record: ItemRecord): void {
    this.#finished.set(id, record);
    if (this.#finished.size > REMEMBERED) this.#finished.delete(this.#finished.keys().next().value as string);
  }

  #insert(slot: QueueSlot): void {
    const { id, lane, state } = slot.item;
    this.slots.set(id, slot);
    this.counts[counterOf(slot.item)]++;
    if (state !== 'waiting') return;
    this.#lanes.set(lane, (this.#lanes.get(lane) ?? new Set<QueueSlot>()).add(slot));
    this.openLanes.add(lane);
  }

  #remove(id: string): void {
    const slot = this.slots.get(id);
    if (!slot) return;
    const { lane } = slot.item;
    this.slots.delete(id);
    this.counts[counterOf(slot.item)]--;
    this.#lanes.get(lane)?.delete(slot);
    if (this.depth(lane) > 0) this.openLanes.add(lane);
    else this.#lanes.delete(lane);
  }
}

function counterOf({ state, kind }: StoredItem): keyof QueueCounts {
  if (state === 'dead') return 'dead';
  return kind === 'reply' ? 'undelivered' : 'waiting';
}
