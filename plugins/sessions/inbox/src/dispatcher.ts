import { setMaxListeners } from 'node:events';
import { type Host, isThreadkeepError, messageOf, type StoredItem } from '@threadkeep/sdk';
import { Throttle } from '@threadkeep/util';
import { Claim, type Shutdown } from './claim.js';
import { isErased, type Notes } from './items.js';

/** How often to look for what no event announced: a dead gateway's items, or a change whose event was lost. */
const POLL_MS = 1000;

/** Claims the items whose turn has come, and runs `work` on each. */
export class Dispatcher {
  readonly claims = new Map<string, Claim<unknown>>();
  readonly shutdown: Shutdown;
  readonly #stopping = new AbortController();
  readonly #halted = new AbortController();
  readonly #running = new Set<Promise<void>>();
  readonly #starts = new Throttle(1);
  /** `own` takes what this process adds; `all` also what others left; `replies` only finishes sending. */
  #mode: 'own' | 'all' | 'replies' | 'off' = 'own';
  #timer?: NodeJS.Timeout;
  #isClaiming = false;
  #isClaimDue = false;

  /** @param work Ends the item, or rejects to leave it in the queue. */
  constructor(
    private readonly host: Host,
    private readonly work: (claim: Claim<unknown>) => Promise<void>,
  ) {
    setMaxListeners(0, this.#halted.signal, this.#stopping.signal);
    this.shutdown = { stopping: this.#stopping.signal, halted: this.#halted.signal, halt: () => this.#halt() };
  }

  /** Rejects if the queue cannot be opened, as when another process serves the same files. */
  async serve(): Promise<void> {
    await this.#claim();
    this.#mode = 'all';
    this.wake();
  }

  /** Undefined for a turn that bypassed the inbox. */
  claimOf(turnId: string): Claim<unknown> | undefined {
    return [...this.claims.values()].find(({ item }) => item.token === turnId);
  }

  /** Starts no more turns, and ends every wait. The replies of the turns under way are still sent, unless a successor does that. */
  stop(reason: 'reload' | 'close'): void {
    if (this.#mode !== 'off') this.#mode = reason === 'close' ? 'replies' : 'off';
    if (this.#stopping.signal.aborted) return;
    this.#stopping.abort();
    for (const claim of this.claims.values()) {
      // One that was waiting out an outage has a last write to try, and closing waits for that.
      claim.work();
      claim.wake();
    }
  }

  async dispose(): Promise<void> {
    this.#halt();
    await Promise.all(this.#running);
  }

  /** Claims what has become due. Calls that come during a claim share the next one. */
  wake(): void {
    if (this.#mode === 'off') return;
    this.#timer ??= setInterval(() => this.#poll(), POLL_MS).unref();
    this.#isClaimDue = true;
    if (this.#isClaiming) return;
    this.#isClaiming = true;
    this.host.background('Claiming messages', async () => {
      try {
        while (this.#isClaimDue && this.#mode !== 'off') await this.#claim();
      } catch (error) {
        this.host.log.info(`Nothing could be claimed. ${messageOf(error)}`);
      } finally {
        this.#isClaiming = false;
      }
    });
  }

  /** Looks for cancellations of a session's items, and tries again at once those that wait. */
  async review(sessionKey: string): Promise<void> {
    const claims = [...this.claims.values()].filter(({ item }) => item.sessionKey === sessionKey);
    await this.#checkCancelled(claims);
    for (const claim of claims) claim.wake();
    this.wake();
  }

  /** The next item of the lane may be another gateway's. */
  #advance(sessionKey: string): void {
    this.wake();
    if (this.host.use('storage').isShared) this.host.emit({ type: 'queueAdvanced', sessionKey });
  }

  #halt(): void {
    this.stop('reload');
    clearInterval(this.#timer);
    this.#halted.abort();
  }

  #poll(): void {
    const isStopping = this.#stopping.signal.aborted;
    if (!isStopping) this.wake();
    if (isStopping || this.host.use('storage').isShared)
      this.#checkCancelled([...this.claims.values()]).catch(() => {});
  }

  async #checkCancelled(claims: readonly Claim<unknown>[]): Promise<void> {
    if (claims.length === 0) return;
    const queue = this.host.use('queue');
    const held = new Map((await queue.held(claims.map(({ item }) => item.id))).map((each) => [each.id, each]));
    for (const claim of claims) {
      const { id } = claim.item;
      if (this.claims.get(id) !== claim) continue;
      // An item that another gateway took over is not cancelled. Its next write here fails instead.
      const record = held.has(id) ? undefined : await queue.find(id);
      if (isErased(record)) claim.erase();
      else if (held.get(id)?.isCancelled || record?.outcome === 'dropped') claim.cancel();
    }
  }

  async #claim(): Promise<void> {
    this.#isClaimDue = false;
    const queue = this.host.use('queue');
    const channels = [...this.host.registered('channels').keys()];
    for (const item of await queue.claim({ channels, adopt: this.#mode === 'all' })) {
      const claim = new Claim(item as StoredItem<unknown, Notes>, this.host, this.shutdown, () =>
        this.#advance(item.sessionKey),
      );
      const running = this.#run(claim).finally(() => this.#running.delete(running));
      this.#running.add(running);
    }
  }

  async #run(claim: Claim<unknown>): Promise<void> {
    const { host } = this;
    const { id, kind, sessionKey } = claim.item;

    this.claims.set(id, claim);
    claim.work();
    try {
      await this.#starts.pass();
      const isWanted = kind === 'reply' ? this.#mode !== 'off' : !this.#stopping.signal.aborted;
      if (!isWanted) return host.use('queue').release(id);
      await this.work(claim);
      claim.onLaneFreed();
    } catch (error) {
      host.use('queue').release(id);
      if (!isThreadkeepError(error, 'CLOSED'))
        host.log.error({ sessionKey }, `A ${kind} was left in the queue. ${messageOf(error)}`);
    } finally {
      if (this.claims.get(id) === claim) this.claims.delete(id);
      claim.isOver = true;
      claim.rest();
    }
  }
}
