import { type Origin, z } from '@threadkeep/sdk';

const id = z.coerce.string();

export const bindingsSchema = z
  .array(
    z.object({
      agentId: z.string(),
      match: z.object({
        channel: z.string(),
        accountId: id.optional().describe('`*` or unset is any.'),
        guildId: id.optional().describe('One Discord server.'),
        peer: z
          .object({ kind: z.string(), id })
          .optional()
          .describe('One sender (`direct`), or one `group` or `channel`.'),
      }),
    }),
  )
  .default([])
  .describe(
    'Which agent takes a channel’s messages. A `peer` beats a server, a server an account, and an account a whole channel.',
  );

type Binding = z.output<typeof bindingsSchema>[number];

/** How closely a binding fits; 0 if it does not. */
function fit({ match: { channel, accountId = '*', guildId, peer } }: Binding, from: Origin): number {
  const isPeer =
    peer && ['direct', 'dm'].includes(peer.kind) === !from.group && peer.id === (from.group?.id ?? from.senderId);
  const isAccount = accountId === (from.accountId ?? 'default');
  const isGuild = guildId === undefined || guildId === (from.raw as { guildId?: string } | undefined)?.guildId;
  const isChannel = channel.toLowerCase() === from.channel.toLowerCase();
  if (!isChannel || !isGuild || isPeer === false || !(isAccount || accountId === '*')) return 0;
  return 1 + Number(isAccount) + 2 * Number(guildId !== undefined) + 4 * Number(Boolean(peer));
}

export function boundAgent(bindings: readonly Binding[], from: Origin | undefined): string | undefined {
  if (!from) return undefined;
  return bindings.filter((binding) => fit(binding, from) > 0).sort((a, b) => fit(b, from) - fit(a, from))[0]?.agentId;
}
