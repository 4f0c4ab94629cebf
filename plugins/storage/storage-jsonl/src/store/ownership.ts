import { existsSync } from 'node:fs';
import { isThreadkeepError, type Logger, messageOf } from '@threadkeep/sdk';
import { type LockWait, Mutex } from '@threadkeep/storage-kit';
import { cannot, ensureFolder } from '../disk/durable.js';
import { lockFile } from '../disk/file-lock.js';
import { eraseFromCopies } from './copies.js';
import type { Store } from './store.js';

/** Long enough for an idle owner to let go, and for a dead one's lock to be reclaimed. */
const FINAL_SAVE_WAIT_MS = 2000;

/** Makes this process a store's only writer while it has leases, and decides when the store's file is saved. */
export class Ownership {
  readonly #mutex = new Mutex();
  #leases = 0;
  #hasOwned = false;
  #unlock: (() => void) | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    readonly store: Store,
    private readonly saveDelayMs: number,
    private readonly log: Logger,
  ) {
    // A process that only reads leaves the file as it is.
    store.onRestored = () => this.#hasOwned && this.#schedule();
  }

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

  /** Saves the store in a moment if that is due, and then lets other processes have it if it is idle. */
  settleSoon(): void {
    if (this.#unlock) this.#schedule();
  }

  /** The same at once, however little has changed. */
  async settle(): Promise<void> {
    // An editor may have saved an older copy since the last look. A damaged file is reported when it is used.
    if (this.#hasOwned) await this.store.get('').catch(() => {});
    return this.#settle({ force: true });
  }

  /** Removes a row from the store and from every copy of it. The caller has a lease. */
  async erase(key: string): Promise<void> {
    const { store } = this;
    await this.#mutex.run(store.paths.snapshot, async () => {
      await store.erase(key);
      await store.recoveryCopy.update();
      await eraseFromCopies(store.paths, key);
    });
  }

  #schedule(): void {
    this.#timer ??= setTimeout(() => void this.#settle({ force: false }), this.saveDelayMs);
  }

  get #isIdle(): boolean {
    return this.#leases === 0 && !this.#timer;
  }

  async #settle({ force }: { force: boolean }): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const { store } = this;
    const save = async (): Promise<void> => {
      if (this.#hasOwned && (store.hasRestored || (force && existsSync(store.paths.journal))))
        await this.#take({ until: performance.now() + FINAL_SAVE_WAIT_MS });
      if (!this.#unlock) return;
      try {
        if (force || store.isSaveDue) await store.save();
        if (force || this.#isIdle || store.recoveryCopy.isOld) await store.recoveryCopy.update();
      } finally {
        await this.#releaseIfIdle();
      }
    };
    await this.#mutex
      .run(store.paths.snapshot, save)
      .catch(cannot(`update ${store.paths.snapshot}`))
      .catch((error: unknown) => {
        // The process that has the store now saves our edits with its own.
        if (isThreadkeepError(error, 'SESSION_BUSY')) return;
        this.log.warn(`${messageOf(error)} The journal keeps the changes meanwhile.`);
      });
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
    this.#hasOwned = true;
  }

  async #releaseIfIdle(): Promise<void> {
    if (!this.#isIdle) return;
    const unlock = this.#unlock;
    this.#unlock = undefined;
    try {
      await this.store.disown();
    } finally {
      unlock?.();
    }
  }
}
