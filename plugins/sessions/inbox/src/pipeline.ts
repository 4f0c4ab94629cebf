import {
  type AcceptOptions,
  type IdentifiedMessage,
  type Inbox,
  type InboxHealth,
  isThreadkeepError,
  type Receipt,
} from '@threadkeep/sdk';
import { outsideTrace } from '@threadkeep/util';
import { Acceptance, Receipts } from './acceptance.js';
import { Answering } from './answering.js';
import type { Claim } from './claim.js';
import { ThoseBehind } from './delay.js';
import { Dispatcher } from './dispatcher.js';
import { type MessageBody, type ReplyBody, waitingMessages } from './items.js';
import { Outbox } from './outbox.js';
import { sendReply } from './sending.js';
import type { InboxApi } from './settings.js';

/** How long a failed acceptance counts against the storage. Nothing else may show that it is back. */
const FAILURE_SHOWS_MS = 5000;

/** accept → claim → turn → outbox → send. */
export class Pipeline implements Inbox {
  readonly dispatcher: Dispatcher;
  readonly acceptance: Acceptance;
  readonly receipts: Receipts = new Receipts();
  readonly #outbox: Outbox;
  /** The message that is being answered in each lane. */
  readonly #heads = new Map<string, Answering>();
  #acceptFailedAt = -Infinity;

  constructor(private readonly host: InboxApi) {
    this.dispatcher = new Dispatcher(host, (claim) => {
      // The active span is that of whichever request woke the dispatcher.
      const inTrace = this.receipts.peek(claim.item.token)?.inTrace ?? outsideTrace;
      return inTrace(() => this.#work(claim));
    });
    this.acceptance = new Acceptance(host, (lane) => this.#onPlaced(lane), this.receipts);
    this.#outbox = new Outbox(host, () => this.dispatcher.wake());
  }

  async accept(message: IdentifiedMessage, options?: AcceptOptions): Promise<Receipt> {
    try {
      const receipt = await this.acceptance.accept(message, options);
      this.#acceptFailedAt = -Infinity;
      return receipt;
    } catch (error) {
      if (isThreadkeepError(error, 'STORAGE_FAILED')) this.#acceptFailedAt = performance.now();
      throw error;
    }
  }

  async waiting(sessionKey: string): ReturnType<Inbox['waiting']> {
    const items = await waitingMessages(this.host.use('queue'), sessionKey);
    return items.map(({ body }) => ({ ...body.message, acceptedAt: body.addedAt }));
  }

  async cancel(sessionKey: string, id?: string): Promise<string[]> {
    const queue = this.host.use('queue');
    const items = (await waitingMessages(queue, sessionKey)).filter(
      ({ isCancelled, body }) => !isCancelled && (id === undefined ? !body.route?.immediate : body.message.id === id),
    );
    if (items.length === 0) return [];
    await queue.cancel(items.map((item) => item.id));
    this.host.emit({ type: 'queueEdited', sessionKey });
    return items.map(({ body }) => body.message.id);
  }

  async health(): Promise<InboxHealth> {
    const counts = await this.host.use('queue').counts();
    const claims = [...this.dispatcher.claims.values()];
    const isAcceptFailing = performance.now() < this.#acceptFailedAt + FAILURE_SHOWS_MS;
    return {
      ...counts,
      retrying: claims.filter((claim) => claim.isRetrying || claim.isStorageFailing).length,
      isStorageFailing: isAcceptFailing || claims.some((claim) => claim.isStorageFailing),
    };
  }

  #work(claim: Claim<unknown>): Promise<void> {
    if (claim.item.kind === 'message') return this.#answer(claim as Claim<MessageBody>);
    return sendReply(this.host, claim as Claim<ReplyBody>, this.#outbox);
  }

  #onPlaced(lane: string): void {
    this.dispatcher.wake();
    this.#heads.get(lane)?.considerThoseBehind();
  }

  async #answer(claim: Claim<MessageBody>): Promise<void> {
    const { host, receipts } = this;
    const { token, sessionKey, body, lane } = claim.item;
    const waiter = receipts.peek(token);
    let answering: Answering | undefined;
    try {
      const claimed = { message: body.message, sessionKey, isRecovered: !waiter };
      const follower = await host.call('followMessage', waiter?.options ?? {}, claimed);
      const behind = new ThoseBehind(host, claim.item, this.#outbox, receipts);
      answering = new Answering(host, claim, this.#outbox, follower, behind);
      this.#heads.set(lane, answering);
      const result = await answering.run();
      if (result) receipts.take(token)?.resolve(result);
    } catch (error) {
      receipts.take(token)?.reject(error);
      throw error;
    } finally {
      if (this.#heads.get(lane) === answering) this.#heads.delete(lane);
    }
  }
}
