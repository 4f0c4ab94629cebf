import {
  type GroupRules,
  idList,
  listedRules,
  proxyKey,
  type SettingsWith,
  withOlderDmKeys,
} from '@threadkeep/channel';
import { type Origin, type RestrictingKeys, type Restrictions, ThreadkeepError, z } from '@threadkeep/sdk';

/** How often the kit renews the typing reaction. A renewal costs no call to Slack. */
export const RENEWAL_MS = 400;
const CHANNEL_ID = /^(\*|[CG][A-Z\d]+)$/;

export type SlackSettings = SettingsWith<ReturnType<typeof settings>>;

const users = (): z.ZodOptional<ReturnType<typeof idList>> => idList('slack', 'user').optional();

export const settings = (() => ({
  botToken: z.string().optional().describe('Starts with `xoxb-`. The default account also reads `SLACK_BOT_TOKEN`.'),
  appToken: z.string().optional().describe('Starts with `xapp-`. The default account also reads `SLACK_APP_TOKEN`.'),
  mode: z.string().default('socket').describe('With any other mode, the account stays off.'),
  apiRoot: z.url().optional().describe('A stand-in for `https://slack.com`. Files then come from it alone.'),
  channels: z
    .record(
      z.string(),
      z.object({
        enabled: z.boolean().optional(),
        allow: z.boolean().optional().describe('An older name for `enabled`.'),
        requireMention: z.boolean().optional(),
        users: users().describe('Who is heard here.'),
        systemPrompt: z.string().optional().describe('Added to the system prompt here.'),
      }),
    )
    .default({})
    .describe('By channel id, or `*`.'),
  dm: z
    .object({
      enabled: z.boolean().optional().describe('`false` ignores direct messages and group DMs.'),
      policy: z.enum(['pairing', 'allowlist', 'open', 'disabled']).optional().describe('An older name for `dmPolicy`.'),
      allowFrom: users().describe('An older name for `allowFrom`.'),
      groupEnabled: z.boolean().optional().describe('`true` admits group DMs.'),
      groupChannels: idList('slack', 'channel').optional().describe('Admits only the group DMs with these ids.'),
    })
    .default({}),
  thread: z
    .object({
      requireExplicitMention: z.boolean().optional().describe('`true` needs a mention even in the bot’s threads.'),
      initialHistoryLimit: z
        .int()
        .min(0)
        .optional()
        .describe('How many earlier replies the model reads when it joins a thread; 20 by default.'),
    })
    .default({}),
  typingReaction: z
    .string()
    .default('hourglass_flowing_sand')
    .describe('The reaction that a message has while it is being answered. `""` shows none.'),
})) satisfies () => object;

function groupsOf({ channels, groups }: SlackSettings): SlackSettings['groups'] {
  const merged = { ...groups };
  for (const [key, { allow, users: allowFrom, ...rules }] of Object.entries(channels)) {
    const id = key.replace(/^channel:/, '');
    // Rules under a name would match nothing, and leave that channel to more lenient ones.
    if (!CHANNEL_ID.test(id))
      throw new ThreadkeepError(
        'CONFIG_INVALID',
        `channels.slack lists the channel ${JSON.stringify(key)}. Use its id, such as C0123ABCD, which ends the channel’s link.`,
      );
    const enabled = allow === false ? false : (rules.enabled ?? allow);
    merged[id] = {
      topics: {},
      ...merged[id],
      ...rules,
      ...(allowFrom && { allowFrom }),
      ...(enabled !== undefined && { enabled }),
    };
  }
  return merged;
}

export const prepareSettings = (given: SlackSettings): SlackSettings => ({
  ...withOlderDmKeys(given, given.dm),
  groups: groupsOf(given),
});

/** Anyone in the workspace can open a group DM with the bot, so being in one admits nobody. */
export function rulesFor(given: SlackSettings, from: Origin): GroupRules | undefined {
  const rules = listedRules(given, from);
  if (from.group?.type !== 'group') return rules;
  const { enabled = true, groupEnabled = false, groupChannels = ['*'] } = given.dm;
  const isAdmitted = enabled && groupEnabled && groupChannels.some((id) => id === '*' || id === from.group?.id);
  if (!isAdmitted) return { enabled: false };
  return { allowFrom: given.groupAllowFrom ?? given.allowFrom ?? [], ...rules };
}

const hasNoSlack: RestrictingKeys['isMoot'] = (at) =>
  !at('channels', 'slack') || at('channels', 'slack', 'enabled') === false;

export const restrictions: Restrictions = {
  unsupported: [
    {
      path: /^channels\.slack\.(.+\.)?(requireMentionInBotThreads|ignoreOtherMentions)$/,
      harmless: [false],
      fix: 'remove it, and use requireMention and channels.slack.thread.requireExplicitMention',
    },
    {
      path: /^channels\.(slack|defaults)\.(.+\.)?implicitMentions\.(replyToBot|threadParticipation)$/,
      harmless: [true],
      isMoot: hasNoSlack,
      fix: 'remove it, and set channels.slack.thread.requireExplicitMention',
    },
    {
      path: /^channels\.(slack|defaults)\.(.+\.)?contextVisibility$/,
      harmless: ['all'],
      isMoot: hasNoSlack,
      fix: 'remove it if the model may read what a sender replies to or forwards, whoever wrote that',
    },
    proxyKey('slack'),
  ],
};
