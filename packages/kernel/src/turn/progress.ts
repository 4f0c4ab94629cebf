import { wholeRequest } from '@threadkeep/conventions';
import type {
  Branch,
  Entry,
  EntryDraft,
  EntryOf,
  InboundMessage,
  Message,
  Progress,
  Session,
  SessionChange,
  Storage,
  UserMessage,
} from '@threadkeep/sdk';
import { entryMessage, textOf } from '@threadkeep/transcript';

/** A row's `lastTurn`: the progress of the latest message that has an id. */
interface LastTurn {
  id: string;
  round: number;
  /** When the turn first wrote. No transcript that ended earlier has entries of it. */
  at: number;
  progress: Progress;
}

const isRequest = (entry: Entry): entry is EntryOf<'message'> =>
  entry.type === 'message' && entry.message.role === 'user';

/** Release 0.1 marked only the user's entry. Its turn is that entry and what follows it, up to the next request. */
function unmarkedEntries(branch: Branch, { id, text }: InboundMessage): Entry[] {
  const start = branch.findLastIndex(
    (entry) =>
      isRequest(entry) &&
      entry.turnId === undefined &&
      (entry.message as UserMessage).idempotencyKey === id &&
      textOf(entry.message) === text,
  );
  if (start < 0) return [];
  const end = branch.findIndex((entry, index) => index > start && (isRequest(entry) || entry.turnId !== undefined));
  return branch.slice(start, end < 0 ? undefined : end);
}

/**
 * Records what a turn has done, in the commits that do it, and reads that back for a later attempt.
 * Each entry carries the turn's id. Named steps go into the row, together with the commit's patch and rotation.
 */
export class TurnRecord {
  progress: Progress;
  readonly #startedAt: number;
  readonly #isResumed: boolean;

  /** @param turn.detached The progress of a turn that later ones have overtaken. The row is theirs by now. */
  constructor(
    private readonly session: Session,
    private readonly turn: {
      id: string;
      round: number;
      now: number;
      isDurable: boolean;
      wasOvertaken?: boolean;
      detached?: Progress;
    },
  ) {
    const last = session.row?.lastTurn as LastTurn | undefined;
    const own = last?.id === turn.id ? last : undefined;
    this.#isResumed = own !== undefined || turn.wasOvertaken === true;
    // The row has forgotten when an overtaken turn began.
    this.#startedAt = turn.wasOvertaken ? 0 : (own?.at ?? turn.now);
    this.progress = turn.detached ?? (own?.round === turn.round ? own.progress : {});

    const { commit } = session;
    session.commit = async (change) => {
      const entries = await commit(this.#marked(change));
      this.progress = { ...this.progress, ...change.progress };
      return entries;
    };
  }

  /** The entries that earlier attempts wrote, oldest first. There are none until the message is stored. */
  async earlierEntries(storage: Storage, message: InboundMessage): Promise<Entry[]> {
    const { session, turn } = this;
    if (!turn.isDurable) return [];
    const isOwn = (entry: Entry): boolean => entry.turnId === turn.id;
    const own = session.branch.filter(isOwn);
    if (own.some(isRequest)) return own;
    const unmarked = unmarkedEntries(session.branch, message);
    if (unmarked.length > 0) return [...unmarked, ...own];
    if (!this.#isResumed && own.length === 0) return [];

    // A compaction or a reset may have taken them out of the context. A successor transcript repeats some.
    const found = new Map<string, Entry>();
    for (const { transcriptId, endedAt = Infinity } of (await storage.transcripts(session.key)).toReversed()) {
      if (endedAt < this.#startedAt) continue;
      for await (const entry of storage.scan({ key: session.key, transcriptId }))
        if (isOwn(entry)) found.set(entry.id, entry);
    }
    const entries = [...found.values()];
    return entries.some(isRequest) ? entries : [];
  }

  /** All that the turn was asked, also after a reset. Undefined if release 0.1 stored it, which named no turns. */
  async request(storage: Storage): Promise<Message[] | undefined> {
    const { key } = this.session;
    for (const { transcriptId } of (await storage.transcripts(key)).toReversed()) {
      const entries = await wholeRequest(storage.scan({ key, transcriptId }), this.turn.id);
      if (entries.length > 0) return entries.flatMap((entry) => entryMessage(entry) ?? []);
    }
    return undefined;
  }

  #marked({ rotate, append, patch, progress }: SessionChange): SessionChange {
    const { id, round, detached, isDurable } = this.turn;
    const lastTurn: LastTurn = { id, round, at: this.#startedAt, progress: { ...this.progress, ...progress } };
    // A turn without an id is never resumed. Only what it asked has to be found again, if it is given up.
    const isMarked = (draft: EntryDraft): boolean =>
      isDurable || draft.type === 'custom_message' || (draft.type === 'message' && draft.message.role === 'user');
    return {
      rotate,
      // A draft that has an id is a copy of an older entry, as in a fork.
      append: append?.map((draft) => (draft.id === undefined && isMarked(draft) ? { ...draft, turnId: id } : draft)),
      patch: progress && isDurable && !detached ? { ...patch, lastTurn } : patch,
    };
  }
}
