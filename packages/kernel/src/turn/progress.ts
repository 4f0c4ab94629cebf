import { wholeRequest } from '@threadkeep/conventions';
import type { Entry, EntryDraft, Message, Progress, Session, SessionChange, Storage } from '@threadkeep/sdk';
import { entryMessage, isUserEntry } from '@threadkeep/transcript';
import type { TurnAttempt } from './attempts.js';

/** A row's `lastTurn`: the progress of the latest message that has an id. */
interface LastTurn {
  id: string;
  round: number;
  /** When the turn first wrote. No transcript that ended earlier has entries of it. */
  at: number;
  progress: Progress;
}

/** Makes the fields of a copy of a session follow every commit. Getters made for each turn would keep it in memory longer. */
const LIVE_FIELDS = Object.fromEntries(
  (['row', 'transcriptId', 'header', 'branch', 'bytes'] as const).map((field) => {
    function get(this: Session): unknown {
      return this.snapshot()[field];
    }
    return [field, { enumerable: true, get }];
  }),
);

/**
 * Records what a turn has done, in the commits that do it, and reads that back for a later attempt.
 * Each entry carries the turn's id. Named steps go into the row, together with the commit's patch and rotation.
 */
export class TurnRecord {
  readonly progress: Progress;
  /** The session as the turn's taps and engine get it. What they commit is recorded as the turn's. */
  readonly session: Session;
  readonly #startedAt: number;
  readonly #isResumed: boolean;

  /** @param isResumable Whether a later attempt can come, and so needs the record. */
  constructor(
    held: Session,
    private readonly attempt: TurnAttempt,
    private readonly isResumable: boolean,
    now: number,
  ) {
    const { turnId, round, wasOvertaken, detached } = attempt;
    const last = held.row?.lastTurn as LastTurn | undefined;
    const own = last?.id === turnId ? last : undefined;
    this.#isResumed = own !== undefined || wasOvertaken;
    // The row has forgotten when an overtaken turn began.
    this.#startedAt = wasOvertaken ? 0 : (own?.at ?? now);
    this.progress = { ...(detached ?? (own?.round === round ? own.progress : {})) };
    const commit: Session['commit'] = async (change) => {
      const entries = await held.commit(this.#marked(change));
      Object.assign(this.progress, change.progress);
      return entries;
    };
    this.session = Object.defineProperties({ ...held, commit }, LIVE_FIELDS);
  }

  /** The entries that earlier attempts wrote, oldest first. There are none until the message is stored. */
  async earlierEntries(storage: Storage): Promise<Entry[]> {
    const { session } = this;
    if (!this.isResumable) return [];
    const isOwn = (entry: Entry): boolean => entry.turnId === this.attempt.turnId;
    const own = session.branch.filter(isOwn);
    if (own.some(isUserEntry)) return own;
    if (!this.#isResumed && own.length === 0) return [];

    // A compaction or a reset may have taken them out of the context. A successor transcript repeats some.
    const found = new Map<string, Entry>();
    for (const { transcriptId, endedAt = Infinity } of (await storage.transcripts(session.key)).toReversed()) {
      if (endedAt < this.#startedAt) continue;
      for await (const entry of storage.scan({ key: session.key, transcriptId }))
        if (isOwn(entry)) found.set(entry.id, entry);
    }
    const entries = [...found.values()];
    return entries.some(isUserEntry) ? entries : [];
  }

  /** All that the turn was asked, also after a reset. */
  async request(storage: Storage): Promise<Message[]> {
    const { key } = this.session;
    for (const { transcriptId } of (await storage.transcripts(key)).toReversed()) {
      const entries = await wholeRequest(storage.scan({ key, transcriptId }), this.attempt.turnId);
      if (entries.length > 0) return entries.flatMap((entry) => entryMessage(entry) ?? []);
    }
    return [];
  }

  #marked({ rotate, append, patch, progress }: SessionChange): SessionChange {
    const { turnId: id, round, detached } = this.attempt;
    const { isResumable } = this;
    const lastTurn: LastTurn = { id, round, at: this.#startedAt, progress: { ...this.progress, ...progress } };
    // A turn without an id is never resumed. Only what it asked has to be found again, if it is given up.
    const isMarked = (draft: EntryDraft): boolean =>
      isResumable || draft.type === 'custom_message' || (draft.type === 'message' && draft.message.role === 'user');
    return {
      rotate,
      // A draft that has an id is a copy of an older entry, as in a fork.
      append: append?.map((draft) => (draft.id === undefined && isMarked(draft) ? { ...draft, turnId: id } : draft)),
      // Later turns have overtaken a detached one, and the row is theirs by now.
      patch: progress && isResumable && !detached ? { ...patch, lastTurn } : patch,
    };
  }
}
