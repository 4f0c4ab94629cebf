import { contextVisibilityKey, type GroupRules, listedRules, proxyKey, type SettingsWith } from '@threadkeep/channel';
import { type Host, isRetryable, type Origin, type Restrictions, z } from '@threadkeep/sdk';

const GENERAL_TOPIC = '1';

export const ownSettings = {
  botToken: z.string().trim().min(1).optional().describe('Else `tokenFile`, else TELEGRAM_BOT_TOKEN.'),
  tokenFile: z.string().optional(),
  apiRoot: z.url().optional().describe('A Bot API server other than Telegram’s.'),
};

export type Settings = SettingsWith<typeof ownSettings>;

/** A supergroup's id from when it was a plain group. */
async function formerIdOf({ group, raw }: Origin, host: Host): Promise<string | undefined> {
  const stated = (raw as { migrate_from_chat_id?: number } | undefined)?.migrate_from_chat_id;
  if (stated) return String(stated);
  try {
    const migrations = await host.use('records').readDocument('telegram/migrations');
    return (migrations as Record<string, string> | undefined)?.[group?.id ?? ''];
  } catch (error) {
    if (isRetryable(error)) throw error;
    // Routing reads the same document, and keeps the message as a dead letter with the reason.
    return undefined;
  }
}

export async function rulesFor(settings: Settings, from: Origin, host: Host): Promise<GroupRules | undefined> {
  return listedRules(settings, from, { formerId: await formerIdOf(from, host), mainThreadId: GENERAL_TOPIC });
}

export const restrictions: Restrictions = {
  unsupported: [
    {
      path: /^channels\.telegram\.(accounts\.[^.]+\.)?(groups\..+\.groupPolicy|(direct|dms)\..+\.(groupPolicy|dmPolicy|allowFrom|groupAllowFrom|enabled))$/,
      harmless: ['open', true, ['*']],
      fix: 'use allowFrom and the policies directly under channels.telegram, or a group’s enabled and allowFrom',
    },
    contextVisibilityKey('telegram'),
    proxyKey('telegram'),
    {
      path: /^channels\.telegram\..+\.topics\.[^.]+\.agentId$/,
      fix: 'remove it, and use bindings to give the whole chat to that agent',
    },
    {
      path: /^channels\.telegram\..+\.requireTopic$/,
      harmless: [false],
      fix: 'remove it if that sender may write outside topics',
    },
  ],
};
