import { type Entry, type Host, isThreadkeepError, messageOf, ThreadkeepError } from '@threadkeep/sdk';
import { excerpt, failureEntry } from '@threadkeep/transcript';
import { piecesOf, untilAborted } from '@threadkeep/util';
import { type Claim, leftUnfinished } from './claim.js';
import type { ReplyBody } from './items.js';
import type { Outbox } from './outbox.js';
import type { Settings } from './settings.js';

const UNSENT = 'threadkeep.unsent';
const QUOTED_CHARS = 200;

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
        await claim.backOff(error);
        await claim.confirm();
      }
    }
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
    const { delivery, messageId } = claim.item.body;
    if (delivery.kind === 'reply') await claim.persist(() => this.#recordInSession(reason));
    await claim.bury(reason, messageId);
  }

  /** Otherwise the model would believe that it has spoken. It is not given the reason, which may hold addresses. */
  #recordInSession(reason: string): Promise<void> {
    const { item, notes } = this.claim;
    const { text } = item.body.delivery;
    const share = notes.piecesSent ? 'Only the start of your reply' : 'None of your reply';
    const content = `System notice: ${share} ${JSON.stringify(excerpt(text, QUOTED_CHARS))} could be delivered. The person has not read it.`;
    const details = { replyId: item.id };
    const isRecorded = (entry: Entry): boolean =>
      entry.type === 'custom_message' && (entry.details as typeof details | undefined)?.replyId === item.id;
    return this.host.hold(item.sessionKey, async ({ row, branch, commit }) => {
      if (!row || branch.some(isRecorded)) return;
      await commit({
        append: [
          failureEntry({ code: 'NOT_DELIVERED', message: `A reply was not delivered. ${reason}` }),
          { type: 'custom_message', customType: UNSENT, content, display: false, details },
        ],
      });
    });
  }
}
