import { setTimeout as sleep } from 'node:timers/promises';
import {
  type HandleOptions,
  type Host,
  type IdentifiedMessage,
  type InboundMessage,
  type Inbox,
  isThreadkeepError,
  messageOf,
  type Receipt,
  ThreadkeepError,
  type TurnResult,
} from '@threadkeep/sdk';
import { checkMessage, conversationOf, Lanes } from '@threadkeep/util';

const MAX_WAITING = 10_000;
const MAX_WAITING_IN_SESSION = 200;
const RETRY_MS = { first: 250, longest: 15_000 };
/** Failures of the storage, which pass. The message is acknowledged, so it is tried until they do. */
const PASSING = ['SESSION_BUSY', 'STORAGE_FAILED', 'STORE_DAMAGED', 'LEASE_LOST', 'NO_SESSION'];

const passes = (error: unknown): boolean => isThreadkeepError(error) && PASSING.includes(error.code);

export class DurableInbox implements Inbox {
  /** By id, from the moment of acceptance. */
  readonly #waiting = new Map<string, Promise<unknown>>();
  readonly #depths = new Map<string, number>();
  readonly #arrivals = new Lanes();
  readonly #retries = new Lanes();
  readonly #stopping = new AbortController();

  constructor(private readonly host: Host) {}

  depth(): number {
    return this.#waiting.size;
  }

  accept(given: IdentifiedMessage, options: HandleOptions = {}): Promise<Receipt> {
    // One conversation's messages are stored and started in the order given.
    return this.#arrivals.run(conversationOf(given), async () => {
      checkMessage(given);
      const { key: sessionKey, interrupt } = await this.host.route(given);
      // A webhook's key is made up when it is routed, and must be the same after a restart.
      const message = given.from ? given : { ...given, sessionKey };
      const earlier = this.#waiting.get(message.id);
      if (earlier) return earlier.then(() => ({ status: 'in_flight', sessionKey }));
      if (
        !interrupt &&
        (this.depth() >= MAX_WAITING || (this.#depths.get(sessionKey) ?? 0) >= MAX_WAITING_IN_SESSION)
      ) {
        throw new ThreadkeepError(
          'QUEUE_FULL',
          `Too many messages are waiting (at most ${MAX_WAITING_IN_SESSION} in a session, ${MAX_WAITING} in all). Try again later.`,
        );
      }
      const put = this.host.use('storage').queue.put(message);
      this.#waiting.set(message.id, put);
      const state = await put.finally(() => this.#waiting.delete(message.id));
      if (state !== 'new') return { status: state === 'waiting' ? 'in_flight' : 'done', sessionKey };
      return { status: 'started', sessionKey, result: this.#start(message, sessionKey, options) };
    });
  }

  async reclaim(): Promise<void> {
    for (const message of await this.host.use('storage').queue.reclaim()) void this.#start(message, '', {});
  }

  /** Call it while the session is held. It fails if another gateway has taken the message over meanwhile. */
  async confirm({ id }: InboundMessage): Promise<void> {
    if (id === undefined || !this.#waiting.has(id) || (await this.host.use('storage').queue.owns(id))) return;
    throw new ThreadkeepError('TAKEN_OVER', 'Another gateway has taken the message over, and answers it.');
  }

  /** What is still failing stays in the queue for the next start. */
  stopRetrying(): void {
    this.#stopping.abort();
  }

  #start(message: IdentifiedMessage, sessionKey: string, options: HandleOptions): Promise<TurnResult> {
    const count = (change: number): void => {
      const depth = (this.#depths.get(sessionKey) ?? 0) + change;
      if (depth > 0) this.#depths.set(sessionKey, depth);
      else this.#depths.delete(sessionKey);
    };
    count(1);
    this.#waiting.set(message.id, Promise.resolve());
    const result = this.#handle(message, options);
    this.host.background(`Message ${message.id}`, async (shutdown) => {
      const [outcome] = await Promise.allSettled([result]);
      count(-1);
      try {
        // A turn that a shutdown cut short is taken up again at the next start.
        const isUnfinished =
          outcome.status === 'rejected'
            ? passes(outcome.reason)
            : shutdown.aborted && outcome.value.status === 'aborted';
        if (!isUnfinished) await this.host.use('storage').queue.finish(message.id);
      } finally {
        this.#waiting.delete(message.id);
      }
      if (outcome.status === 'rejected') throw outcome.reason;
    });
    return result;
  }

  #handle(message: IdentifiedMessage, options: HandleOptions): Promise<TurnResult> {
    // A turn that lost its lease goes on from what it stored.
    const attempt = (): Promise<TurnResult> =>
      this.host
        .handle(message, options)
        .then((result) => (isThreadkeepError(result.error, 'LEASE_LOST') ? Promise.reject(result.error) : result));
    return attempt().catch((first: unknown) =>
      this.#retries.run(conversationOf(message), async () => {
        for (let [error, wait] = [first, RETRY_MS.first]; ; wait = Math.min(2 * wait, RETRY_MS.longest)) {
          if (!passes(error) || this.#stopping.signal.aborted) throw error;
          if (error === first) this.host.log.warn(`Message ${message.id} is waiting. ${messageOf(error)}`);
          await sleep(wait, undefined, { signal: this.#stopping.signal }).catch(() => {});
          try {
            return await attempt();
          } catch (next) {
            error = next;
          }
        }
      }),
    );
  }
}
