import { piecesOf } from '@threadkeep/conventions';
import { type Host, isThreadkeepError, messageOf, ThreadkeepError } from '@threadkeep/sdk';
import { untilAborted } from '@threadkeep/util';
import { type Claim, leftUnfinished } from './claim.js';
import { recordDelivered, recordUnsent } from './delivery-record.js';
import type { ReplyBody, ReplyItem } from './items.js';
import type { Outbox } from './outbox.js';
import type { Settings } from './settings.js';

/** Sends one claimed reply, piece by piece, and records each piece before the next. */
export class Sending {
  constructor(
    private readonly host: Host,
    private readonly settings: Settings,
    private readonly claim: Claim<ReplyBody>,
    private readonly outbox: Outbox,
  ) {}

  async run(): Promise<void> {
    const { claim } = this;
    for (;;) {
      try {
        await this.#sendPieces();
        break;
      } catch (error) {
        if (claim.shutdown.halted.aborted) throw leftUnfinished();
        if (!this.#willRetry(error)) return this.#giveUp(this.host.redact(messageOf(error)));
        await claim.backOff(error, !isThreadkeepError(error));
        await claim.confirm();
      }
    }
    if (claim.notes.round) await claim.persist(() => recordDelivered(this.host, this.#item()));
    const { delivery, isAnnouncement } = claim.item.body;
    if (isAnnouncement && !claim.isErased)
      this.host.emit({ type: 'announced', sessionKey: delivery.sessionKey, delivery });
    await claim.save({ end: 'sent' });
  }

  async #sendPieces(): Promise<void> {
    const { claim, outbox } = this;
    const { delivery } = claim.item.body;
    const { to } = delivery;
    const channel = outbox.channelFor(to);
    // A reload has taken the channel away, and another gateway may have it.
    if (!channel && claim.item.channel !== undefined) throw leftUnfinished();
    if (!to.senderId) throw new ThreadkeepError('NO_ADDRESS', 'There is nowhere to send it.');
    if (!channel) throw new ThreadkeepError('NO_CHANNEL', `There is no channel "${to.channel}" to send it on.`);

    const pieces = piecesOf(channel, delivery);
    for (const [index, piece] of pieces.entries()) {
      if (index < (claim.notes.piecesSent ?? 0)) continue;
      await untilAborted(
        outbox.inOrder(to, () => channel.deliver(piece)),
        claim.shutdown.halted,
      );
      claim.succeeded();
      claim.notes.piecesSent = index + 1;
      if (index + 1 < pieces.length) await claim.save();
    }
  }

  /** An error that says it will pass is waited out however long that takes. One that says nothing gets as long as a model does. */
  #willRetry(error: unknown): boolean {
    if (isThreadkeepError(error)) return error.retryable;
    return (this.claim.notes.failingMs ?? 0) < this.settings.retryFor;
  }

  async #giveUp(reason: string): Promise<void> {
    const { claim } = this;
    await claim.persist(() => recordUnsent(this.host, this.#item(), reason));
    await claim.bury(reason, claim.item.body.messageId);
  }

  #item(): ReplyItem {
    return { ...this.claim.item, notes: this.claim.notes };
  }
}
