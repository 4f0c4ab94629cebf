import { type Logger, messageOf } from '@threadkeep/sdk';
import { ensureFolder } from '../disk/durable.js';
import { cannot } from '../disk/errors.js';
import { lockFile } from '../disk/file-lock.js';
import { Mutex, type LockWait } from '../disk/mutex.js';
import type { Store } from './store.js';

/** Leaves the rest of a second for writing the file. */
const SAVE_DELAY_MS = 700;

/** Makes this process a store's only writer while it has leases, and keeps the store's file current. */
export class Ownership {
  readonly #mutex = new Mutex();
  #leases = 0;
  #unlock: (() => void) | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    readonly store: Store,
    private readonly log: Logger,
  ) {}

  async enter(lockWait: LockWait): Promise<void> {
    this.#leases++;
    try {
      if (!this.#unlock) await this.#mutex.run(this.store.paths.snapshot, () => this.#take(lockWait), lockWait);
    } catch (error) {
      this.leave();
      throw error;
    }
  }

  leave(): void {
    this.#leases--;
    this.settleSoon();
  }

  settleSoon(): void {
    if (this.#unlock) this.#timer ??= setTimeout(() => void this.settle(), SAVE_DELAY_MS);
  }

  /** Saves the store and, if nothing else is due, lets other processes have it. */
  async settle(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (!this.#unlock) return;
    const path = this.store.paths.snapshot;
    await this.#mutex
      .run(path, async () => {
        if (this.#unlock) await this.store.save(() => this.#timer !== undefined).finally(() => this.#releaseIfIdle());
      })
      .catch(cannot(`update ${path}`))
      .catch((error: unknown) => this.log.warn(`${messageOf(error)} The journal keeps the changes meanwhile.`));
  }

  async #take(lockWait: LockWait): Promise<void> {
    if (this.#unlock) return;
    await ensureFolder(this.store.paths.folder);
    // A live owner never loses the store, however long it has had it.
    const unlock = await lockFile(this.store.paths.lock, Infinity, lockWait);
    await this.store.own().catch((error: unknown) => {
      unlock();
      throw error;
    });
    this.#unlock = unlock;
  }

  async #releaseIfIdle(): Promise<void> {
    if (this.#leases > 0 || this.#timer) return;
    const unlock = this.#unlock;
    this.#unlock = undefined;
    await this.store.disown().finally(unlock);
  }
}
