import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import {
  agentIdOf,
  type Entry,
  type EntryDraft,
  type Host,
  type Session,
  type SessionChange,
  type Snapshot,
  type Storage,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { keptBranch } from '@threadkeep/transcript';
import { Lanes } from '@threadkeep/util';

/** One sync ends many sessions' commits. They go on one at a time, so that a crowd does not hold the event loop. */
const turnstile = new Lanes();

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

/** Lends a session to `work` under the storage's lease. The caller holds the session's lane. */
export async function withSession<Result>(
  { storage, host, key, signal }: { storage: Storage; host: Host; key: string; signal?: AbortSignal },
  work: (session: Session) => Result | Promise<Result>,
): Promise<Result> {
  const lease = await storage.acquire(key, signal);
  // Commits run one at a time, so that each links to the leaf that the last one left.
  const commits = new Lanes();
  let released = false;
  try {
    let state = await readSession(storage, key);
    const commit = async ({ rotate, append = [], patch }: SessionChange): Promise<Entry[]> => {
      const leafId = rotate ? null : (state.branch.at(-1)?.id ?? null);
      const entries = link(append, leafId, host.clock.now());
      const row = await storage.commit(lease, {
        rotate: rotate && { ...rotate, sessionId: randomUUID() },
        append: entries,
        patch,
      });
      const extendsLeaf = !rotate && append.every((draft) => draft.parentId === undefined);
      state = extendsLeaf
        ? { ...state, row, branch: keptBranch([...state.branch, ...entries]) }
        : await readSession(storage, key);
      Object.assign(session, state);
      host.emit({ type: 'committed', sessionKey: key, row, entries });
      await turnstile.run('', setImmediate);
      return entries;
    };
    const remove: Session['remove'] = async (options) => {
      await storage.remove(lease, options);
      state = {
        key,
        agentId: state.agentId,
        row: undefined,
        header: undefined,
        transcriptId: undefined,
        branch: [],
        bytes: 0,
      };
      Object.assign(session, state);
      host.emit({ type: 'removed', sessionKey: key });
    };
    const whileHeld = async <Value>(write: () => Promise<Value>): Promise<Value> => {
      if (released)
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
    released = true;
    await commits.run(key, () => lease.release());
  }
}
