import { isThreadkeepError, ThreadkeepError } from '@threadkeep/sdk';
import { Lanes, withDeadline } from '@threadkeep/util';

/** How long a writer waits. Locks run on real time, since other processes do not share an injected clock. */
export interface LockWait {
  /** By `performance.now()`. */
  until: number;
  signal?: AbortSignal;
}

export function sessionBusy(reason: string): ThreadkeepError {
  return new ThreadkeepError(
    'SESSION_BUSY',
    `session busy: ${reason}. Try again when it has finished, or raise session.writeLock.acquireTimeoutMs.`,
  );
}

export const leaseLost = (key: string): ThreadkeepError =>
  new ThreadkeepError('LEASE_LOST', `The lease on ${key} has ended. Acquire the session again.`);

export const notStarted = (key: string): ThreadkeepError =>
  new ThreadkeepError('NO_SESSION', `There is no session ${key}. Start it with a commit that rotates.`);

/** One holder for each name within this process, in order of arrival. Unlike in `Lanes`, a waiter can give up. */
export class Mutex {
  readonly #lanes = new Lanes();

  /** Resolves to the function that unlocks. */
  async lock(name: string, lockWait?: LockWait): Promise<() => void> {
    const isTaken = this.#lanes.has(name);
    let unlock!: () => void;
    const unlocked = new Promise<void>((resolve) => (unlock = resolve));
    // One who gives up keeps a place in the lane, so those behind cannot overtake the holder.
    const turn = new Promise<void>((granted) => {
      void this.#lanes.run(name, () => {
        granted();
        return unlocked;
      });
    });
    try {
      if (!isTaken || !lockWait) await turn;
      else {
        const ms = Math.max(1, lockWait.until - performance.now());
        await withDeadline({ ms, what: name, signal: lockWait.signal }, () => turn);
      }
      return unlock;
    } catch (error) {
      unlock();
      throw isThreadkeepError(error, 'TIMEOUT') ? sessionBusy(`another writer holds ${name}`) : error;
    }
  }

  async run<Result>(name: string, work: () => Promise<Result>, lockWait?: LockWait): Promise<Result> {
    const unlock = await this.lock(name, lockWait);
    return work().finally(unlock);
  }
}
