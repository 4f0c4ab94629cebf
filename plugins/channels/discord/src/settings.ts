import { type GroupRules, idList, type SettingsWith, withOlderDmKeys } from '@threadkeep/channel';
import { ThreadkeepError, z } from '@threadkeep/sdk';
import { isSnowflake } from './snowflake.js';

export interface PlaceRules extends Omit<GroupRules, 'allowFrom'> {
  allow?: boolean;
  users?: string[];
  roles?: string[];
  requireMentionInBotThreads?: boolean;
  ignoreOtherMentions?: boolean;
  includeThreadStarter?: boolean;
}

type OwnKeys = {
  token: z.ZodType<string | undefined>;
  apiRoot: z.ZodType<string>;
  guilds: z.ZodType<Record<string, PlaceRules & { channels: Record<string, PlaceRules> }>>;
  dm: z.ZodType<Parameters<typeof withOlderDmKeys>[1]>;
  intents: z.ZodType<{ messageContent?: boolean } | undefined>;
};

export type Settings = SettingsWith<OwnKeys>;

export function ownSettings(): OwnKeys {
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
}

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
