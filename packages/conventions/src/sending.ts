import { type Channel, type Delivery, isRetryable } from '@threadkeep/sdk';
import { inTime, retry, type RetryOptions } from '@threadkeep/util';

/** How long a channel may take over one piece. */
export const SEND_DEADLINE = { ms: 120_000, what: 'The channel' };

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
