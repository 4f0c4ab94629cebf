import { randomUUID } from 'node:crypto';
import { asStored } from '@threadkeep/conventions';
import {
  agentIdOf,
  type Entry,
  type EntryDraft,
  type Host,
  isThreadkeepError,
  messageOf,
  type RowField,
  type Session,
  type SessionChange,
  type Snapshot,
  type Storage,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { keptBranch } from '@threadkeep/transcript';
import { Lanes, Throttle } from '@threadkeep/util';
import { checkPatch } from '../host/row-fields.js';

/** One disk sync ends many sessions' commits. */
const afterCommit = new Throttle(4);

export async function readSession(storage: Storage, key: string): Promise<Snapshot> {
  return { key, agentId: agentIdOf(key), row: await storage.get(key), ...(await storage.readContext({ key })) };
}

/** Ids are UUIDs because short ones could collide with the part of the transcript that was never read. */
function link(drafts: readonly EntryDraft[], leafId: string | null, now: number): Entry[] {
  let previous = leafId;
  return drafts.map(
    ({ type, id = randomUUID(), parentId = previous, timestamp = new Date(now).toISOString(), ...body }) => {
      previous = id;
      return { type, id, parentId, timestamp, ...body } as Entry;
    },
  );
}

/** Whatever a storage throws besides our own errors is taken for an outage. */
function asStorageError(cause: unknown): never {
  if (isThreadkeepError(cause)) throw cause;
  throw new ThreadkeepError('STORAGE_FAILED', `The storage failed: ${messageOf(cause)}`, { cause });
}

export interface Holding {
  storage: Storage;
  host: Host;
  rowFields: ReadonlyMap<string, RowField>;
  key: string;
  /** Ends the wait for the lease. */
  signal?: AbortSignal;
  /** Runs each write, and may repeat it until `released` aborts. */
  persist?(this: void, write: () => Promise<void>, released: AbortSignal): Promise<void>;
}

/** Lends a session to `work` under the storage's lease. The caller holds the session's lane. */
async function withSession<Result>(
  { storage, host, rowFields, key, signal, persist = (write) => write() }: Holding,
  work: (session: Session) => Result | Promise<Result>,
): Promise<Result> {
  const lease = await storage.acquire(key, signal).catch((error: unknown) => {
    signal?.throwIfAborted();
    return asStorageError(error);
  });
  // Commits run one at a time, so that each links to the leaf that the last one left.
  const commits = new Lanes();
  const release = new AbortController();
  try {
    let state = await readSession(storage, key).catch(asStorageError);
    /** A write that failed may have reached the transcript, so the leaf must be read again. */
    let isInDoubt = false;

    const show = (next: Snapshot): void => {
      state = next;
      isInDoubt = false;
      Object.assign(session, next);
    };

    const commit = async ({ rotate, isReplayable, ...given }: SessionChange): Promise<Entry[]> => {
      const { append = [], patch } = await asStored(host, key, given);
      checkPatch(rowFields, patch);
      if (isInDoubt) show(await readSession(storage, key).catch(asStorageError));
      const leafId = rotate ? null : (state.branch.at(-1)?.id ?? null);
      const entries = link(append, leafId, host.clock.now());
      // Every try writes the same ids, by which the storage knows a repeat.
      const change = { rotate: rotate && { ...rotate, sessionId: randomUUID() }, append: entries, patch, isReplayable };
      const extendsLeaf = !rotate && append.every((draft) => draft.parentId === undefined);
      const write = async (): Promise<void> => {
        const row = await storage.commit(lease, change);
        if (extendsLeaf) show({ ...state, row, branch: keptBranch([...state.branch, ...entries]) });
        else show(await readSession(storage, key));
        host.emit({ type: 'committed', sessionKey: key, row, entries });
      };
      isInDoubt = true;
      await persist(() => write().catch(asStorageError), release.signal);
      await afterCommit.pass();
      return entries;
    };

    const remove: Session['remove'] = async (options) => {
      await (options?.erase ? storage.erase(lease) : storage.remove(lease, options));
      const { agentId, row } = state;
      show({ key, agentId, row: undefined, header: undefined, transcriptId: undefined, branch: [], bytes: 0 });
      host.emit({ type: 'removed', sessionKey: key, row: options?.erase ? undefined : row });
    };

    const whileHeld = async <Value>(write: () => Promise<Value>): Promise<Value> => {
      if (release.signal.aborted)
        throw new ThreadkeepError('SESSION_RELEASED', `Session ${key} is no longer held. Use api.hold to change it.`);
      return commits.run(key, write);
    };

    const session: Session = {
      ...state,
      snapshot: () => state,
      commit: (change) => whileHeld(() => commit(change)),
      remove: (options) => whileHeld(() => remove(options)),
    };
    return await work(session);
  } finally {
    // A reason is given because making the default one costs a stack trace.
    release.abort('released');
    // What was committed stands, so a lease that is left to run out does not fail the work.
    await commits
      .run(key, () => lease.release())
      .catch((error: unknown) => host.log.warn(`Session ${key} was not released. ${messageOf(error)}`));
  }
}

/** A session that is not held. It reads as it was just now, and a change to it waits for its lane. */
export async function unheldSession(host: Host, key: string): Promise<Session> {
  const snapshot = await host.read(key).catch(asStorageError);
  return {
    ...snapshot,
    snapshot: () => snapshot,
    commit: (change) => host.hold(key, (held) => held.commit(change)),
    remove: (options) => host.hold(key, (held) => held.remove(options)),
  };
}

type Work<Result> = (session: Session) => Result | Promise<Result>;

/** Gives each session to one holder at a time, in the order of asking. */
export class Holds {
  readonly #lanes = new Lanes();
  /** The sessions that are held now, each with the work that shares it. */
  readonly #held = new Map<string, { session: Session; guests: Promise<unknown>[] }>();
  /** Work that will share a session with its next holder. */
  readonly #waitingGuests = new Map<string, Work<void>[]>();

  has(key: string): boolean {
    return this.#lanes.has(key);
  }

  hold<Result>(holding: Holding, work: Work<Result>): Promise<Result> {
    const { key } = holding;
    return this.#lanes.run(key, () =>
      withSession(holding, async (session) => {
        const guests = (this.#waitingGuests.get(key) ?? []).map(async (guest) => guest(session));
        this.#waitingGuests.delete(key);
        this.#held.set(key, { session, guests });
        try {
          return await work(session);
        } finally {
          this.#held.delete(key);
          await Promise.allSettled(guests);
        }
      }),
    );
  }

  /** Runs `work` as soon as anyone here holds the session, for a tap that the holder may be waiting for. */
  share<Result>(holding: Holding, work: Work<Result>): Promise<Result> {
    const { key } = holding;
    const held = this.#held.get(key);
    if (held) {
      const result = Promise.resolve(held.session).then(work);
      held.guests.push(result);
      return result;
    }
    return new Promise((resolve, reject) => {
      let hasFailed = false;
      const guest: Work<void> = async (session) => {
        if (!hasFailed) await Promise.resolve(session).then(work).then(resolve, reject);
      };
      this.#waitingGuests.set(key, [...(this.#waitingGuests.get(key) ?? []), guest]);
      // In case that nobody else is in line.
      this.hold(holding, () => {}).catch((error: unknown) => {
        hasFailed = true;
        reject(error);
      });
    });
  }
}
