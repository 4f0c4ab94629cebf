import {
  agentIdOf,
  applyPatch,
  type Change,
  type Clock,
  type Entry,
  type Lease,
  type Rotation,
  type SessionRow,
} from '@threadkeep/sdk';
import { leaseLost, notStarted, serializeEntry } from '@threadkeep/storage-kit';
import { Lanes, sumOf } from '@threadkeep/util';
import { type Database, digest } from './database.js';
import type { Leases } from './leases.js';
import { type Current, readCurrent } from './rows.js';
import type { Head, Transcripts } from './transcripts.js';
import { idSuffix, OWNED, ownedBy } from './upkeep.js';

/**
 * Gives a row only while the lease is still ours, and every other part of a write joins it, so they do nothing otherwise.
 * A write that timed out may still reach the database after a newer one. So the writes of a lease are numbered, the
 * lease keeps the highest number (`step`), and a write with a lower one is refused.
 */
const HELD = `held AS (
    UPDATE $schema.leases SET step = $step WHERE id = $session AND fence = $fence AND step <= $step RETURNING id)`;

/** Changes nothing but the step, so that no earlier write can arrive after it. */
const FENCE_OFF = `WITH ${HELD} SELECT FROM held`;

const COMMIT = `WITH ${HELD},
  ended AS (
    UPDATE $schema.transcripts
    SET ended_at = $at, archived = $archive, modified_at = CASE WHEN $archive THEN $at ELSE modified_at END
    FROM held WHERE transcripts.id = $endedTranscript),
  head AS (
    INSERT INTO $schema.transcripts (id, session, agent, session_id, header, length, bytes, leaf, started_at, modified_at)
    SELECT $transcript, $session, $agent, $sessionId, $header, $length, $bytes, $leaf, $startedAt, $at FROM held
    ON CONFLICT (id) DO UPDATE SET
      session = $session, length = $length, bytes = $bytes, leaf = $leaf,
      started_at = $startedAt, modified_at = $at, ended_at = NULL),
  added AS (
    INSERT INTO $schema.entries (transcript, position, body)
    SELECT $transcript, $firstPosition::int + place - 1, body
    FROM held, unnest($bodies::text[]) WITH ORDINALITY AS given (body, place)
    ON CONFLICT DO NOTHING),
  saved AS (
    INSERT INTO $schema.sessions (id, key, agent, updated_at, transcript, fields)
    SELECT $session, $key, $agent, $at, $transcript, $fields FROM held
    ON CONFLICT (id) DO UPDATE SET updated_at = $at, transcript = $transcript, fields = $fields)
  SELECT FROM held`;

const REMOVE = `WITH ${HELD},
  gone AS (DELETE FROM $schema.sessions USING held WHERE sessions.id = $session),
  orphaned AS (
    UPDATE $schema.transcripts
    SET session = NULL, archived = archived OR $archive,
      modified_at = CASE WHEN $archive AND NOT archived THEN $at ELSE modified_at END
    FROM held WHERE session = $session)
  SELECT FROM held`;

const ERASE = `WITH ${HELD},
  gone AS (DELETE FROM $schema.sessions USING held WHERE sessions.id = $session),
  erased AS (DELETE FROM $schema.transcripts USING held WHERE ${OWNED})
  SELECT FROM held`;

/** A session that this process holds. */
interface Holding {
  key: string;
  fence: number;
  /** The number of the last write that was sent. */
  step: number;
  /** As of the last write that is known to have happened. */
  current: Current;
  /** Whether a later write failed. It may have happened all the same, or happen yet. */
  isInDoubt: boolean;
}

const lineBytes = (json: string): number => Buffer.byteLength(json) + 1;

/** A commit that is repeated finds its entries there up to the leaf. */
function entriesAfterLeaf({ leaf }: Head, entries: readonly Entry[]): readonly Entry[] {
  return entries.slice(entries.findIndex(({ id }) => JSON.stringify(id) === leaf) + 1);
}

function extend(head: Head, entries: readonly Entry[], bodies: readonly string[]): Head {
  const last = entries.at(-1);
  return {
    ...head,
    length: head.length + entries.length,
    bytes: head.bytes + sumOf(bodies, lineBytes),
    leaf: last ? JSON.stringify(last.id) : head.leaf,
  };
}

/** Writes the sessions that this process holds, each change as one fenced statement. */
export class Writers {
  readonly #holdings = new Map<string, Holding>();
  readonly #writes = new Lanes();

  constructor(
    private readonly database: Database,
    private readonly leases: Leases,
    private readonly transcripts: Transcripts,
    private readonly clock: Clock,
  ) {}

  held(key: string): Current | undefined {
    return this.#holdings.get(key)?.current;
  }

  async acquire(key: string, signal?: AbortSignal): Promise<Lease> {
    const lease = await this.leases.acquire(key, signal);
    const { fence } = lease;
    const current = await readCurrent(this.database, key).catch(async (error: unknown) => {
      await lease.release();
      throw error;
    });
    this.#holdings.set(key, { key, fence, step: 0, current, isInDoubt: false });
    const release = (): Promise<void> => {
      if (this.#holdings.get(key)?.fence === fence) this.#holdings.delete(key);
      return lease.release();
    };
    return { key, fence, release: () => this.#writes.run(key, release) };
  }

  commit(lease: Lease, change: Change): Promise<SessionRow> {
    const { rotate, append = [], patch = {}, at = this.clock.now() } = change;
    const { key } = lease;
    return this.#write(lease, async (holding) => {
      const { row: before, head: old } = holding.current;
      // A commit that is repeated finds its rotation done.
      const rotation = rotate?.sessionId === before?.sessionId ? undefined : rotate;
      const base = rotation ? await this.#newHead(holding, rotation, at) : old;
      const sessionId = rotation?.sessionId ?? before?.sessionId;
      if (!base || !sessionId) throw notStarted(key);

      const added = entriesAfterLeaf(base, append);
      const bodies = added.map(serializeEntry);
      const head = extend(base, added, bodies);
      const kept = { ...before };
      // A row that came from files names the file of the transcript that ends here.
      if (rotation) delete kept.sessionFile;
      const fields = JSON.stringify({ ...applyPatch(kept, patch), sessionId, updatedAt: at });
      const row = JSON.parse(fields) as SessionRow;

      await this.#send(holding, COMMIT, {
        key,
        agent: agentIdOf(key),
        sessionId,
        fields,
        at,
        endedTranscript: rotation ? old?.id : null,
        archive: rotation?.previous === 'archive',
        transcript: head.id,
        header: head.header,
        length: head.length,
        bytes: head.bytes,
        leaf: head.leaf,
        startedAt: Number(row.sessionStartedAt) || null,
        firstPosition: base.length,
        bodies,
      });
      if (bodies.length > 0 && change.at === undefined) this.transcripts.remember(head.id, bodies);
      holding.current = { row, head };
      return row;
    });
  }

  remove(lease: Lease, archive: boolean): Promise<void> {
    return this.#write(lease, async (holding) => {
      await this.#send(holding, REMOVE, { at: this.clock.now(), archive });
      holding.current = {};
    });
  }

  erase(lease: Lease): Promise<void> {
    return this.#write(lease, async (holding) => {
      await this.#send(holding, ERASE, ownedBy(lease.key));
      holding.current = {};
      this.transcripts.forget(idSuffix(lease.key));
    });
  }

  /** After a failed write, first makes sure that it can no longer happen, and then reads whether it did. */
  #write<Result>({ key, fence }: Lease, write: (holding: Holding) => Promise<Result>): Promise<Result> {
    return this.#writes.run(key, async () => {
      const holding = this.#holdings.get(key);
      if (holding?.fence !== fence) throw leaseLost(key);
      if (holding.isInDoubt) {
        await this.#send(holding, FENCE_OFF, {});
        holding.current = await readCurrent(this.database, key);
        holding.isInDoubt = false;
      }
      return write(holding);
    });
  }

  async #send(holding: Holding, statement: string, values: Record<string, unknown>): Promise<void> {
    const { key, fence } = holding;
    holding.step++;
    const held = await this.database
      .query(statement, { ...values, session: digest(key), fence, step: holding.step })
      .catch((error: unknown) => {
        holding.isInDoubt = true;
        throw error;
      });
    if (held.length > 0) return;
    this.#holdings.delete(key);
    throw leaseLost(key);
  }

  async #newHead({ key, current }: Holding, rotation: Rotation, at: number): Promise<Head> {
    const { sessionId, previous, forkOf, imported } = rotation;
    const forked =
      forkOf &&
      (forkOf.transcriptId?.replace(/:\w+$/, '') ?? (await readCurrent(this.database, forkOf.key)).row?.sessionId);
    const parentSession = forked ?? (previous === 'parent' ? current.row?.sessionId : undefined);
    const header = JSON.stringify(
      imported?.header ?? {
        type: 'session',
        version: 3,
        id: sessionId,
        timestamp: new Date(at).toISOString(),
        cwd: '/',
        parentSession,
        sessionKey: key,
      },
    );
    return { id: sessionId + idSuffix(key), header, length: 0, bytes: lineBytes(header), leaf: null };
  }
}
