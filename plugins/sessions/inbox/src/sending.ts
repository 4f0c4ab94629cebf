// Sends a stored reply, and tells its session if that fails.
import { piecesOf } from '@threadkeep/conventions';
import {
  type Branch,
  CUSTOM_MESSAGES,
  type EntryDraft,
  type Host,
  isThreadkeepError,
  messageOf,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { excerpt, failureEntry } from '@threadkeep/transcript';
import { untilAborted } from '@threadkeep/util';
import { type Claim, leftUnfinished } from './claim.js';
import { isErased, type ReplyBody, type ReplyItem } from './items.js';
import type { Outbox } from './outbox.js';
import type { InboxApi } from './settings.js';

const QUOTED_CHARS = 200;

const quote = ({ body }: ReplyItem): string => JSON.stringify(excerpt(body.delivery.text, QUOTED_CHARS));

function notice(customType: string, { id }: ReplyItem, text: string): EntryDraft {
  return {
    type: 'custom_message',
    customType,
    content: `System notice: ${text}`,
    display: false,
    details: { replyId: id },
  };
}

function isKnownUnsent(branch: Branch, { id }: ReplyItem): boolean {
  const latest = branch
    .filter((entry) => entry.type === 'custom_message')
    .findLast(({ details }) => (details as { replyId?: string } | undefined)?.replyId === id);
  return latest?.customType === CUSTOM_MESSAGES.unsent;
}

/** Otherwise the model would believe that it has spoken. It is not given the reason, which may hold addresses. */
export async function recordUnsent(host: Host, reply: ReplyItem, reason: string): Promise<void> {
  if (reply.body.delivery.kind !== 'reply') return;
  const share = reply.notes?.piecesSent ? 'Only the start of your reply' : 'None of your reply';
  await host.hold(reply.sessionKey, async ({ row, branch, commit }) => {
    if (!row || isKnownUnsent(branch, reply)) return;
    // The row may be that of a later conversation, which must not be given a quote from an erased one.
    if (isErased(await host.use('queue').find(reply.id))) return;
    const failure = failureEntry({ code: 'NOT_DELIVERED', message: `A reply was not delivered. ${reason}` });
    const text = `${share} ${quote(reply)} could be delivered. The person has not read it.`;
    await commit({ append: [failure, notice(CUSTOM_MESSAGES.unsent, reply, text)] });
  });
}

/** Takes back what `recordUnsent` said. */
async function recordDelivered(host: Host, reply: ReplyItem): Promise<void> {
  await host.hold(reply.sessionKey, async ({ branch, commit }) => {
    if (isKnownUnsent(branch, reply))
      await commit({
        append: [notice(CUSTOM_MESSAGES.delivered, reply, `Your reply ${quote(reply)} has now been delivered.`)],
      });
  });
}

/** A send waits for the earlier calls to its address, and another gateway may take the reply over meanwhile. */
async function whileHeld(claim: Claim<ReplyBody>, outbox: Outbox, send: () => void | Promise<void>): Promise<void> {
  let isSent = false;
  function sendIfHeld(): void | Promise<void> {
    isSent = claim.isSurelyHeld;
    return isSent ? send() : undefined;
  }
  for (;;) {
    await untilAborted(outbox.inOrder(claim.item.body.delivery.to, sendIfHeld), claim.shutdown.halted);
    if (isSent) return;
    await claim.confirm();
  }
}

async function sendPieces(claim: Claim<ReplyBody>, outbox: Outbox): Promise<void> {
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
    await whileHeld(claim, outbox, () => channel.deliver(piece));
    claim.succeeded();
    claim.notes.piecesSent = index + 1;
    if (index + 1 < pieces.length) await claim.save();
  }
}

/** Sends one claimed reply, piece by piece, and records each piece before the next. */
export async function sendReply(host: InboxApi, claim: Claim<ReplyBody>, outbox: Outbox): Promise<void> {
  const { delivery, isAnnouncement, messageId } = claim.item.body;
  const reply = { ...claim.item, notes: claim.notes };
  for (;;) {
    try {
      await sendPieces(claim, outbox);
      break;
    } catch (error) {
      if (claim.shutdown.halted.aborted) throw leftUnfinished();
      // An error that says it will pass is waited out however long that takes. One that says nothing gets as long as a model does.
      const willRetry = isThreadkeepError(error)
        ? error.retryable
        : (claim.notes.failingMs ?? 0) < host.options.retryFor;
      if (!willRetry) {
        const reason = host.redact(messageOf(error));
        await claim.persist(() => recordUnsent(host, reply, reason));
        return claim.bury(reason, messageId);
      }
      await claim.backOff(error, !isThreadkeepError(error));
      await claim.confirm();
    }
  }
  if (claim.notes.round) await claim.persist(() => recordDelivered(host, reply));
  if (isAnnouncement && !claim.isErased) host.emit({ type: 'announced', sessionKey: delivery.sessionKey, delivery });
  await claim.save({ end: 'sent' });
}
