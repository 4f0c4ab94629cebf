import { type GroupRules, idList, type SettingsWith, withOlderDmKeys } from '@threadkeep/channel';
import { type Origin, ThreadkeepError, z } from '@threadkeep/sdk';
import { isSnowflake } from './snowflake.js';

export type Settings = SettingsWith<ReturnType<typeof ownSettings>>;
type PlaceRules = Settings['guilds'][string]['channels'][string];

export const ownSettings = (() => {
  const users = idList('discord', 'user').optional();

  const rules = z.object({
    enabled: z.boolean().optional(),
    users: users.describe('User ids that are heard here; `*` is anyone.'),
    roles: idList('role').optional().describe('Role ids whose members are heard here, besides `users`.'),
    requireMention: z.boolean().optional(),
    requireMentionInBotThreads: z.boolean().optional().describe('Need a mention also in a thread that the bot is in.'),
    ignoreOtherMentions: z.boolean().optional().describe('Skip messages that name someone else and not the bot.'),
    includeThreadStarter: z
      .boolean()
      .optional()
      .describe('`false` keeps the message that a thread was started from out of its session.'),
    systemPrompt: z.string().optional().describe('Added to the system prompt here.'),
  });

  const channelRules = rules.extend({ allow: z.boolean().optional().describe('An older name for `enabled`.') });

  return {
    token: z.string().optional().describe('The bot’s token. For the default account, `DISCORD_BOT_TOKEN` by default.'),
    apiRoot: z
      .url({ protocol: /^https?$/ })
      .default('https://discord.com/api')
      .describe('Where the HTTP API is, without its version.'),
    guilds: z
      .record(
        z.string(),
        rules.extend({
          channels: z
            .record(z.string(), channelRules)
            .default({})
            .describe('By channel id or name, thread id, or `*`. If any is listed, the others are not heard.'),
        }),
      )
      .default({})
      .describe('The servers that are heard, by id, or `*`.'),
    dm: z
      .object({
        enabled: z.boolean().optional(),
        policy: z.enum(['pairing', 'allowlist', 'open', 'disabled']).optional(),
        allowFrom: users,
      })
      .optional()
      .describe('Older names for `dmPolicy` and `allowFrom`. Where both are set, a sender must pass both.'),
    intents: z
      .object({ messageContent: z.boolean().optional() })
      .optional()
      .describe(
        'With `messageContent: false` the bot needs no privileged intent, and in a server reads only mentions.',
      ),
  };
}) satisfies () => object;

/** Reads the older keys for direct messages, and refuses rules that would never be applied. */
export function prepareSettings(settings: Settings): Settings {
  if (Object.keys(settings.groups).length > 0)
    throw new ThreadkeepError('CONFIG_INVALID', 'channels.discord takes no `groups`. List servers under `guilds`.');
  const name = Object.keys(settings.guilds).find((key) => key !== '*' && !isSnowflake(key));
  if (name !== undefined)
    throw new ThreadkeepError(
      'CONFIG_INVALID',
      `channels.discord lists the server ${JSON.stringify(name)} by name, which anyone can give to a server. Use its id in \`guilds\`.`,
    );
  return withOlderDmKeys(settings, settings.dm);
}

/** A channel of a server, or a thread of that channel. */
export interface Place {
  guildId: string;
  channelId: string;
  channelName?: string;
  threadId?: string;
}

/** What a message's `raw` holds. */
export interface Raw {
  /** Where it was written: a channel, a thread or a direct chat. */
  channelId: string;
  guildId?: string;
  /** The sender's roles, as far as the rules name them. */
  roles?: string[];
  /** It was written in a thread that the bot had joined. */
  isFollowUp?: boolean;
}

const slugOf = (name: string): string =>
  name
    .toLowerCase()
    .split(/[^\p{L}\p{M}\p{N}]+/u)
    .filter(Boolean)
    .join('-');

function channelEntry(channels: Record<string, PlaceRules>, place: Place): PlaceRules | undefined {
  const slug = slugOf(place.channelName ?? '');
  const named = Object.entries(channels).find(([key]) => slug && slugOf(key) === slug)?.[1];
  const own = channels[place.channelId] ?? named ?? channels['*'];
  const thread = place.threadId === undefined ? undefined : channels[place.threadId];
  return thread ? { ...own, allow: undefined, enabled: undefined, ...thread } : own;
}

/** A channel's rules over its server's. Undefined if nobody is heard there. */
export function rulesIn({ guilds, groupPolicy }: Settings, place: Place): PlaceRules | undefined {
  if (groupPolicy === 'disabled') return undefined;
  if (Object.keys(guilds).length === 0) return groupPolicy === 'open' ? {} : undefined;
  const guild = guilds[place.guildId] ?? guilds['*'];
  if (!guild || guild.enabled === false) return undefined;
  const channel = Object.keys(guild.channels).length === 0 ? {} : channelEntry(guild.channels, place);
  if (!channel || channel.enabled === false || channel.allow === false) return undefined;
  return { ...guild, ...channel };
}

/** The same rules, in the form that every channel has. */
export function rulesFor(settings: Settings, { group, threadId, raw }: Origin): GroupRules | undefined {
  const { guildId, roles: held = [], isFollowUp } = (raw ?? {}) as Partial<Raw>;
  if (!group || !guildId) return undefined;
  const rules = rulesIn(settings, { guildId, channelId: group.id, channelName: group.subject, threadId });
  if (!rules) return { enabled: false };
  const { users, roles, requireMention, requireMentionInBotThreads = false, systemPrompt } = rules;
  // A role admits its members, but only those who are listed by id may reset a shared session.
  const byRole = roles?.some((role) => held.includes(role)) ? ['*'] : [];
  return {
    allowFrom: users || roles ? [...(users ?? []), ...byRole] : undefined,
    requireMention: isFollowUp ? requireMentionInBotThreads : requireMention,
    systemPrompt,
  };
}
