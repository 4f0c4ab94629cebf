import { type Origin, type PluginApi, z } from '@threadkeep/sdk';

const id = z.coerce.string();

const bindingsSchema = z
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

const senders = z.array(z.union([z.string(), z.number().transform(String)]));

export const config = {
  session: z.object({
    mainKey: z
      .string()
      .trim()
      .toLowerCase()
      .min(1)
      .default('main')
      .describe("The last part of the main session's key."),
    dmScope: z
      .enum(['main', 'per-peer', 'per-channel-peer', 'per-account-channel-peer'])
      .optional()
      .describe(
        'Which direct messages share a session. Unset: the owner has the main session, and others one each per channel.',
      ),
    identityLinks: z
      .record(z.string(), senders)
      .default({})
      .describe('Names for people, each with its `channel:id` senders.'),
  }),
  commands: z.object({
    ownerAllowFrom: senders.default([]).describe('The senders who are the owner, as `channel:id`.'),
    allowFrom: z
      .record(z.string(), senders)
      .default({})
      .describe(
        'By channel, or `*` for the rest: the only senders besides the owner who may use commands, in groups too.',
      ),
  }),
  bindings: bindingsSchema,
  'agents.list': z
    .array(z.object({ id: z.string(), default: z.boolean().optional() }))
    .default([])
    .describe('The agents. The one marked `default`, or else the first, takes messages that name none.'),
};

export type SessionSettings = z.output<typeof config.session>;
export type CommandSettings = z.output<typeof config.commands>;

export type RoutingApi = PluginApi<typeof config>;
