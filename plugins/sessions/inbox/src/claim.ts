import {
  type Host,
  isThreadkeepError,
  type ItemChange,
  messageOf,
  type StoredItem,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { type Backoff, backoffMs, pause, retry, STORAGE_BACKOFF, waitAfter } from '@threadkeep/util';
import type { Notes } from './items.js';

/** For a model or a channel. With the time that a try takes, tries stay under 30 seconds apart. */
const SERVICE_BACKOFF: Backoff = { firstMs: 250, longestMs: 15_000 };
/** `kernel.idle()` waits out a wait of up to this, and not a longer one. */
const BRIEF_WAIT_MS = 2000;
/** The most of one try that counts as time spent failing. A longer one was doing useful work. */
const LONGEST_FAILING_TRY_MS = 300_000;
/** Once the process is stopping, a write is still tried for this long. */
const LAST_TRIES_MS = 1500;
/** No gateway takes an item over this soon after its holder was last heard from, even with the shortest lease. */
const SURELY_HELD_MS = 250;
const STORAGE_CODES = ['STORAGE_FAILED', 'STORE_DAMAGED', 'SESSION_BUSY', 'LEASE_LOST'];

export const isStorageError = (error: unknown): boolean =>
  isThreadkeepError(error) && STORAGE_CODES.includes(error.code);

/** The item stays in the queue as it is, for the next start or for the gateway that has it now. */
export const leftUnfinished = (): ThreadkeepError =>
  new ThreadkeepError(
    'CLOSED',
    'This process has stopped working on the message. If it is still queued, another will.',
  );

/** The two ways in which the process ends its work. */
export interface Shutdown {
  /** Nothing new starts, and nothing waits for another try. */
  stopping: AbortSignal;
  /** What is under way is given up too. */
  halted: AbortSignal;
  halt(this: void): void;
}

/** One item that this process holds: its notes, its waits between tries, and its writes. */
export class Claim<Body> {
  readonly notes: Notes;
  isRetrying = false;
  isStorageFailing = false;
  /** The item has ended or gone back to the queue. */
  isOver = false;
  /** Its session was erased, so nothing more is delivered for it. */
  isErased = false;
  readonly #cancellation = new AbortController();
  /** Aborts when a person cancels or drops the item. */
  readonly cancelled: AbortSignal = this.#cancellation.signal;
  #wake?: () => void;
  #endBusy?: () => void;
  #triedAt = performance.now();
  #confirmedAt = performance.now();
  #failuresInRow = 0;

  constructor(
    readonly item: StoredItem<Body, Notes>,
    private readonly host: Host,
    readonly shutdown: Shutdown,
    /** Call it when the item no longer holds back its lane. */
    readonly onLaneFreed: () => void,
  ) {
    this.notes = { ...item.notes };
    if (item.isCancelled) this.cancel();
  }

  /** Counts as work under way, which `idle` and `close` wait for, until `rest`. */
  work(): void {
    if (this.#endBusy || this.isOver) return;
    // Set first, since a halt comes back here, and a second wait would take the place of this one.
    const rested = new Promise<void>((resolve) => (this.#endBusy = resolve));
    this.host.background('The queue', async (halted) => {
      if (halted.aborted) this.shutdown.halt();
      halted.addEventListener('abort', this.shutdown.halt);
      await rested;
    });
  }

  rest(): void {
    this.#endBusy?.();
    this.#endBusy = undefined;
  }

  cancel(): void {
    if (this.cancelled.aborted) return;
    this.#cancellation.abort(new ThreadkeepError('CANCELLED', 'Cancelled.'));
    this.wake();
  }

  erase(): void {
    this.isErased = true;
    this.cancel();
  }

  /** Ends the current wait, if there is one. */
  wake(): void {
    this.#wake?.();
  }

  /** False once it needs a `confirm` before anything is done that cannot be taken back. */
  get isSurelyHeld(): boolean {
    return performance.now() - this.#confirmedAt < SURELY_HELD_MS;
  }

  /** Throws if another gateway has taken the item over, or a person has dropped it. */
  async confirm(): Promise<void> {
    const [held] = await this.persist(() => this.host.use('queue').held([this.item.id]));
    if (!held) throw leftUnfinished();
    this.#confirmedAt = performance.now();
    if (held.isCancelled) this.cancel();
  }

  /**
   * Notes a failure, and waits until the next try is due. It throws if there will be none here.
   * @param isLimited Whether this failure counts towards `retryFor`.
   */
  async backOff(error: unknown, isLimited: boolean): Promise<void> {
    const { host, notes, item, shutdown } = this;
    if (shutdown.stopping.aborted || isThreadkeepError(error, 'CLOSED')) throw leftUnfinished();
    const reason = host.redact(messageOf(error));
    if (this.#failuresInRow === 0)
      host.log.warn(
        { sessionKey: item.sessionKey },
        `A ${item.kind} in ${item.sessionKey} is waiting, and will be tried again. ${reason}`,
      );
    const backoff = isStorageError(error) ? STORAGE_BACKOFF : SERVICE_BACKOFF;
    const waitMs = waitAfter(error, backoff, ++this.#failuresInRow);

    const wake = new AbortController();
    this.#wake = () => wake.abort();
    this.isRetrying = true;
    this.isStorageFailing = isThreadkeepError(error, 'STORAGE_FAILED') || isThreadkeepError(error, 'STORE_DAMAGED');
    const start = performance.now();
    notes.error = reason;
    notes.failures = (notes.failures ?? 0) + 1;
    const count = (ms: number): void => {
      if (isLimited) notes.failingMs = (notes.failingMs ?? 0) + ms;
    };
    count(Math.min(start - this.#triedAt, LONGEST_FAILING_TRY_MS));
    // These notes are only for people to read, so a failure to write them changes nothing.
    if (!this.isStorageFailing) await Promise.allSettled([host.use('queue').update(item.id, { notes })]);

    if (waitMs > BRIEF_WAIT_MS) this.rest();
    if (!shutdown.stopping.aborted) await pause(waitMs, wake.signal);
    this.#triedAt = performance.now();
    count(this.#triedAt - start);
    this.isRetrying = false;
    if (shutdown.stopping.aborted) throw leftUnfinished();
    this.work();
  }

  /** A step has succeeded, so the next failure starts a new backoff. */
  succeeded(): void {
    this.#failuresInRow = 0;
    this.isStorageFailing = false;
  }

  /** Writes the notes and a change. It throws if the item is no longer ours. */
  async save(change: Omit<ItemChange, 'notes'> = {}): Promise<void> {
    const isKept = change.end === undefined || change.end === 'dead' || change.end === 'requeued';
    const notes = isKept ? this.notes : undefined;
    const isOurs = await this.persist(() => this.host.use('queue').update(this.item.id, { ...change, notes }));
    if (!isOurs) throw leftUnfinished();
    this.#confirmedAt = performance.now();
  }

  /** Keeps the item as a dead letter, and says so. */
  async bury(reason: string, messageId: string): Promise<void> {
    const { host, item } = this;
    const { sessionKey, id, kind } = item;
    this.notes.error = reason;
    await this.save({ end: 'dead' });
    host.log.warn(
      { sessionKey },
      `A ${kind} is now the dead letter ${id.slice(0, 8)}; see "threadkeep inbox". ${reason}`,
    );
    host.emit({ type: 'deadLetter', sessionKey, kind, messageId, reason });
  }

  /** Repeats an operation on the storage until it succeeds, or the process stops. */
  async persist<Result>(operation: () => Promise<Result>): Promise<Result> {
    const { stopping, halted } = this.shutdown;
    const shouldRetry = (error: unknown, failures: number): boolean => {
      if (failures === 1) this.host.log.warn(`The queue is waiting for the storage. ${messageOf(error)}`);
      this.isStorageFailing = true;
      if (backoffMs(STORAGE_BACKOFF, failures) > BRIEF_WAIT_MS) this.rest();
      return true;
    };
    // The storage may be back. A stop that did not try would forget that a piece was sent.
    const lastTries = (): Promise<Result> => {
      halted.throwIfAborted();
      const end = performance.now() + LAST_TRIES_MS;
      return retry(operation, { ...STORAGE_BACKOFF, shouldRetry: () => performance.now() < end, signal: halted });
    };
    try {
      return await retry(operation, { ...STORAGE_BACKOFF, shouldRetry, signal: stopping }).catch(lastTries);
    } catch {
      throw leftUnfinished();
    } finally {
      this.isStorageFailing = false;
      this.work();
    }
  }
}
