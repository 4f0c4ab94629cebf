import { CUSTOM_ENTRIES, type Entry, type Host, type SessionEvent, type Turn, type TurnOutcome } from '@threadkeep/sdk';
import { textOf } from '@threadkeep/transcript';

const CUSTOM_TYPE = CUSTOM_ENTRIES.mark;

/** Something that leaves no other trace in a transcript. It holds none of the conversation's text. */
export type Mark =
  | { kind: 'withheld'; reason: string; entryId?: string }
  | { kind: 'flush'; status: string; reason?: string }
  /** The request with this id was cancelled before the model said anything. */
  | { kind: 'cancelled'; entryId?: string };

export const markOf = (entry: Entry): Mark | undefined =>
  entry.type === 'custom' && entry.customType === CUSTOM_TYPE ? (entry.data as Mark) : undefined;

/** `NO_REPLY` needs no mark, since the stored reply shows it. */
export async function recordMark(host: Host, event: SessionEvent): Promise<void> {
  const isFlush = event.type === 'flushed' && event.status !== 'skipped';
  if (!isFlush && !(event.type === 'withheld' && event.delivery.kind === 'reply' && event.reason !== 'NO_REPLY'))
    return;
  await host.hold(event.sessionKey, async ({ row, branch, commit }) => {
    const isWithheld = (entry: Entry): boolean =>
      event.type === 'withheld' &&
      entry.type === 'message' &&
      entry.message.role === 'assistant' &&
      textOf(entry.message) === event.delivery.text;
    const data: Mark =
      event.type === 'flushed'
        ? { kind: 'flush', status: event.status, reason: event.reason && host.redact(event.reason) }
        : { kind: 'withheld', reason: event.reason, entryId: branch.findLast(isWithheld)?.id };
    if (row) await commit({ append: [{ type: 'custom', customType: CUSTOM_TYPE, data }] });
  });
}

/** An answer that was cut short shows that itself. */
export async function recordCancellation({ session, message }: Turn, { status, messages }: TurnOutcome): Promise<void> {
  if (status !== 'aborted' || message.system || messages.length > 0 || !session.row) return;
  const request = session.branch.findLast((entry) => entry.type === 'message' && entry.message.role === 'user');
  const data: Mark = { kind: 'cancelled', entryId: request?.id };
  await session.commit({ append: [{ type: 'custom', customType: CUSTOM_TYPE, data }] });
}

/** What the marks in a conversation say of its entries, by their ids. */
export class Marks {
  /** The reason for each withheld reply. */
  readonly withheld = new Map<string | undefined, string>();
  readonly cancelled = new Set<string | undefined>();

  add(entry: Entry): void {
    const mark = markOf(entry);
    if (mark?.kind === 'withheld') this.withheld.set(mark.entryId, mark.reason);
    if (mark?.kind === 'cancelled') this.cancelled.add(mark.entryId);
  }
}
