// Where processes share a storage, a claim in the session's row says which of them writes the next summary.
//
// A serverless process is stopped when its response ends, and cannot know that beforehand. So after its first answer a
// process only marks the summary as due, and starts it a second later. If the next process finds the mark still there,
// it writes the summary before its own response ends.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type EndedCall,
  type Exchange,
  type Host,
  type RowField,
  type Session,
  type Snapshot,
  z,
} from '@threadkeep/sdk';
import { isMidTurn } from './measure.js';
import type { Settings } from './settings.js';

/** Longer than most summaries take. After a failure it is also the pause before another process tries. */
const CLAIM_MS = 60_000;
/** A process that still runs this long after an answer is not stopped with its responses. */
const SURVIVAL_MS = 1000;
/** A timer that is this late was frozen. */
const LATE_MS = 1500;

/** `until` is 0 for a summary that is only marked as due. */
const schema = z.object({ by: z.string(), until: z.number() });

export const CLAIM_FIELD: Record<string, RowField> = { summaryClaim: { schema, lifetime: 'conversation' } };

const claimOf = ({ row }: Snapshot): z.output<typeof schema> | undefined =>
  row?.summaryClaim ? schema.safeParse(row.summaryClaim).data : undefined;

/** For the commit that stores a summary. */
export const withoutClaim = (session: Snapshot): { summaryClaim?: null } =>
  claimOf(session) ? { summaryClaim: null } : {};

/** Starts a summary, and settles when that has ended. Its failure is handled elsewhere. */
type Start = () => Promise<unknown>;

export class SummaryClaims {
  readonly #self = randomUUID();
  /** What happened to this process after its latest answer. */
  #afterAnswer: 'hasNotAnswered' | 'unknown' | 'ranOn' | 'frozen' = 'hasNotAnswered';
  /** The summaries that start if this process outlives its response. */
  readonly #deferred = new Map<string, Start>();
  /** Those that a response must not end before. Each step of a tool loop may be the response's last. */
  readonly #awaited = new Map<string, { done: Promise<unknown>; atEveryStep: boolean }>();

  constructor(
    private readonly host: Host,
    private readonly settings: Settings,
  ) {}

  isTakenElsewhere(session: Snapshot): boolean {
    const claim = claimOf(session);
    return claim !== undefined && claim.by !== this.#self && claim.until > this.host.clock.now();
  }

  /** Claims the session's next summary, and calls `start`: now, or once this process has outlived its response. */
  async claim({ session, turn }: Exchange, start: Start): Promise<void> {
    const { key } = session;
    if (!this.#isShared) return void start();
    const mayBeStopped = !turn && !this.settings.outlivesResponses && this.#afterAnswer !== 'ranOn';
    const earlier = claimOf(session);
    const wasAbandoned = this.#afterAnswer === 'frozen' || (earlier !== undefined && earlier.by !== this.#self);
    const isFirstResponse = this.#afterAnswer === 'hasNotAnswered';
    if (mayBeStopped && isFirstResponse && !wasAbandoned && !isMidTurn(session)) {
      this.#deferred.set(key, start);
      return this.#write(session, 0);
    }
    this.#deferred.delete(key);
    await this.#write(session, this.host.clock.now() + CLAIM_MS);
    const done = start();
    if (mayBeStopped && (isFirstResponse || wasAbandoned)) this.#awaited.set(key, { done, atEveryStep: wasAbandoned });
  }

  /** The `endCall` tap. */
  async endCall({ sessionKey: key, isLastStep }: EndedCall): Promise<void> {
    if (!this.#isShared) return;
    const awaited = this.#awaited.get(key);
    if (awaited && (isLastStep || awaited.atEveryStep)) {
      this.#awaited.delete(key);
      await awaited.done.catch(() => {});
    }
    if (!isLastStep) return;
    const start = this.#deferred.get(key);
    this.#deferred.delete(key);
    if (start) this.host.background('Compaction', (shutdown) => this.#startIfAlive(key, start, shutdown));
    else void this.#outlivesResponse({ ref: false });
  }

  get #isShared(): boolean {
    return this.host.use('storage').isShared === true;
  }

  async #write(session: Session, until: number): Promise<void> {
    await session.commit({ patch: { summaryClaim: { by: this.#self, until } } });
  }

  async #outlivesResponse(timer: { ref?: boolean; signal?: AbortSignal }): Promise<boolean> {
    if (this.#afterAnswer === 'hasNotAnswered') this.#afterAnswer = 'unknown';
    // The system's clock, since the monotonic one may stand still with a frozen machine.
    const due = Date.now() + SURVIVAL_MS;
    await sleep(SURVIVAL_MS, undefined, timer);
    this.#afterAnswer = Date.now() - due < LATE_MS ? 'ranOn' : 'frozen';
    return this.#afterAnswer === 'ranOn';
  }

  async #startIfAlive(key: string, start: Start, signal: AbortSignal): Promise<void> {
    if (!(await this.#outlivesResponse({ signal }).catch(() => false))) return;
    await this.host.hold(key, async (session) => {
      const claim = claimOf(session);
      if (claim?.by !== this.#self || claim.until !== 0) return;
      await this.#write(session, this.host.clock.now() + CLAIM_MS);
      void start();
    });
  }
}
