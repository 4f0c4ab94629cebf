import { randomUUID } from 'node:crypto';
import {
  type AcceptOptions,
  agentIdOf,
  type Host,
  type IdentifiedMessage,
  type InboundMessage,
  isRetryable,
  isThreadkeepError,
  messageOf,
  type QueueItem,
  type Receipt,
  type Route,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { history } from '@threadkeep/transcript';
import { hashOf } from '@threadkeep/util';
import type { Dispatcher } from './dispatcher.js';
import { laneOf, type MessageBody, type MessageItem, waitingMessages } from './items.js';
import type { Receipts } from './receipts.js';

const LIMITS = { inSession: 200, waiting: 10_000, undelivered: 100_000 };
const MAX_ID_CHARS = 2048;

/** An id counts within its session. A webhook that names none gets a new session each time, so its id counts within the agent. */
function itemIdOf({ id, system, sessionKey, from }: IdentifiedMessage, { key }: Route): string {
  const isKeyMadeUp = system === 'hook' && sessionKey === undefined && !from;
  return hashOf(isKeyMadeUp ? agentIdOf(key) : key, id);
}

const fingerprintOf = ({ text, images = [], model, thinkingLevel, system }: InboundMessage): string =>
  hashOf(text, images, model, thinkingLevel, system);

/** Puts messages in the queue: each is routed once, and recognised if it comes again. */
export class Acceptance {
  constructor(
    private readonly host: Host,
    private readonly dispatcher: Dispatcher,
    private readonly receipts: Receipts,
  ) {}

  async accept(message: IdentifiedMessage, options: AcceptOptions = {}): Promise<Receipt> {
    if (typeof message.id !== 'string' || !message.id || message.id.length > MAX_ID_CHARS)
      throw new ThreadkeepError('BAD_MESSAGE', `An accepted message needs an id of 1 to ${MAX_ID_CHARS} characters.`);
    let isRouted = false;
    try {
      return await this.host.admit(message, async (route) => {
        isRouted = true;
        const repeat = await this.#finishedByRelease01(message, route);
        return repeat ?? this.#place(message, route, options, true);
      });
    } catch (error) {
      // Other callers are told by the rejection. A channel could only offer the message again for ever.
      const isForOperator = !isRouted && !isRetryable(error) && !isThreadkeepError(error, 'BAD_MESSAGE');
      if (!message.from || !isForOperator) throw error;
      return this.#keepUnrouted(message, error, options);
    }
  }

  /** Gives a message that is in the queue without a route its session. No limit applies, since it was acknowledged. */
  async reroute({ id, body: { message } }: MessageItem): Promise<void> {
    await this.host.admit(message, (route) => this.#place(message, route, {}, false));
    await this.host.use('queue').drop(id, { forget: true });
  }

  /** Routes the messages that release 0.1 left waiting, oldest first. */
  async adoptUnrouted(): Promise<void> {
    const queue = this.host.use('queue');
    for (const item of (await queue.list({ kind: 'unrouted' })) as MessageItem[]) {
      await this.reroute(item).catch(async (error: unknown) => {
        if (isRetryable(error)) throw error;
        await this.#keepUnrouted(item.body.message, error, {});
        await queue.drop(item.id, { forget: true });
      });
    }
  }

  async #place(message: IdentifiedMessage, route: Route, options: AcceptOptions, isLimited: boolean): Promise<Receipt> {
    const queue = this.host.use('queue');
    const { key: sessionKey } = route;
    const item = { id: itemIdOf(message, route), lane: laneOf(route), sessionKey, fingerprint: fingerprintOf(message) };
    const interrupts = options.interrupt ?? route.interrupt ?? false;
    if (isLimited && (await this.#isFull(item.lane, interrupts)) && !(await queue.find(item.id))) {
      throw new ThreadkeepError(
        'QUEUE_FULL',
        `Too many messages are waiting (at most ${LIMITS.inSession} in a session and ${LIMITS.waiting} in all, with ${LIMITS.undelivered} unsent replies). Try again later.`,
      );
    }

    const earlier = interrupts ? await waitingMessages(queue, sessionKey) : [];
    const cancel = earlier
      .filter(({ isCancelled, body }) => !isCancelled && !body.route?.immediate)
      .map(({ id }) => id);
    const interrupted = cancel.length + Number(interrupts && this.host.isBusy(sessionKey));
    const receipt = await this.#add(item, { message, route, interrupted }, options, cancel);
    if (interrupts && receipt.status === 'started') {
      // No later message of the conversation has been accepted yet, so this reaches only earlier turns.
      this.host.interrupt(sessionKey);
      this.host.emit({ type: 'queueEdited', sessionKey });
    }
    this.dispatcher.wake();
    return receipt;
  }

  /** Its holder finds that it has no route, tells the sender, and keeps it as a dead letter. */
  async #keepUnrouted(message: IdentifiedMessage, error: unknown, options: AcceptOptions): Promise<Receipt> {
    const id = hashOf(message.from, message.id);
    const body = { message, routingError: this.host.redact(messageOf(error)) };
    const receipt = await this.#add(
      { id, lane: id, sessionKey: '', fingerprint: fingerprintOf(message) },
      body,
      options,
      [],
    );
    this.dispatcher.wake();
    return receipt;
  }

  async #add(
    item: Pick<QueueItem, 'id' | 'lane' | 'sessionKey' | 'fingerprint'>,
    body: MessageBody,
    options: AcceptOptions,
    cancel: string[],
  ): Promise<Receipt> {
    const { host, receipts } = this;
    const token = randomUUID();
    // Opened first, because the message can be claimed before the write has answered.
    const result = receipts.open(token, options);
    const added = { ...item, token, kind: 'message' as const, body: { ...body, addedAt: host.clock.now() } };
    const record = await host
      .use('queue')
      .add(added, { cancel })
      .catch((error: unknown) => {
        receipts.take(token);
        throw error;
      });
    if (record.token === token) return { status: 'started', sessionKey: item.sessionKey, result };

    receipts.take(token);
    if (record.fingerprint !== item.fingerprint)
      throw new ThreadkeepError(
        'ID_REUSED',
        'That idempotency key was used for another message in this session. Give each message its own.',
      );
    return {
      status: record.state === 'waiting' ? 'in_flight' : 'done',
      sessionKey: record.sessionKey ?? item.sessionKey,
    };
  }

  async #isFull(lane: string, interrupts: boolean): Promise<boolean> {
    const queue = this.host.use('queue');
    const [depth, { waiting, undelivered }] = await Promise.all([queue.depth(lane), queue.counts()]);
    if (depth >= LIMITS.inSession) return true;
    return !interrupts && (waiting >= LIMITS.waiting || undelivered >= LIMITS.undelivered);
  }

  /** Release 0.1 remembered bare ids. A client may have used one in another session, so its own must show the message. */
  async #finishedByRelease01({ id, from, system }: IdentifiedMessage, { key }: Route): Promise<Receipt | undefined> {
    const record = await this.host.use('queue').find(id);
    if (record?.state !== 'finished' || record.token !== undefined) return undefined;
    const isInSession = async (): Promise<boolean> =>
      history((await this.host.read(key)).branch).some(
        (message) => message.role === 'user' && message.idempotencyKey === id,
      );
    return from || system || (await isInSession()) ? { status: 'done', sessionKey: key } : undefined;
  }
}
