import {
  agentIdOf,
  applyPatch,
  type Change,
  type Clock,
  type Lease,
  type Rotation,
  type SessionRow,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { serializeEntry } from '@threadkeep/transcript';
import { Lanes } from '@threadkeep/util';
import { type Database, digest } from './database.js';
import type { Leases } from './leases.js';
import { type Current, readCurrent } from './rows.js';
import type { Head, Transcripts } from './transcripts.js';

/** Everything else in a write depends on this. The step keeps a try that arrives late from undoing a later write. */
const HELD = 'held AS (UPDATE leases SET step = $3 WHERE id = $1 AND fence = $2 AND step <= $3 RETURNING id)';

const COMMIT = `WITH ${HELD},
  ended AS (UPDATE transcripts SET ended_at = $4, archived = $6, modified_at = CASE WHEN $6 THEN $4 ELSE modified_at END FROM held WHERE transcripts.id = $5),
  head AS (INSERT INTO transcripts (id, session, agent, session_id, header, length, bytes, leaf, started_at, modified_at)
    SELECT $7, $1, $8, $9, $10, $11, $12, $13, $14, $4 FROM held
    ON CONFLICT (id) DO UPDATE SET session = $1, length = $11, bytes = $12, leaf = $13, started_at = $14, modified_at = $4, ended_at = NULL),
  added AS (INSERT INTO entries SELECT $7, $11 - cardinality($15::text[]) + place - 1, body FROM held, unnest($15::text[]) WITH ORDINALITY AS given (body, place) ON CONFLICT DO NOTHING),
  saved AS (INSERT INTO sessions (id, key, agent, updated_at, transcript, fields) SELECT $1, $16, $8, $4, $7, $17 FROM held
    ON CONFLICT (id) DO UPDATE SET updated_at = $4, transcript = $7, fields = $17)
  SELECT FROM held`;

const REMOVE = `WITH ${HELD},
  gone AS (DELETE FROM sessions USING held WHERE sessions.id = $1),
  orphaned AS (UPDATE transcripts SET session = NULL, archived = archived OR $5, modified_at = CASE WHEN $5 AND NOT archived THEN $4 ELSE modified_at END FROM held WHERE session = $1)
  SELECT FROM held`;

interface Holding {
  fence: number;
  steps: number;
  current: Current;
}

const lineBytes = (json: string): number => Buffer.byteLength(json) + 1;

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
    const current = await readCurrent(this.database, key).catch((error: unknown) =>
      lease.release().then(() => Promise.reject(error)),
    );
    this.#holdings.set(key, { fence, steps: 0, current });
    const release = (): Promise<void> => {
      if (this.#holdings.get(key)?.fence === fence) this.#holdings.delete(key);
      return lease.release();
    };
    return { key, fence, release: () => this.#writes.run(key, release) };
  }

  commit(lease: Lease, { rotate, append = [], patch = {}, at = this.clock.now() }: Change): Promise<SessionRow> {
    const { key } = lease;
    return this.#writes.run(key, async () => {
      const holding = this.#holding(lease);
      const { row: before, head: old } = holding.current;
      // A commit that is repeated finds its rotation done, and its entries there up to the leaf.
      const rotation = rotate?.sessionId === before?.sessionId ? undefined : rotate;
      const [base, sessionId] = rotation
        ? [await this.#newHead(key, rotation, before, at), rotation.sessionId]
        : [old, before?.sessionId];
      if (!base || !sessionId)
        throw new ThreadkeepError('NO_SESSION', `There is no session ${key}. Start it with a commit that rotates.`);
      const added = append.slice(append.findIndex(({ id }) => JSON.stringify(id) === base.leaf) + 1);
      const bodies = added.map(serializeEntry);
      const head = {
        ...base,
        length: base.length + added.length,
        bytes: bodies.reduce((sum, body) => sum + lineBytes(body), base.bytes),
        leaf: added.length > 0 ? JSON.stringify(added.at(-1)?.id) : base.leaf,
      };
      const fields = JSON.stringify({
        ...applyPatch({ ...before, ...(rotation && before?.sessionFile && { sessionFile: undefined }) }, patch),
        sessionId,
        updatedAt: at,
      });
      const row = JSON.parse(fields) as SessionRow;

      const ended = [rotation && old?.id, rotation?.previous === 'archive'];
      const transcript = [
        head.id,
        agentIdOf(key),
        sessionId,
        head.header,
        head.length,
        head.bytes,
        head.leaf,
        Number(row.sessionStartedAt) || null,
      ];
      await this.#send(key, holding, COMMIT, [at, ...ended, ...transcript, bodies, key, fields]);
      if (bodies.length > 0) this.transcripts.remember(head.id, bodies);
      holding.current = { row, head };
      return row;
    });
  }

  remove(lease: Lease, archive: boolean): Promise<void> {
    return this.#writes.run(lease.key, async () => {
      const holding = this.#holding(lease);
      await this.#send(lease.key, holding, REMOVE, [this.clock.now(), archive]);
      holding.current = {};
    });
  }

  #holding({ key, fence }: Lease): Holding {
    const holding = this.#holdings.get(key);
    if (holding?.fence !== fence) throw lost(key);
    return holding;
  }

  async #send(key: string, holding: Holding, statement: string, values: unknown[]): Promise<void> {
    try {
      if ((await this.database.query(statement, [digest(key), holding.fence, ++holding.steps, ...values])).length === 0)
        throw lost(key);
    } catch (error) {
      // The write may yet have happened, so what this process knows of the session no longer counts.
      this.#holdings.delete(key);
      throw error;
    }
  }

  async #newHead(
    key: string,
    { sessionId, previous, forkOf, imported }: Rotation,
    before: SessionRow | undefined,
    at: number,
  ): Promise<Head> {
    const forked =
      forkOf &&
      (forkOf.transcriptId?.replace(/:\w+$/, '') ?? (await readCurrent(this.database, forkOf.key)).row?.sessionId);
    const parentSession = forked ?? (previous === 'parent' ? before?.sessionId : undefined);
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
    return { id: `${sessionId}:${digest(key).slice(0, 12)}`, header, length: 0, bytes: lineBytes(header), leaf: null };
  }
}

const lost = (key: string): ThreadkeepError =>
  new ThreadkeepError('LEASE_LOST', `The lease on ${key} has ended. Acquire the session again.`);
