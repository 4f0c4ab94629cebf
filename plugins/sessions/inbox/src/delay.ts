// Who is told that an answer is delayed, and when.
import type { Attempt, Delivery, Host } from '@threadkeep/sdk';
import { LONGEST_TIMER_MS } from '@threadkeep/util';
import type { Receipts } from './acceptance.js';
import { addressLane, laneOf, type MessageItem, waitingMessages } from './items.js';
import type { Outbox } from './outbox.js';

export const DELAYED = 'Your message is saved, but the answer is delayed by an outage. It will come as soon as it can.';

/** Calls `tell` whenever a message that has been failing for long enough is found failing still. */
export class DelayNotice {
  #timer?: NodeJS.Timeout;
  #isDue = false;
  #isFailing = false;
  #isDone = false;

  constructor(
    private readonly afterMs: number,
    private readonly tell: () => void,
  ) {}

  failing(): void {
    this.#isFailing = true;
    if (this.#isDone) return;
    if (this.#isDue) return this.tell();
    this.#timer ??= setTimeout(
      () => {
        this.#isDue = true;
        if (this.#isFailing) this.tell();
      },
      Math.min(this.afterMs, LONGEST_TIMER_MS),
    );
  }

  /** Another try is under way. If it succeeds, there is nothing to tell. */
  trying(): void {
    this.#isFailing = false;
  }

  end(): void {
    this.#isDone = true;
    clearTimeout(this.#timer);
  }
}

/** Who gets a message's answer: its address, or else the client that follows this one message. */
function recipientOf({ body: { message }, token }: MessageItem): string {
  const to = message.replyTo ?? message.from;
  return to ? addressLane(to) : token;
}

/** The people whose messages wait behind one that is failing. */
export class ThoseBehind {
  readonly #told: Set<string>;

  constructor(
    private readonly host: Host,
    private readonly head: MessageItem,
    private readonly outbox: Outbox,
    private readonly receipts: Receipts,
  ) {
    this.#told = new Set([recipientOf(head)]);
  }

  async list(): Promise<MessageItem[]> {
    const { host, head } = this;
    return (await waitingMessages(host.use('queue'), head.sessionKey)).filter(
      ({ id, body: { route, message }, isCancelled }) =>
        id !== head.id && route && laneOf(route) === head.lane && !message.system && !isCancelled,
    );
  }

  /** Tells each recipient of the delay, once. */
  async tell(headAttempt: Attempt): Promise<void> {
    for (const item of await this.list()) {
      const { message, route = headAttempt.route } = item.body;
      if (this.#told.has(recipientOf(item))) continue;
      this.#told.add(recipientOf(item));
      const deliver = (notice: Delivery): Promise<void> => this.#deliver(notice, item);
      const attempt = { ...headAttempt, turnId: item.token, route, round: item.notes?.round ?? 0, deliver };
      await this.host.tell(message, attempt, 'notice', DELAYED);
    }
  }

  async #deliver(notice: Delivery, item: MessageItem): Promise<void> {
    const { onDelay, deliver } = this.receipts.peek(item.token)?.options ?? {};
    const follow: typeof deliver = onDelay ?? deliver;
    if (follow) await follow(notice);
    else if (notice.to) await this.outbox.add({ ...notice, to: notice.to }, item);
  }
}
