import { type Origin, z } from '@threadkeep/sdk';

const id = z.coerce.string();

export const bindingsSchema = z
  .array(
    z.object({
      agentId: z.string(),
      match: z.looseObject({
        channel: z.string(),
        accountId: id.optional().describe('`*` or unset is any.'),
        peer: z
          .object({ kind: z.string(), id })
          .optional()
          .describe('One sender (`direct`), or one `group` or `channel`.'),
      }),
    }),
  )
  .default([])
  .describe('Which agent takes a channel’s messages. A `peer` beats an account, and an account a whole channel.');

type Binding = z.output<typeof bindingsSchema>[number];

/** How closely a binding fits; 0 if it does not. One with a condition that we cannot judge never does. */
function fit({ match: { channel, accountId = '*', peer, ...others } }: Binding, from: Origin): number {
  const isPeer =
    peer && ['direct', 'dm'].includes(peer.kind) === !from.group && peer.id === (from.group?.id ?? from.senderId);
  const isAccount = accountId === (from.accountId ?? 'default');
  const fits =
    channel.toLowerCase() === from.channel.toLowerCase() && (isPeer ?? true) && (isAccount || accountId === '*');
  return fits && Object.keys(others).length === 0 ? 1 + Number(isAccount) + 2 * Number(Boolean(peer)) : 0;
}

export function boundAgent(bindings: readonly Binding[], from: Origin | undefined): string | undefined {
  if (!from) return undefined;
  return bindings.filter((binding) => fit(binding, from) > 0).sort((a, b) => fit(b, from) - fit(a, from))[0]?.agentId;
}
