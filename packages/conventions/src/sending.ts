// Where a message goes that no chat asked for, and how a channel is handed it.
import { type Channel, type Delivery, type Host, isRetryable, type Origin, type SessionRow } from '@threadkeep/sdk';
import { inTime, invalidRequest, retry, type RetryOptions } from '@threadkeep/util';

const TELEGRAM = /^(telegram|tg):(group:)?/i;
/** A chat and a thread in it: `<id>:topic:<thread>`, or for a Telegram group just `-<id>:<thread>`. */
const THREAD = /:topic:|(?<=^-\d+):(?=\d+$)/;
/** How long a channel may take over one piece. */
export const SEND_DEADLINE = { ms: 120_000, what: 'The channel' };

/**
 * Where a scheduled message goes, from OpenClaw's `channel` and `to` (`<id>` or `<id>:topic:<thread>`).
 * The channel `last` stands for wherever `row` was last written from. Undefined if there is nowhere.
 */
export function replyAddress(channel: string, to: string | undefined, row: SessionRow | undefined): Origin | undefined {
  const name = channel === 'last' ? (to?.match(TELEGRAM) ? 'telegram' : row?.lastChannel) : channel;
  const isLast = to === undefined && name === row?.lastChannel;
  const target = isLast ? row?.lastTo : to;
  if (!name || typeof target !== 'string') return undefined;
  const prefix = (name === 'telegram' && TELEGRAM.exec(target)?.[0]) || `${name}:`;
  const [senderId = '', topic] = target.slice(target.startsWith(prefix) ? prefix.length : 0).split(THREAD);
  const lastThread = isLast ? (row?.lastThreadId as string | number | undefined) : undefined;
  const accountId = isLast ? (row?.lastAccountId as string | undefined) : undefined;
  return { channel: name, senderId, threadId: topic ?? lastThread?.toString(), ...(accountId && { accountId }) };
}

/** Fails with `INVALID_REQUEST` unless a channel could send to the address. */
export function checkAddress(host: Host, to: Origin | undefined): void {
  const channels = [...host.registered('channels').keys()];
  if (!to?.senderId)
    throw invalidRequest(
      'There is nowhere to send the answer. Name a channel and a recipient, or write to the main session from a channel first.',
    );
  // Another gateway on the same storage may have it.
  if (!channels.includes(to.channel) && !host.use('storage').isShared)
    throw invalidRequest(
      `There is no channel "${to.channel}". ${channels.length > 0 ? `Choose from ${channels.join(', ')}` : 'Configure it first'}.`,
    );
}

/** The direct chat of the first owner in `commands.ownerAllowFrom` whom a channel here can reach. */
export function ownerAddress(host: Host, owners: readonly (string | number)[]): Origin | undefined {
  const channels = [...host.registered('channels').keys()];
  for (const entry of owners.map(String)) {
    const named = channels.find((channel) => entry.toLowerCase().startsWith(`${channel}:`));
    const channel = named ?? (channels.length === 1 && !entry.includes(':') ? channels[0] : undefined);
    const senderId = named ? entry.slice(named.length + 1) : entry;
    if (channel && senderId !== '*') return { channel, senderId };
  }
  return undefined;
}

/** A delivery in the pieces that its channel takes. */
export function piecesOf(channel: Channel, delivery: Delivery): Delivery[] {
  if (!channel.split) return [delivery];
  return channel
    .split(delivery.text)
    .map((text, piece) => ({ ...delivery, text, piece, id: `${delivery.id}:${piece}` }));
}

/** A caller is waiting for it, so a send outside the outbox gets only a few quick tries. */
const QUICK_RETRY: RetryOptions = {
  firstMs: 1000,
  longestMs: 2000,
  shouldRetry: (error, failures) =>
    isRetryable(error) && error.code !== 'TIMEOUT' && failures < 3 && (error.retryAfterMs ?? 0) <= 10_000,
};

/** Sends a delivery while a caller waits. Nothing is stored, so a failure is final. A draft gets one try. */
export async function sendNow(channel: Channel, delivery: Delivery): Promise<void> {
  const send = async (piece: Delivery): Promise<void> => inTime(SEND_DEADLINE, channel.deliver(piece));
  if (delivery.kind === 'draft') return send(delivery);
  for (const piece of piecesOf(channel, delivery)) await retry(() => send(piece), QUICK_RETRY);
}
