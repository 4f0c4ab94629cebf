import { randomUUID } from 'node:crypto';
import { asStored } from '@threadkeep/conventions';
import {
  type AcceptOptions,
  agentIdOf,
  type FollowOptions,
  type Host,
  type IdentifiedMessage,
  type InboundMessage,
  isRetryable,
  isThreadkeepError,
  type ItemRecord,
  messageOf,
  type Queue,
  type QueueItem,
  type Receipt,
  type Route,
  ThreadkeepError,
  type TurnResult,
} from '@threadkeep/sdk';
import { currentTrace, hashOf, outsideTrace, Throttle, type TraceScope } from '@threadkeep/util';
import { leftUnfinished } from './claim.js';
import { isErased, laneOf, MAX_TIMEOUTS, type MessageBody, type MessageItem, waitingMessages } from './items.js';

const LIMITS = { inSession: 200, waiting: 10_000, undelivered: 100_000 };
const MAX_ID_CHARS = 2048;

interface Waiter {
  options: FollowOptions;
  /** Where the spans of the turn belong. */
  inTrace: TraceScope;
  resolve(result: TurnResult): void;
  reject(this: void, error: unknown): void;
}

/** The callers of `accept` in this process who may still want their result, by the token of each message. */
export class Receipts {
  readonly #callers = new Map<string, Waiter>();

  open(token: string, options: FollowOptions, inTrace: TraceScope): Promise<TurnResult> {
    const result = new Promise<TurnResult>((resolve, reject) =>
      this.#callers.set(token, { options, inTrace, resolve, reject }),
    );
    // Most callers never look at it.
    result.catch(() => {});
    return result;
  }

  peek(token: string): Waiter | undefined {
    return this.#callers.get(token);
  }

  /** Removes and returns the caller, if the message was accepted here. */
  take(token: string): Waiter | undefined {
    const caller = this.#callers.get(token);
    this.#callers.delete(token);
    return caller;
  }

  abandonAll(): void {
    for (const { reject } of this.#callers.values()) reject(leftUnfinished());
    this.#callers.clear();
  }
}

/** An id counts within its session. A webhook that names none gets a new session each time, so its id counts within the agent. */
function itemIdOf({ id, system, sessionKey, from }: IdentifiedMessage, { key }: Route): string {
  const isKeyMadeUp = system === 'hook' && sessionKey === undefined && !from;
  return hashOf(isKeyMadeUp ? agentIdOf(key) : key, id);
}

const fingerprintOf = ({ text, images = [], model, thinkingLevel, system, quoted }: InboundMessage): string =>
  hashOf(quoted === undefined ? text : [quoted, text], images, model, thinkingLevel, system);

/** Puts messages in the queue: each is routed once, and recognised if it comes again. */
export class Acceptance {
  /** One disk sync acknowledges many messages. */
  readonly #afterWrite = new Throttle(8);

  constructor(
    private readonly host: Host,
    private readonly onPlaced: (lane: string) => void,
    private readonly receipts: Receipts,
  ) {}

  async accept(message: IdentifiedMessage, options: AcceptOptions = {}): Promise<Receipt> {
    if (typeof message.id !== 'string' || !message.id || message.id.length > MAX_ID_CHARS)
      throw new ThreadkeepError('BAD_MESSAGE', `An accepted message needs an id of 1 to ${MAX_ID_CHARS} characters.`);
    const token = randomUUID();
    // A schedule's timer has the span of whichever request last set it.
    const isScheduled = message.system === 'cron' || message.system === 'heartbeat';
    // Opened first, because the message can be claimed before its write has answered.
    const result = this.receipts.open(token, options, isScheduled ? outsideTrace : currentTrace());
    let isNew = false;
    try {
      const { token: storedToken, state, sessionKey = '' } = await this.#admit(message, token, options);
      isNew = storedToken === token;
      if (isNew) return { status: 'started', sessionKey, result };
      return { status: state === 'waiting' ? 'in_flight' : 'done', sessionKey };
    } finally {
      if (!isNew) this.receipts.take(token);
    }
  }

  /** Gives a message that is in the queue without a route its session. No limit applies, since it was acknowledged. Only a process that serves takes it up. */
  async reroute({ id, body }: MessageItem): Promise<void> {
    const route = await this.host.route(body.message);
    await this.#place(body.message, route, randomUUID(), { interrupts: route.interrupt, isOwned: false });
    await this.host.use('queue').drop(id, { forget: true });
  }

  async #admit(message: IdentifiedMessage, token: string, options: AcceptOptions, tries = 1): Promise<ItemRecord> {
    let isRouted = false;
    try {
      return await this.host.admit(message, async (route) => {
        isRouted = true;
        const { interrupt: interrupts = route.interrupt, precondition } = options;
        if (precondition && !(await this.host.use('queue').find(itemIdOf(message, route)))) await precondition(route);
        await this.#requireRoom(message, route, interrupts);
        return this.#place(message, route, token, { interrupts });
      });
    } catch (error) {
      const hasTimedOut = !isRouted && isThreadkeepError(error, 'TIMEOUT');
      if (hasTimedOut && message.from && tries < MAX_TIMEOUTS) return this.#admit(message, token, options, tries + 1);
      // Other callers are told by the rejection. A channel could only offer the message again for ever.
      const isForOperator =
        hasTimedOut || (!isRouted && !isRetryable(error) && !isThreadkeepError(error, 'BAD_MESSAGE'));
      if (!message.from || !isForOperator) throw error;
      return this.#keepUnrouted(message, token, error);
    }
  }

  async #place(
    message: IdentifiedMessage,
    route: Route,
    token: string,
    { interrupts = false, isOwned = true },
  ): Promise<ItemRecord> {
    const { host } = this;
    const { key: sessionKey } = route;
    const earlier = interrupts ? await waitingMessages(host.use('queue'), sessionKey) : [];
    const cancel = earlier
      .filter(({ isCancelled, body }) => !isCancelled && !body.route?.immediate)
      .map(({ id }) => id);
    const interrupted = cancel.length + Number(interrupts && host.isBusy(sessionKey));
    const item = { id: itemIdOf(message, route), token, lane: laneOf(route), sessionKey };
    const record = await this.#add(item, { message, route, interrupted }, { cancel, isOwned });
    if (interrupts && record.token === token) {
      // No later message of the conversation has been accepted yet, so this reaches only earlier turns.
      host.interrupt(sessionKey);
      host.emit({ type: 'queueEdited', sessionKey });
    }
    this.onPlaced(item.lane);
    await this.#afterWrite.pass();
    return record;
  }

  /** Its holder finds that it has no route, tells the sender, and keeps it as a dead letter. */
  async #keepUnrouted(message: IdentifiedMessage, token: string, error: unknown): Promise<ItemRecord> {
    const id = hashOf(message.from, message.id);
    const body = { message, routingError: this.host.redact(messageOf(error)) };
    const record = await this.#add({ id, token, lane: id, sessionKey: '' }, body);
    this.onPlaced(id);
    return record;
  }

  async #add(
    place: Pick<QueueItem, 'id' | 'token' | 'lane' | 'sessionKey'>,
    given: MessageBody,
    options?: Parameters<Queue['add']>[1],
  ): Promise<ItemRecord> {
    const body = await asStored(this.host, place.sessionKey, given);
    const fingerprint = fingerprintOf(body.message);
    const item = { ...place, kind: 'message' as const, fingerprint, body: { ...body, addedAt: this.host.clock.now() } };
    const record = await this.host.use('queue').add(item, options);
    // With no fingerprint to compare, the id alone decides. The id of an erased message stays refused.
    if (record.fingerprint === undefined ? !isErased(record) : record.fingerprint === fingerprint) return record;
    throw new ThreadkeepError(
      'ID_REUSED',
      'That idempotency key was used for another message in this session. Give each message its own.',
    );
  }

  /** A repeat needs no room, and a message that cancels others makes some. */
  async #requireRoom(message: IdentifiedMessage, route: Route, interrupts = false): Promise<void> {
    const queue = this.host.use('queue');
    const [depth, { waiting, undelivered }] = await Promise.all([queue.depth(laneOf(route)), queue.counts()]);
    const isGatewayFull = waiting >= LIMITS.waiting || undelivered >= LIMITS.undelivered;
    // Those that it cancels wait until they are stored, so it has a limit too.
    const isFull = interrupts ? depth >= 2 * LIMITS.inSession : depth >= LIMITS.inSession || isGatewayFull;
    if (!isFull || (await queue.find(itemIdOf(message, route)))) return;
    throw new ThreadkeepError(
      'QUEUE_FULL',
      `Too many messages are waiting (at most ${LIMITS.inSession} in a session and ${LIMITS.waiting} in all, with ${LIMITS.undelivered} unsent replies). Try again later.`,
    );
  }
}
