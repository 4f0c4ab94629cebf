import { SEND_DEADLINE } from '@threadkeep/conventions';
import { type Delivery, type FollowOptions, type Host, messageOf, type Origin } from '@threadkeep/sdk';
import { inTime, retry, STORAGE_BACKOFF } from '@threadkeep/util';
import { type Claim, leftUnfinished } from './claim.js';
import type { MessageBody } from './items.js';
import type { Outbox } from './outbox.js';

/** Takes what one message's turn delivers, over all its attempts: to whoever follows the message, or else to the outbox. */
export class TurnOutput {
  hasReplied = false;
  /** A delivery could not be stored. No later one may pass it, and the message is not finished. */
  hasFailed = false;
  readonly #seen = new Set<string | undefined>();
  #mayShowDrafts = false;

  constructor(
    private readonly host: Host,
    private readonly claim: Claim<MessageBody>,
    private readonly outbox: Outbox,
    private readonly follower: FollowOptions,
  ) {}

  async deliver(delivery: Delivery): Promise<void> {
    const { kind, id, to } = delivery;
    if (this.claim.isErased) return;
    if (this.hasFailed) throw leftUnfinished();
    if (kind !== 'draft' && this.#seen.has(id)) return;
    if (kind !== 'draft') this.#seen.add(id);
    this.hasReplied ||= kind === 'reply';

    if (this.follower.deliver) return this.#follow(delivery, this.follower.deliver);
    if (!to) return;
    if (kind === 'draft') return this.#draft(delivery, to);
    this.#mayShowDrafts = false;
    try {
      // Unlike a reply, it needs no commit, which would fail if another gateway had taken the message over.
      if (kind === 'error' && !this.claim.isOver) await this.claim.confirm();
      await this.#store({ ...delivery, to });
    } catch (error) {
      this.hasFailed = true;
      throw error;
    }
  }

  /** The notice of a delay cannot wait for the storage, which may be the cause. */
  async deliverDelay(notice: Delivery): Promise<void> {
    const { onDelay, deliver } = this.follower;
    if (onDelay) return onDelay(notice);
    const { to } = notice;
    const channel = to && this.outbox.channelFor(to);
    if (deliver || !channel || !this.claim.isStorageFailing) return this.deliver(notice);
    await this.outbox.inOrder(to, () => channel.deliver(notice));
  }

  withdrawDraft(draft: Delivery): void {
    const { to } = draft;
    const channel = to && this.outbox.channelFor(to);
    if (!channel || this.follower.deliver) return;
    this.host.background('Withdrawing a draft', () => this.outbox.inOrder(to, () => channel.withdrawDraft?.(draft)));
  }

  /** A notice can come long after the turn, when there is no claim left to wait with. */
  #store(delivery: Delivery & { to: Origin }): Promise<void> {
    const { claim } = this;
    const add = (): Promise<void> => this.outbox.add(delivery, claim.item);
    if (!claim.isOver) return claim.persist(add);
    return retry(add, {
      ...STORAGE_BACKOFF,
      signal: claim.shutdown.stopping,
      shouldRetry: (_error, failures) => failures < 8,
    });
  }

  async #follow(delivery: Delivery, deliver: NonNullable<FollowOptions['deliver']>): Promise<void> {
    try {
      await inTime(SEND_DEADLINE, deliver(delivery));
    } catch (error) {
      this.host.log.error(`The ${delivery.kind} in ${delivery.sessionKey} was not delivered. ${messageOf(error)}`);
    }
  }

  /** A draft is skipped while the channel is busy with this address, or an earlier reply has yet to reach it. */
  #draft(draft: Delivery, to: Origin): void {
    const { outbox } = this;
    const channel = outbox.channelFor(to);
    if (!channel || outbox.isCalling(to)) return;
    const show = async (): Promise<void> => {
      this.#mayShowDrafts ||= !(await outbox.hasUnsent(to));
      if (this.#mayShowDrafts) await channel.deliver(draft);
    };
    outbox
      .inOrder(to, show)
      .catch((error: unknown) => this.host.log.debug(`A draft was not shown. ${messageOf(error)}`));
  }
}
