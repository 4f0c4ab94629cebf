import { type Branch, CUSTOM_MESSAGES, type EntryDraft, type Host } from '@threadkeep/sdk';
import { excerpt, failureEntry } from '@threadkeep/transcript';
import { isErased, type ReplyItem } from './items.js';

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
    await commit({
      append: [
        failureEntry({ code: 'NOT_DELIVERED', message: `A reply was not delivered. ${reason}` }),
        notice(
          CUSTOM_MESSAGES.unsent,
          reply,
          `${share} ${quote(reply)} could be delivered. The person has not read it.`,
        ),
      ],
    });
  });
}

/** Takes back what `recordUnsent` said. */
export async function recordDelivered(host: Host, reply: ReplyItem): Promise<void> {
  await host.hold(reply.sessionKey, async ({ branch, commit }) => {
    if (isKnownUnsent(branch, reply))
      await commit({
        append: [notice(CUSTOM_MESSAGES.delivered, reply, `Your reply ${quote(reply)} has now been delivered.`)],
      });
  });
}
