import { randomUUID } from 'node:crypto';
import { SEND_DEADLINE } from '@threadkeep/conventions';
import { type Channel, type Delivery, type FollowOptions, type Host, messageOf, type Origin } from '@threadkeep/sdk';
import { hashOf, inTime, Lanes, onceEach, retry, STORAGE_BACKOFF } from '@threadkeep/util';
import { type Claim, leftUnfinished } from './claim.js';
import { addressLane, type MessageBody, type MessageItem, type ReplyBody } from './items.js';

/** The way from a turn to a channel. Replies go through the queue. Drafts are a courtesy, and go straight or not at all. */
export class Outbox {
  /** Calls to a channel, by address. A draft that is under way must not arrive after its reply. */
  readonly #calls = new Lanes();
  readonly #warn = onceEach((problem) => this.host.log.warn(problem));

  constructor(
    private readonly host: Host,
    private readonly onAdded: () => void,
  ) {}

  /** Stores a delivery for sending, unless it was stored before. */
  async add(delivery: ReplyBody['delivery'], parent: MessageItem): Promise<void> {
    const { host } = this;
    const { to, sessionKey } = delivery;
    const { message } = parent.body;
    const isHere = this.channelFor(to) !== undefined;
    // An address that was typed into a job may simply be wrong. Any process takes such a reply, and gives it up.
    const isHopeless = !to.senderId || (!isHere && message.replyTo !== undefined && !host.use('storage').isShared);
    const body: ReplyBody = {
      delivery,
      messageId: message.id,
      isAnnouncement: message.replyTo && true,
      addedAt: host.clock.now(),
    };
    await host.use('queue').add({
      id: hashOf(delivery.id),
      token: randomUUID(),
      kind: 'reply',
      lane: addressLane(to),
      sessionKey,
      channel: isHopeless ? undefined : to.channel,
      parentId: parent.id,
      body,
    });
    if (!isHere && !isHopeless)
      this.#warn(
        `This gateway has no channel "${to.channel}". Replies for it wait for one that has; see "threadkeep inbox".`,
      );
    this.onAdded();
  }

  channelFor({ channel }: Origin): Channel | undefined {
    return this.host.registered('channels').get(channel);
  }

  /** Runs `call` after the earlier calls for the address. */
  inOrder(to: Origin, call: () => void | Promise<void>): Promise<void> {
    return this.#calls.run(addressLane(to), async () => inTime(SEND_DEADLINE, call()));
  }

  isCalling(to: Origin): boolean {
    return this.#calls.has(addressLane(to));
  }

  async hasUnsent(to: Origin): Promise<boolean> {
    return (await this.host.use('queue').depth(addressLane(to))) > 0;
  }
}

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
