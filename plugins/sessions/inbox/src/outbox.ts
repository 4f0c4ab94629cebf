import { randomUUID } from 'node:crypto';
import { SEND_DEADLINE } from '@threadkeep/conventions';
import type { Channel, Host, Origin } from '@threadkeep/sdk';
import { hashOf, inTime, Lanes } from '@threadkeep/util';
import { addressLane, type MessageItem, type ReplyBody } from './items.js';

/** The way from a turn to a channel. Replies go through the queue. Drafts are a courtesy, and go straight or not at all. */
export class Outbox {
  /** Calls to a channel, by address. A draft that is under way must not arrive after its reply. */
  readonly #calls = new Lanes();
  readonly #missingChannels = new Set<string>();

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
    if (!isHere && !isHopeless) this.#reportMissing(to.channel);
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

  #reportMissing(channel: string): void {
    if (this.#missingChannels.has(channel)) return;
    this.#missingChannels.add(channel);
    this.host.log.warn(
      `This gateway has no channel "${channel}". Replies for it wait for one that has; see "threadkeep inbox".`,
    );
  }
}
