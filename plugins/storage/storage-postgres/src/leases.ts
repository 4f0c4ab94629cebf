import { randomUUID } from 'node:crypto';
import { isThreadkeepError, type Lease, type Logger, messageOf, ThreadkeepError } from '@threadkeep/sdk';
import { type Backoff, backoffMs, Lanes, pause, withDeadline } from '@threadkeep/util';
import { type Database, digest } from './database.js';

const POLL: Backoff = { firstMs: 3, longestMs: 120 };

// Within this process `#lanes` keeps holders apart, so a lease of our own can only be left from a lost answer.
const TAKE = `INSERT INTO $schema.leases (id, owner, fence, until) VALUES ($1, $2, nextval('$schema.fences'), now() + $3 * interval '1 second')
  ON CONFLICT (id) DO UPDATE SET owner = $2, fence = nextval('$schema.fences'), step = 0, until = excluded.until WHERE leases.until < now() OR leases.owner = $2
  RETURNING fence`;
const RENEW = `UPDATE $schema.leases SET until = now() + $3 * interval '1 second' WHERE id IN (SELECT id FROM $schema.leases WHERE id = ANY ($1) AND owner = $2 FOR UPDATE SKIP LOCKED)`;

/** Until then, a holder that was only paused can go on, if nobody else has taken its lease. */
export const IS_ABANDONED = `until < now() - interval '1 day'`;

/** This process's leases, on the database's time. One whose id is the owner's own says that the process lives. */
export class Leases {
  readonly owner: string = randomUUID();
  readonly #held = new Set<string>();
  readonly #lanes = new Lanes();
  readonly #timer: NodeJS.Timeout;
  #announced?: Promise<unknown>;
  #renewal?: Promise<unknown>;

  constructor(
    private readonly database: Database,
    private readonly seconds: number,
    private readonly timeoutMs: number,
    private readonly log: Logger,
  ) {
    this.#timer = setInterval(
      () => (this.#renewal ??= this.#renew().finally(() => (this.#renewal = undefined))),
      (seconds * 1000) / 4,
    ).unref();
  }

  /** After an outage of the database every lease has run out. The other gateways get one term to renew theirs. */
  get mayTakeOver(): boolean {
    return performance.now() > this.database.lastFailureAt + this.seconds * 1000;
  }

  get holdsAny(): boolean {
    return this.#held.size > 0;
  }

  async otherGateways(): Promise<number> {
    const living = 'SELECT FROM $schema.leases WHERE id = owner::text AND owner <> $1 AND until > now()';
    return (await this.database.query(living, [this.owner])).length;
  }

  /** Call it before owning any message. */
  async announce(): Promise<void> {
    try {
      await (this.#announced ??= this.database.query(TAKE, [this.owner, this.owner, this.seconds]));
    } catch (error) {
      this.#announced = undefined;
      throw error;
    }
  }

  acquire(key: string, signal?: AbortSignal): Promise<Lease> {
    const granted = withDeadline(
      { ms: this.timeoutMs, what: key, signal },
      (deadline) =>
        new Promise<Lease>(
          (grant, refuse) => void this.#lanes.run(key, () => this.#hold(key, deadline, grant)).catch(refuse),
        ),
    );
    return granted.catch((error: unknown) => {
      if (!isThreadkeepError(error, 'TIMEOUT')) throw error;
      throw new ThreadkeepError(
        'SESSION_BUSY',
        `session busy: another writer holds ${key}, or the database does not answer. Try again later.`,
      );
    });
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await this.#renewal;
    await this.database
      .query('DELETE FROM $schema.leases WHERE owner = $1', [this.owner], { once: true })
      .catch(() => {});
  }

  /** Ends when the lease has been released. */
  async #hold(key: string, deadline: AbortSignal, grant: (lease: Lease) => void): Promise<void> {
    const id = digest(key);
    let taken: { fence: string } | undefined;
    for (let tries = 1; ; tries++) {
      deadline.throwIfAborted();
      [taken] = await this.database.query<{ fence: string }>(TAKE, [id, this.owner, this.seconds]);
      if (taken) break;
      await pause(backoffMs(POLL, tries));
    }
    const fence = Number(taken.fence);
    this.#held.add(id);
    return new Promise((end) => {
      let released: Promise<void> | undefined;
      const release = (): Promise<void> =>
        (released ??= (async () => {
          this.#held.delete(id);
          // If this fails, the lease runs out by itself.
          await this.database
            .query('DELETE FROM $schema.leases WHERE id = $1 AND fence = $2', [id, fence], { once: true })
            .catch(() => {});
          end();
        })());
      if (deadline.aborted) void release();
      else grant({ key, fence, release });
    });
  }

  async #renew(): Promise<void> {
    const sending = { once: true, urgent: true };
    try {
      // Others clear away what has run out, so a process that was silent for long announces itself anew.
      if (this.#announced) await this.database.query(TAKE, [this.owner, this.owner, this.seconds], sending);
      if (this.#held.size > 0) await this.database.query(RENEW, [[...this.#held], this.owner, this.seconds], sending);
    } catch (error) {
      this.log.info(`Leases were not renewed. ${messageOf(error)}`);
    }
  }
}
