import { type GroupRules, listedRules, type SettingsWith } from '@threadkeep/channel';
import { type Host, isRetryable, type Origin, z } from '@threadkeep/sdk';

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
