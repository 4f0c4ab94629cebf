import {
  type Attempt,
  type Delivery,
  type FollowOptions,
  isRetryable,
  isThreadkeepError,
  messageOf,
  type Outcome,
  type Progress,
  type Route,
  ThreadkeepError,
  type TurnResult,
} from '@threadkeep/sdk';
import { type Claim, isStorageError, leftUnfinished } from './claim.js';
import { DELAYED, DelayNotice, type ThoseBehind } from './delay.js';
import { MAX_TIMEOUTS, type MessageBody, type MessageItem } from './items.js';
import { type Outbox, TurnOutput } from './outbox.js';
import type { InboxApi } from './settings.js';

/** Lets the delivery filters judge what the sender of a message that has no session is told. */
const NO_ROUTE: Route = { key: '', chatType: 'direct', owner: false, main: false, ownerOnly: false };

/** Takes one claimed message to its outcome, through as many attempts as that needs. */
export class Answering {
  readonly #output: TurnOutput;
  readonly #delay: DelayNotice;
  readonly #attempt: Attempt;
  #timeouts = 0;
  #hasStarted = false;
  /** It is between two tries, and not because of the storage. */
  #isWaitingForService = false;
  #isPersonWaiting = false;
  /** The turn's latest commit has failed, and has not succeeded since. */
  #isCommitFailing = false;

  constructor(
    private readonly host: InboxApi,
    private readonly claim: Claim<MessageBody>,
    outbox: Outbox,
    private readonly follower: FollowOptions,
    private readonly behind: ThoseBehind,
  ) {
    const { token, body } = claim.item;
    this.#output = new TurnOutput(host, claim, outbox, follower);
    this.#delay = new DelayNotice(host.options.tellAfter, () => this.#tellOfDelay());

    this.#attempt = {
      turnId: token,
      route: body.route ?? NO_ROUTE,
      round: claim.notes.round ?? 0,
      wasOvertaken: Boolean(claim.notes.round || claim.notes.wasRequeued),
      interrupted: body.interrupted ?? 0,
      detached: claim.notes.detached,
      signal: claim.cancelled,
      stopping: claim.shutdown.stopping,
      deliver: (delivery) => this.#output.deliver(delivery),
      withdrawDraft: (draft) => this.#output.withdrawDraft(draft),
      confirm: () => claim.confirm(),
      willRetry: (error) => this.#willRetry(error),
      onStored: () => this.#onStored(),
      onStorageWait: (error) => this.#onStorageWait(error),
      detach: (progress) => this.#detach(progress),
    };
  }

  /** Undefined if the message has gone back to the queue. */
  async run(): Promise<TurnResult | undefined> {
    const { claim, follower } = this;
    const cancel = (): void => claim.cancel();
    if (follower.signal?.aborted) cancel();
    follower.signal?.addEventListener('abort', cancel);
    const result = await this.#untilEnded().finally(() => {
      this.#delay.end();
      follower.signal?.removeEventListener('abort', cancel);
    });
    if (this.#output.hasFailed) throw leftUnfinished();
    if (!result) {
      claim.notes.wasRequeued = true;
      await claim.save({ end: 'requeued' });
      return undefined;
    }

    // Before the outcome is written: a crash in between then repeats the event instead of losing it.
    this.host.background('Reporting the end of a turn', async () => follower.onEnd?.(result));
    if (result.error) await this.#bury(result.error);
    else await claim.save({ end: this.#outcomeOf(result) });
    return result;
  }

  /** While it fails, the people behind it hear of the delay. A turn that no person started lets them go first. */
  considerThoseBehind(): void {
    if (!this.#isWaitingForService) return;
    this.#delay.failing();
    const { system, schedule } = this.claim.item.body.message;
    if (!system) return;
    this.host.background('Looking for waiting people', async () => {
      const isPersonWaiting = (await this.behind.list()).length > 0;
      // The next heartbeat asks the same. Cancelled now, this one is still last, and can leave the context.
      if (isPersonWaiting && system === 'heartbeat' && schedule !== undefined) return this.claim.cancel();
      this.#isPersonWaiting = isPersonWaiting;
      if (this.#isPersonWaiting) this.claim.wake();
    });
  }

  async #untilEnded(): Promise<TurnResult | undefined> {
    const { message, route, routingError = 'The message has no session.' } = this.claim.item.body;
    if (!route) return this.#refuse(new ThreadkeepError('NO_ROUTE', routingError));
    while (!this.#isPersonWaiting) {
      try {
        this.#isWaitingForService = false;
        this.#delay.trying();
        return await this.host.attempt(message, this.#attempt);
      } catch (error) {
        if (!this.#willRetry(error)) return this.#refuse(error);
        if (isThreadkeepError(error, 'TIMEOUT')) this.#timeouts++;
        this.#isWaitingForService = !isStorageError(error);
        const backingOff = this.claim.backOff(error, this.#isWaitingForService);
        if (this.#isWaitingForService) this.considerThoseBehind();
        else this.#delay.failing();
        await backingOff;
      }
    }
    return undefined;
  }

  /** Each heartbeat asks the same, so only a session's latest is worth keeping. */
  async #bury({ message: reason }: ThreadkeepError): Promise<void> {
    const { id, sessionKey, body } = this.claim.item;
    await this.claim.bury(reason, body.message.id);
    if (body.message.system !== 'heartbeat') return;
    this.host.background('Dropping older heartbeats', async () => {
      const queue = this.host.use('queue');
      for (const dead of (await queue.list({ sessionKey, kind: 'message', state: 'dead' })) as MessageItem[])
        if (dead.id !== id && dead.body.message.system === 'heartbeat') await queue.drop(dead.id);
    });
  }

  /** The storage is waited for without limit: while it is away, not even a dead letter could be written. */
  #willRetry(error: unknown): boolean {
    // A stop ends the wait for a commit. Whatever fails for the lack of it is the storage's doing.
    if (this.#isCommitFailing && this.claim.shutdown.stopping.aborted) return true;
    if (!isRetryable(error)) return false;
    if (isStorageError(error) || error.code === 'CLOSED') return true;
    if (error.code === 'TIMEOUT') return this.#timeouts + 1 < MAX_TIMEOUTS;
    return (this.claim.notes.failingMs ?? 0) + (error.retryAfterMs ?? 0) < this.host.options.retryFor;
  }

  /** Ends a message that failed before it could be stored in its session. */
  async #refuse(cause: unknown): Promise<TurnResult> {
    const { host, claim } = this;
    const code = isThreadkeepError(cause) ? cause.code : 'TURN_FAILED';
    const error = new ThreadkeepError(code, host.redact(messageOf(cause)), { cause });
    await claim.persist(() => host.tell(claim.item.body.message, this.#attempt, 'error', error.message));
    return { sessionKey: claim.item.sessionKey, sessionId: '', status: 'failed', error, replies: [], undelivered: [] };
  }

  #outcomeOf({ status }: TurnResult): Outcome {
    if (status === 'aborted') return 'cancelled';
    if (status === 'handled') return 'handled';
    return this.#output.hasReplied ? 'answered' : 'withheld';
  }

  #onStored(): void {
    this.claim.isStorageFailing = false;
    if (!this.#hasStarted) this.follower.onStored?.();
    this.#hasStarted = true;
  }

  #onStorageWait(error: unknown): void {
    const { claim } = this;
    if (error && !claim.isStorageFailing)
      this.host.log.warn(`A turn in ${claim.item.sessionKey} is waiting for the storage. ${messageOf(error)}`);
    this.#isCommitFailing = error !== undefined;
    claim.isStorageFailing = this.#isCommitFailing;
    if (error) this.#delay.failing();
    else this.#delay.trying();
  }

  async #detach(progress: Progress): Promise<void> {
    const { claim } = this;
    claim.notes.detached = progress;
    this.#attempt.detached = progress;
    await claim.save({ lane: claim.item.id });
    claim.onLaneFreed();
  }

  #tellOfDelay(): void {
    const { host, claim } = this;
    if (claim.item.body.message.system) return;
    if (!claim.isStorageFailing) host.background('The notices of a delay', () => this.behind.tell(this.#attempt));
    if (claim.notes.wasTold) return;
    claim.notes.wasTold = true;
    const attempt = { ...this.#attempt, deliver: (notice: Delivery) => this.#output.deliverDelay(notice) };
    host.background('The notice of a delay', () => host.tell(claim.item.body.message, attempt, 'notice', DELAYED));
  }
}
