import { startBotApi } from '@threadkeep/testkit';
import { onTestFinished } from 'vitest';

export const FORUM = -1001234;

/** A strict Bot API double that is closed when the test ends. */
export async function botApi(options) {
  const bot = await startBotApi(options);
  onTestFinished(() => bot.close());
  return bot;
}

export const telegramConfig = (bot, settings) => ({
  channels: {
    telegram: {
      botToken: bot.token,
      apiRoot: bot.apiRoot,
      allowFrom: ['111', '222', 333],
      groups: { '*': { requireMention: false } },
      ...settings,
    },
  },
});
