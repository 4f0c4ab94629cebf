import type { Channel, Delivery } from '@threadkeep/sdk';

/** How long a channel may take over one piece. */
export const SEND_DEADLINE = { ms: 120_000, what: 'The channel' };

/** A delivery in the pieces that its channel takes. */
export function piecesOf(channel: Channel, delivery: Delivery): Delivery[] {
  if (!channel.split) return [delivery];
  return channel
    .split(delivery.text)
    .map((text, piece) => ({ ...delivery, text, piece, id: `${delivery.id}:${piece}` }));
}
