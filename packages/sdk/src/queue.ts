/** An accepted message or a stored reply, as the queue keeps it. */
export interface QueueItem<Body = unknown> {
  id: string;
  /** Differs for each call of `add`, so that a caller can tell its own item from an earlier one with the same id. */
  token: string;
  kind: 'message' | 'reply';
  /** The items of one lane are given out one at a time, in the order added. */
  lane: string;
  sessionKey: string;
  /** Only a process that has this channel may claim it. */
  channel?: string;
  /** For a reply, its message's item. The reply's id is remembered for as long as that one is unfinished. */
  parentId?: string;
  /** A hash of the content. It is kept when the item is finished. */
  fingerprint?: string;
  /** JSON that never changes. */
  body: Body;
}

/** An item that is not finished. */
export interface StoredItem<Body = unknown, Notes = unknown> extends QueueItem<Body> {
  state: 'waiting' | 'dead';
  isCancelled: boolean;
  /** JSON that the item's holder keeps with it. */
  notes?: Notes;
}

/** How an item ended, other than as a dead letter. */
export type Outcome = 'answered' | 'handled' | 'withheld' | 'cancelled' | 'sent' | 'dropped';

/** What the queue knows of an id. */
export interface ItemRecord extends Partial<Pick<QueueItem, 'token' | 'sessionKey' | 'fingerprint'>> {
  state: 'waiting' | 'dead' | 'finished';
  outcome?: Outcome;
}

/** What the holder of an item changes. All of it is written together. */
export interface ItemChange {
  notes?: unknown;
  /** Moves it to another lane, so that the rest of its old one goes on. */
  lane?: string;
  /** Ends the claim. A `requeued` item waits again, last in its lane. A dead one is kept whole; of a finished one, only an `ItemRecord`. */
  end?: Outcome | 'dead' | 'requeued';
}

/** The items that are not finished. */
export interface QueueCounts {
  /** Messages. */
  waiting: number;
  /** Replies. */
  undelivered: number;
  dead: number;
}

/** A whole queue, oldest first. */
export interface QueueContents {
  items: StoredItem[];
  /** The ids that it remembers. That of a reply comes with its `parentId`. */
  finished: { id: string; parentId?: string; record: ItemRecord }[];
}

/**
 * The `queue` slot: durable lanes of messages and replies. An item belongs to the process that added it
 * for as long as that one lives. Every write is durable when it resolves, and may be repeated after an error.
 */
export interface Queue {
  /**
   * Adds an item unless its id is known, and returns the record that has the id.
   * @param options.cancel Waiting items to cancel in the same write, if this one is new.
   * @param options.isOwned With false, it belongs to no process.
   */
  add(
    item: QueueItem & { notes?: unknown },
    options?: { cancel?: readonly string[]; isOwned?: boolean },
  ): Promise<ItemRecord>;
  find(id: string): Promise<ItemRecord | undefined>;
  /**
   * Takes the first waiting item of each lane, if it is this process's and not claimed yet.
   * One that belongs to no living process is taken too if it holds back one of this process's.
   * @param options.adopt Take all those that belong to no living process.
   */
  claim(options: { channels: readonly string[]; adopt: boolean }): Promise<StoredItem[]>;
  /** Of these claimed items, the ones that this process still holds. */
  held(ids: readonly string[]): Promise<{ id: string; isCancelled: boolean }[]>;
  /** Changes a claimed item. It changes nothing, and returns false, if the item is no longer held. */
  update(id: string, change: ItemChange): Promise<boolean>;
  /** Ends a claim and leaves the item as it is, to be claimed again. */
  release(id: string): void;
  /** Marks waiting items as cancelled, whoever holds them. They stay until their holder ends them. */
  cancel(ids: readonly string[]): Promise<void>;
  /** Makes a dead item wait again, last in its lane, for any process. */
  revive(id: string, notes: unknown): Promise<void>;
  /** Finishes an item as `dropped`, whoever holds it. With `forget`, its id counts as new again. */
  drop(id: string, options?: { forget?: boolean }): Promise<void>;
  /**
   * Drops a session's items and those with these ids, and leaves no copy of them or of its finished ones.
   * Only the ids stay known, as `dropped` and without a token, so that a repeat does not bring the text back.
   */
  erase(sessionKey: string, ids?: readonly string[]): Promise<void>;
  /** The unfinished items that match, oldest first. */
  list(filter?: Partial<Pick<StoredItem, 'sessionKey' | 'kind' | 'state'>>): Promise<StoredItem[]>;
  counts(): Promise<QueueCounts>;
  /** How many items wait in a lane. */
  depth(lane: string): Promise<number>;
  /** All that it holds, for a move to another storage. */
  dump(): Promise<QueueContents>;
  /** Adds the items and ids of a dump that it does not know. The items belong to no process. */
  load(contents: QueueContents): Promise<void>;
}
